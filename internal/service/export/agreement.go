package export

import (
	"context"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// agreement has the one state that all the findings under a key share, or "" if they differ.
// A reader that takes a statement for all of them must get it only if it holds for all.
type agreement[Key comparable] map[Key]finding.State

func (a agreement[Key]) add(key Key, state finding.State) {
	if earlier, seen := a[key]; seen && earlier != state {
		state = ""
	}
	a[key] = state
}

// eachVulnerability visits the scan's vulnerabilities under each of their ids, also those that the export's filter leaves out.
func (s source) eachVulnerability(ctx context.Context, visit func(f *apitype.Finding, id string)) error {
	s.findings = s.findings.Unfiltered().Only(facet.Category, string(finding.Vulnerability))
	return s.each(ctx, func(f *apitype.Finding) error {
		for _, id := range append(aliasesOf(f), f.Rule) {
			visit(f, id)
		}
		return nil
	})
}
