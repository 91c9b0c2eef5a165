package browser

import (
	"net/url"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/views"
)

const linkedReport = `{"version": "2.1.0", "runs": [{
	"tool": {"driver": {"name": "lint", "rules": [{"id": "sql", "shortDescription": {"text": "Query built from input"}, "properties": {"tags": ["external/cwe/cwe-089"]}}]}},
	"results": [
		{"ruleId": "sql", "message": {"text": "This depends on a [user's value](1), unchecked."},
			"locations": [{"physicalLocation": {"artifactLocation": {"uri": "api.py"}, "region": {"startLine": 22, "snippet": {"text": "cursor.execute(text)"}}}}]},
		{"ruleId": "style", "message": {"text": "Too long."}}]}]}`

func TestSearchesFindWhatThePagesShow(t *testing.T) {
	site := startWithShop(t)
	tab, scanned := site.Admin, site.scanOf("shop", "branch=main", []byte(linkedReport))
	for _, f := range site.findingsOf(scanned, "q=style") {
		_, err := site.Decide(f, "needs_review", "Ask the owner")
		apptest.Check(t, err)
	}
	for _, list := range []string{views.ScanURL(scanned.ID), views.InboxPath} {
		for text, want := range map[string]int{
			"CWE-89": 1, "built from input": 1, "on a user's value, unchecked": 1, "api.py:22": 1, "cursor.execute": 1, "ask the owner": 1, "message": 0, "cwe": 0,
		} {
			tab.Go(list + "?q=" + url.QueryEscape(text))
			same(t, "the rows of "+list+" for "+text, tab.Count("#rows li"), want)
		}
	}

	_, err := site.Operate("advisories", "import", osvtest.File(t, osvtest.Advisory{ID: "TEST-1", Ecosystem: "npm", Package: "left", Fixed: "9.0.0"}))
	apptest.Check(t, err)
	inventory := site.scanOf("shop", "branch=main", mirror.SBOM("npm/left", "pypi/python-dateutil"))
	site.decideElsewhere(inventory, 0, "ignore", "Unused.")
	for _, text := range []string{"python_dateutil", "pkg:npm/left@1", "left==1.0", "left@1.0"} {
		tab.Go("/packages?q=" + url.QueryEscape(text))
		same(t, "the packages for "+text, tab.Count("tbody tr"), 1)
	}
	// There is no advisory data for PyPI.
	tab.WaitText("#incomplete", "shop")
	tab.Follow("tbody a[href*='package=']")
	same(t, "the rows behind the package's link", tab.Count("#rows li"), 1)
}
