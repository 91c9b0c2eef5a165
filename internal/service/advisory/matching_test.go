package advisory_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/review"
	"vaglio/internal/service/scan"
	"vaglio/internal/testkit/osvtest"
)

func cycloneDX(body string) []byte {
	return []byte(`{"bomFormat":"CycloneDX","specVersion":"1.6",` + body + `}`)
}

// leaks is a gitleaks report of those passwords.
func leaks(passwords ...string) []byte {
	var entries []map[string]any
	for i, password := range passwords {
		entries = append(entries, map[string]any{"RuleID": "weak", "Description": "Weak.", "File": ".env", "StartLine": i + 1, "Match": password, "Secret": password})
	}
	return must(json.Marshal(entries))
}

// matched returns the scan of the files, and its findings from the advisory data.
func (w world) matched(files ...[]byte) (apitype.Scan, []apitype.Finding) {
	ended := w.Wait(w.Submit("shop", apitype.Submission{}, files...).ID)
	page := must(w.Review.List(w.Context(), operator, ended.ID, review.Query{Limit: apitype.MaxLimit}))
	return ended, slices.DeleteFunc(page.Items, func(f apitype.Finding) bool { return f.Scanner != osv.Scanner })
}

func fingerprints(findings []apitype.Finding) (all []string) {
	for _, f := range findings {
		all = append(all, f.Fingerprint)
	}
	return slices.Sorted(slices.Values(all))
}

func TestAReportedPasswordHidesNoVulnerability(t *testing.T) {
	w := newWorld(t)
	w.importZip(
		osvtest.Advisory{ID: "TEST-1", Ecosystem: "Maven", Package: "org.postgresql:postgresql", Fixed: "42.2.6"},
		osvtest.Advisory{ID: "TEST-2", Ecosystem: "PyPI", Package: "neo4j", Summary: "A flaw in neo4j", Also: []osvtest.Advisory{{Ecosystem: "PyPI", Package: "log4py"}}},
	)
	document := cycloneDX(`"components":[
		{"group":"org.postgresql","name":"postgresql","version":"42.2.5","purl":"pkg:maven/org.postgresql/postgresql@42.2.5?type=jar"},
		{"name":"neo4j","version":"4.0","purl":"pkg:pypi/neo4j@4.0"},
		{"name":"log4py","version":"4.0","purl":"pkg:pypi/log4py@4.0"}]`)
	_, alone := w.matched(document)
	ended, found := w.matched(leaks("postgres", "neo4j", "log4py"), document)
	w.equal("the scan", []any{ended.Status, ended.Summary.Components, len(found)}, []any{"completed", 3, 3})
	w.equal("the fingerprints", fingerprints(found), fingerprints(alone))

	published := fmt.Sprint(found, ended, must(w.Scans.Components(w.Context(), operator, ended.ID, scan.ComponentQuery{Limit: 10})))
	if strings.Contains(published, "neo4j") || strings.Contains(published, "log4py") {
		t.Errorf("a password is published in %s", published)
	}
}

func TestAnSBOMsSubjectIsMatchedButNotCounted(t *testing.T) {
	w := newWorld(t)
	w.importZip(osvtest.Advisory{ID: "TEST-1", Ecosystem: "Maven", Package: "org.acme:core", Fixed: "2.15.0"})
	subject := func(purl string) string { return `"metadata":{"component":{"name":"core","purl":"` + purl + `"}}` }
	const vulnerable, fixed = "pkg:maven/org.acme/core@2.14.1", "pkg:maven/org.acme/core@2.15.0"
	for _, c := range []struct {
		what, body, status   string
		components, findings int
	}{
		{"a vulnerable subject", subject(vulnerable), "completed", 0, 1},
		{"a fixed one", subject(fixed), "completed", 0, 0},
		{"one that is also a component", subject(vulnerable) + `,"components":[{"name":"core","purl":"` + vulnerable + `"}]`, "completed", 1, 1},
		{"one beside components that cannot be checked", subject(fixed) + `,"components":[{"name":"bare"}]`, "partial", 1, 0},
		{"one without advisory data", subject("pkg:npm/core@1.0.0"), "partial", 0, 0},
		{"one without a version", subject("pkg:npm/core"), "completed", 0, 0},
		{"one of another kind", subject("pkg:oci/core@1"), "completed", 0, 0},
	} {
		ended, found := w.matched(cycloneDX(c.body))
		w.equal(c.what, []any{ended.Status, ended.Summary.Components, len(found)}, []any{c.status, c.components, c.findings})
	}
	_, found := w.matched(cycloneDX(subject(fixed)), cycloneDX(subject(vulnerable)))
	w.equal("findings in the subjects of two documents", len(found), 1)
}

func TestAnSBOMsOwnRatingDoesNotReplaceTheAdvisorys(t *testing.T) {
	w := newWorld(t)
	w.importZip(osvtest.Advisory{ID: "TEST-1", Ecosystem: "PyPI", Package: "forms", Vector: osvtest.Critical})
	ended, found := w.matched(cycloneDX(`"components":[{"bom-ref":"a","name":"forms","purl":"pkg:pypi/forms@1.0"}],
		"vulnerabilities":[{"id":"TEST-1","ratings":[{"severity":"low"}],"affects":[{"ref":"a"}]}]`))
	w.equal("the scan", []any{ended.Summary.Total, len(found), ended.Gate.Outcome}, []any{1, 1, "fail"})
}
