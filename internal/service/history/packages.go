package history

import (
	"context"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// PackageFindings visits the vulnerabilities of some parts that count for the gate.
func (r *Reader) PackageFindings(ctx context.Context, parts []db.Part, visit func(target string, f *finding.Finding)) error {
	for _, part := range pointers(parts) {
		findings, _, err := r.findingsOf(ctx, part)
		if err != nil {
			return err
		}
		ordinals := map[*source][]uint32{}
		for _, f := range findings {
			if f.from.category(f.Ordinal) == string(finding.Vulnerability) && f.from.pkg(f.Ordinal) != "" && finding.State(f.from.state(f.Ordinal)).Counts() {
				ordinals[f.from] = append(ordinals[f.from], f.Ordinal)
			}
		}
		for from, wanted := range ordinals {
			if err := from.Each(ctx, r.Queries, wanted, func(_ uint32, f *finding.Finding) { visit(part.Target, f) }); err != nil {
				return err
			}
		}
	}
	return nil
}
