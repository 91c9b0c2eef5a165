package apptest_test

import (
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestFindingsArriveAsDescribed(t *testing.T) {
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	if clean := w.Scan("shop", "main"); clean.Summary.Total != 0 || clean.Gate.Outcome != "pass" {
		t.Errorf("a clean report gave %+v", clean)
	}
	w.Scan("shop", "main",
		apptest.Finding{Tool: "audit", Rule: "injection", Score: 9.5, Path: "src/a.go", Line: 7, Message: "Unsafe.", Snippet: "run(x)"},
		apptest.Finding{Rule: "key", Secret: true, Level: "error"},
		apptest.Finding{Level: "note", Suppressed: true})
	for _, condition := range []string{
		"(scanner, rule, severity, path, line, message, snippet) = ('audit', 'injection', 'critical', 'src/a.go', 7, 'Unsafe.', 'run(x)')",
		"severity = 'high' AND category = '" + string(finding.Secret) + "'",
		"scanner = 'lint' AND severity = 'low' AND suppressed_in_source",
	} {
		if w.Count("SELECT count(*) FROM findings WHERE "+condition) != 1 {
			t.Errorf("there is not one finding with %s", condition)
		}
	}
}
