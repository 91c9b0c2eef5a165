package osv_test

import (
	"fmt"
	"strings"
	"testing"

	"vaglio/internal/redact"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
)

// sanitised lists the components of an SBOM with those package URLs, in a scan that reported the secret.
func sanitised(t *testing.T, secret string, purls ...string) []sbom.Component {
	t.Helper()
	raw := `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[{"purl":"` + strings.Join(purls, `"},{"purl":"`) + `"}]}`
	document, err := sbom.Sanitise([][]byte{[]byte(raw)}, sbom.Options{Redact: redact.New([]string{secret}).Text})
	if err != nil {
		t.Fatal(err)
	}
	return document.Components
}

func TestWhatWasRedactedIsMatchedAndNeverShown(t *testing.T) {
	const secret = "Mars4ever"
	data := generation(t, advisory{ID: "TEST-1", Ecosystem: "npm", Package: "always"},
		advisory{ID: "TEST-2", Ecosystem: "npm", Package: "early", Fixed: "2.0.0"},
		advisory{ID: "TEST-3", Ecosystem: "PyPI", Package: secret})
	for _, c := range []struct {
		purl     string
		findings int
	}{
		{"pkg:pypi/" + secret + "@1.0", 1},
		{"pkg:pypi/" + secret + "@1.0?no%key=x", 1},
		{"pkg:npm/early@1.0.0-" + secret, 1},
		{"pkg:npm/always@file%3A%2Fhome%2Fmars%2Fx", 1},
		{"pkg:npm/always@https%3A%2F%2Fmars%40host.test%2Fx", 1},
		{"pkg:npm/early@" + secret, 0},
		{"pkg:npm/" + strings.Repeat("x", 88) + secret + "@next", 0},
		{"pkg:npm/" + secret, 0},
		{"pkg:" + secret + "/other@1.0", 0},
	} {
		list, row := match(t, data, sanitised(t, secret, c.purl)...)
		published := fmt.Sprint(row, list.Rules)
		for _, draft := range list.Drafts {
			published += fmt.Sprint(draft.Finding)
		}
		if len(list.Drafts) != c.findings || strings.Contains(strings.ToLower(published), "mars") {
			t.Errorf("%s gave %d findings, want %d, in %s", c.purl, len(list.Drafts), c.findings, published)
		}
	}
	equal(t, osv.Needed(sanitised(t, "golang/x", "pkg:golang/x/y@v1.0.0")), []string{"Go"})
}
