package history

import (
	"context"
	"slices"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/db"
)

// PartsOf works out the parts that some finished scans make up by themselves, such as those of one commit.
func (r *Reader) PartsOf(ctx context.Context, scans []db.Scan) ([]db.Part, error) {
	var parts []*db.Part
	for _, scan := range scans {
		if isOutdated(scan, scans) {
			continue
		}
		attempts, err := attemptsOf(ctx, r.Queries, scan)
		if err != nil {
			return nil, err
		}
		for _, attempt := range attempts {
			at := slices.IndexFunc(parts, func(part *db.Part) bool { return keyOf(*part) == attempt.partKey })
			if at < 0 {
				at, parts = len(parts), append(parts, &db.Part{Target: attempt.target, Source: attempt.source, Failed: attempt.failed, Scanner: attempt.scanner})
			}
			record(parts[at], scan.ID, attempt.whole)
		}
	}
	gone, err := obsolete(ctx, r.Queries, parts)
	var kept []db.Part
	for _, part := range parts {
		if !slices.Contains(gone, part) {
			kept = append(kept, *part)
		}
	}
	return kept, err
}

// Count counts the findings of some parts for the gate, or only the new ones. A problem that several report counts once.
// The default branch needs none of this: its counts are kept with its alerts.
func (r *Reader) Count(ctx context.Context, parts []db.Part, onlyNew bool) (gate.Counts, error) {
	var weights []weight
	groups, shared := map[identity.ID]int64{}, sharing{groups: map[uint64]int64{}}
	for _, part := range pointers(parts) {
		findings, _, err := r.findingsOf(ctx, part)
		if err != nil {
			return gate.Counts{}, err
		}
		for batch := range slices.Chunk(findings, alertBatch) {
			batch = slices.DeleteFunc(batch, func(f standingFinding) bool {
				return !finding.State(f.from.state(f.Ordinal)).Counts() || onlyNew && !f.from.Has(facet.New, facet.Yes, f.Ordinal)
			})
			details, err := r.readShareable(ctx, batch)
			if err != nil {
				return gate.Counts{}, err
			}
			for _, f := range batch {
				group, found := groups[f.Identity]
				if details[f] != nil && !found {
					group, found = shared.find(details[f])
				}
				if !found {
					group, weights = int64(len(weights)), append(weights, weight{})
				}
				if groups[f.Identity] = group; details[f] != nil {
					shared.add(details[f], group)
				}
				weights[group] = weights[group].with(finding.Severity(f.from.severity(f.Ordinal)), f.from.gateSecrets.Contains(f.Ordinal), f.from.blocked.Contains(f.Ordinal), f.from.exploited.Contains(f.Ordinal))
			}
		}
	}
	counts := gate.Counts{Severities: map[finding.Severity]int{}}
	for _, w := range weights {
		w.addTo(&counts, 1)
	}
	return counts, nil
}
