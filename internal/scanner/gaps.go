package scanner

import (
	"slices"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/osv"
)

// passGapsToMatcher puts what the SBOM engine could not list on the coverage of the matcher, whose
// findings it is missing from. Otherwise deleting a lock file would look like fixing its vulnerabilities.
func passGapsToMatcher(coverage []finding.Coverage) {
	builtIn := func(name string) int {
		return slices.IndexFunc(coverage, func(row finding.Coverage) bool { return row.Scanner == name && row.Format == "" })
	}
	if builtIn(task.SBOM) < 0 || builtIn(osv.Scanner) < 0 {
		return
	}
	lister, matcher := &coverage[builtIn(task.SBOM)], &coverage[builtIn(osv.Scanner)]
	named := map[string]bool{}
	for _, gap := range lister.Gaps {
		named[gap.Name] = true
	}
	matcher.Gaps = slices.Concat(lister.Gaps, slices.DeleteFunc(matcher.Gaps, func(gap finding.Gap) bool { return named[gap.Name] }))
	lister.Gaps = nil
	if !lister.Outcome.Whole() {
		matcher.Outcome = finding.Partial
		matcher.Problems = append(matcher.Problems, "It checked only the packages that the sbom engine could list.")
	}
}
