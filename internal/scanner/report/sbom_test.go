package report_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/sbom"
)

func xmlFixture(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/cyclonedx.xml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

// contents describes the target, the components and the findings of an SBOM.
func contents(t *testing.T, text string) string {
	t.Helper()
	r := read(t, text)
	document, err := sbom.Sanitise([][]byte{r.SBOM}, sbom.Options{})
	if err != nil {
		t.Fatal(err)
	}
	parts := []string{r.Coverage[0].Target}
	for _, c := range document.Components {
		parts = append(parts, strings.TrimSpace(fmt.Sprint(c.Name, " ", c.PURL, " ", c.Licences, " ", c.Source)))
	}
	for _, d := range r.Drafts {
		parts = append(parts, fmt.Sprint(d.Rule, " ", d.Severity, " ", d.Content))
	}
	return strings.Join(parts, "; ")
}

func TestOtherFormsOfAnSBOMAreConverted(t *testing.T) {
	const fromXML = "shop/api; fern & <co> pkg:npm/fern@1.2.0 [MIT]; moss  []; CVE-2099-7 high npm:fern; CVE-2099-8 low npm:fern"
	const fromSPDX = "shop/api; libplum pkg:deb/debian/libplum@1.0 [MIT] plum@1.0-2"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(xmlFixture(t))
	advisory := `"externalRefs": [{"referenceType": "advisory", "referenceLocator": "https://example.org/CVE-2099-1"}, `
	for text, want := range map[string]string{
		xmlFixture(t): fromXML, gzipped(wide): fromXML, fixture(t, "spdx"): fromSPDX,
		strings.ReplaceAll(xmlFixture(t), "vulnerabilities>", "other>"):       "shop/api; fern & <co> pkg:npm/fern@1.2.0 [MIT]; moss  []",
		strings.Replace(fixture(t, "spdx"), `"externalRefs": [`, advisory, 1): fromSPDX + "; CVE-2099-1 high deb:libplum",
	} {
		if got := contents(t, text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestDamagedXMLIsRefused(t *testing.T) {
	text := xmlFixture(t)
	for size := range len(text) {
		if _, err := try(t, text[:size], report.Options{}); err == nil {
			t.Fatalf("%q is accepted", text[:size])
		}
	}
	for damaged, cause := range map[string]string{
		text + "<bom/>": "more than the root",
		strings.Replace(text, "<!-- Invented. -->", `<!DOCTYPE bom [<!ENTITY a "b">]>`, 1): "DOCTYPE",
		strings.Replace(text, "</purl>", "</name>", 1):                                     "line 5",
		strings.Replace(text, "<purl>", "<name>b</name><purl>", 1):                         "given twice",
		strings.Replace(text, "bom/1.2", "bom/9", 1):                                       "namespace",
		strings.Replace(text, "<metadata>", strings.Repeat("<a>", 300), 1):                 "nested",
	} {
		_, err := try(t, damaged, report.Options{})
		wantFault(t, err, fault.ReportInvalid, cause)
	}
	_, err := try(t, text, report.Options{MaxSBOMBytes: 100})
	wantFault(t, err, fault.SBOMTooLarge, "--max-sbom")
}

func FuzzXML(f *testing.F) {
	f.Add(xmlFixture(f))
	f.Fuzz(func(t *testing.T, text string) {
		r, err := try(t, text, report.Options{MaxBytes: 1 << 19})
		if err == nil && r.SBOM != nil {
			_, err = sbom.Sanitise([][]byte{r.SBOM}, sbom.Options{})
		}
		if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
			t.Fatalf("an error without a code: %v", err)
		}
	})
}
