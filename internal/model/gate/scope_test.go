package gate_test

import (
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
)

func TestAVerdictStatesItsScope(t *testing.T) {
	tree := []string{"JavaScript", "Python"}
	secrets := finding.Coverage{Scanner: "secrets", Outcome: finding.Covered, Files: 12, TreeLanguages: tree}
	bandit := finding.Coverage{Scanner: "bandit", Outcome: finding.Covered, Files: 1, Languages: []string{"Python"}, TreeLanguages: tree}
	crashed := bandit
	crashed.Outcome = finding.Failed
	semgrep := finding.Coverage{Scanner: "semgrep", Format: "semgrep", Outcome: finding.Covered, Languages: []string{"Go", "JavaScript"}}
	image := finding.Coverage{Scanner: "dependencies", Outcome: finding.Covered, Packages: 20, Gaps: []finding.Gap{{Name: "old", Accepted: true}}}
	unlocked := finding.Coverage{Scanner: "dependencies", Outcome: finding.Partial, Packages: 5, Gaps: []finding.Gap{{Name: "old", Accepted: true}, {Name: "open"}}}

	for want, coverage := range map[string][]finding.Coverage{
		"": nil,
		"Covers: secrets (12 files), bandit (1 file). No engine analysed the code in: JavaScript.": {secrets, bandit},
		"Covers: secrets (12 files). No engine analysed the code in: JavaScript, Python.":          {secrets, crashed},
		"Covers: secrets (12 files), bandit (1 file), semgrep report.":                             {secrets, bandit, semgrep},
		"Covers: dependencies (25 packages, in part). Accepted gaps: old.":                         {image, unlocked},
		"Covers: dependencies (3 packages).":                                                       {{Scanner: "dependencies", Outcome: finding.Covered, Files: 1, Packages: 3}},
		"Covers: secrets (2 files).":                                                               {{Scanner: "secrets", Outcome: finding.Covered, Files: 2, TreeLanguages: []string{}}},
		"Covers: secrets (2 files). This scan did not record which languages were analysed.":       {{Scanner: "secrets", Outcome: finding.Covered, Files: 2}},
	} {
		for _, status := range []scanstatus.Status{scanstatus.Completed, scanstatus.Partial} {
			verdict := gate.Evaluate(gate.DefaultPolicy(), gate.Scan{Status: status, Coverage: coverage})
			if got := strings.Join(verdict.Scope.Lines(), " "); got != want {
				t.Errorf("a %s scan says %q, want %q", status, got, want)
			}
		}
	}
}
