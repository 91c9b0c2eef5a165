package review_test

import (
	"net/url"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
)

const linkedReport = `{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "lint", "rules": [
	{"id": "py/sql", "shortDescription": {"text": "Query built from input"}, "properties": {"tags": ["external/cwe/cwe-089"]}}]}}, "results": [
	{"ruleId": "py/sql", "level": "error", "message": {"text": "This depends on a [given value](1)."},
		"locations": [{"physicalLocation": {"artifactLocation": {"uri": "src/lib.py"}, "region": {"startLine": 22, "snippet": {"text": "run"}}}}],
		"relatedLocations": [{"id": 1, "message": {"text": "the Größe header"}, "physicalLocation": {"artifactLocation": {"uri": "src/in.py"}, "region": {"startLine": 3}}}]},
	{"ruleId": "style", "level": "note", "message": {"text": "Too long."},
		"locations": [{"physicalLocation": {"artifactLocation": {"uri": "src/lib.py"}, "region": {"startLine": 7, "snippet": {"text": "wide"}}}}]}]}]}`

func TestASearchFindsWhatIsShownAndNothingElse(t *testing.T) {
	w := newWorld(t)
	s := w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, []byte(linkedReport)).ID)
	for text, want := range map[string]string{
		"CWE-89": "run", "cwe-8": "", "built FROM": "run", "on a given value.": "run", "lib.py:22": "run", "lib.py": "run wide",
		"src/in.py": "run", "GRÖßE": "run", "message": "", "related": "", `":`: "",
	} {
		w.expect(s, "q="+url.QueryEscape(text), want)
	}
}

func TestASearchFindsTheReasonInForce(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	s := w.scan("main", "a b")
	w.expect(s, "q=ticket", "")
	w.choose(s, 0, review.Choice{State: finding.Ignore, Reason: "See Ticket 7."})
	w.choose(s, 1, review.Choice{State: finding.Ignore, Reason: "See ticket 8."})
	w.expect(s, "q=ticket", "a b")
	w.decide(s, 1, finding.FalsePositive)
	w.expect(s, "q=ticket", "a")
	w.expect(w.scan("main", "a b"), "q=ticket", "a")
}
