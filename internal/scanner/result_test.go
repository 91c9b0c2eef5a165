package scanner_test

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
)

func TestManifestAttestsTheWholeResult(t *testing.T) {
	w := newWorker(t, nil)
	raw := report(t, "cyclonedx", 3)
	id := w.seal("a", raw, apptest.SARIF(apptest.Finding{Level: "error"}, apptest.Finding{Rule: "key", Secret: true, Score: 9}))
	r := w.read(id)
	sbom, err := w.Client.SBOM(t.Context(), id, 1<<20)
	check(t, err)
	want := protocol.Manifest{
		// Packages without advisory data make it partial.
		Schema: 1, Run: "a", RequestDigest: protocol.DigestOf(w.request), Status: "partial", Coverage: r.Manifest.Coverage, Rules: 2, Findings: 2, Pages: 2,
		Bytes: int64(r.pages[0].Bytes + r.pages[1].Bytes), StreamDigest: protocol.Digest([]byte(r.pages[0].Digest + r.pages[1].Digest)),
		Summary: protocol.Summary{
			Severities: map[finding.Severity]int{finding.Critical: 1, finding.High: 1}, Categories: map[finding.Category]int{finding.Code: 1, finding.Secret: 1},
			Scanners: map[string]int{"lint": 2}, Components: 3,
		},
		Artifacts: []protocol.Artifact{{
			Kind: "sbom", Size: int64(len(sbom)), Digest: protocol.Digest(sbom), Provenance: protocol.Provenance{RawDigest: protocol.Digest(raw), Uploaded: true},
			Matches: protocol.Digest(nil), // Nothing was matched.
		}},
	}
	if want.Digest = protocol.DigestOf(want); !reflect.DeepEqual(r.Manifest, want) || id.Result != want.Digest {
		t.Errorf("the manifest is\n%+v, not\n%+v", r.Manifest, want)
	}
	if !slices.ContainsFunc(want.Coverage, func(c finding.Coverage) bool { return c.Scanner == "lint" && c.Findings == 2 && c.Outcome.Whole() }) {
		t.Errorf("the coverage is %+v", want.Coverage)
	}
	if clean := w.read(w.seal("b", apptest.SARIF())); clean.Manifest.Status != "completed" || clean.Cursor != "" || len(clean.Manifest.Artifacts) > 0 {
		t.Errorf("a clean report gave %+v", clean.Offer)
	}
}

func TestOrderIsSeverityPathPositionScannerRuleFingerprint(t *testing.T) {
	ordered := []apptest.Finding{
		{Level: "error", Path: "z", Line: 99, Tool: "z", Rule: "z"},
		{Path: "a", Line: 99, Tool: "z", Rule: "z"},
		{Path: "b", Line: 9, Tool: "z", Rule: "z"},
		{Path: "b", Line: 10, Tool: "a", Rule: "z"},
		{Path: "b", Line: 10, Tool: "b", Rule: "a"},
	}
	distinct := len(ordered)
	for range 8 {
		ordered = append(ordered, apptest.Finding{Path: "b", Line: 10, Tool: "b", Rule: "b"})
	}
	for i := range ordered {
		ordered[i].Message = fmt.Sprint(i)
	}
	slices.Reverse(ordered)
	w := newWorker(t, nil)
	got := w.read(w.seal("a", apptest.SARIF(ordered...))).findings
	for i, f := range got[:distinct] {
		if f.Message != fmt.Sprint(i) {
			t.Errorf("finding %s is in place %d", f.Message, i)
		}
	}
	if len(got) != len(ordered) || !slices.IsSortedFunc(got[distinct:], func(a, b finding.Finding) int { return a.Fingerprint.Compare(b.Fingerprint) }) {
		t.Errorf("the findings at one place are %+v", got[distinct:])
	}
}

func TestTwinsAreNumberedByPositionAndSurviveAMove(t *testing.T) {
	w := newWorker(t, nil)
	seal := func(run string, shift int, indent string) []finding.Finding {
		return w.read(w.seal(run, apptest.SARIF(
			apptest.Finding{Line: 30 + shift, Snippet: indent + "run(x)"}, apptest.Finding{Line: 10 + shift, Snippet: "run(x)"},
			apptest.Finding{Line: 40 + shift, Snippet: indent + "run(y)"}, apptest.Finding{Line: 20 + shift, Snippet: "run(x)"}))).findings
	}
	before, after := seal("a", 0, ""), seal("b", 5, "\t")
	w.request.FingerprintKey = []byte("another project")
	elsewhere := seal("c", 0, "")
	for i, f := range before {
		twins, fingerprint := int32(3), before[0].Fingerprint.Twin(i)
		if i == 3 {
			twins, fingerprint = 0, f.Fingerprint.Twin(0)
		}
		if f.Twins != twins || f.Fingerprint != fingerprint || after[i].Fingerprint != fingerprint || elsewhere[i].Fingerprint == fingerprint {
			t.Errorf("line %d has %d twins and %s, then %s", f.Line, f.Twins, f.Fingerprint, after[i].Fingerprint)
		}
	}
}

func TestPagesAndFindingsAreBounded(t *testing.T) {
	w := newWorker(t, nil)
	w.request.Limits.PageBytes, w.request.Limits.FindingBytes, w.request.Limits.Findings = 2*finding.MaxHelp, finding.MinSize, 40
	var findings []apptest.Finding
	for n := range 41 {
		findings = append(findings, apptest.Finding{Rule: fmt.Sprint("r", n%3), Line: n + 1, Message: strings.Repeat("é ", 2000), Help: strings.Repeat("ö ", 12_000)})
	}
	r := w.read(w.seal("a", apptest.SARIF(findings[:40]...)))
	if len(r.findings) != 40 || len(r.rules) != 3 || len(r.pages) < 5 {
		t.Errorf("%d findings and %d rules came in %d pages", len(r.findings), len(r.rules), len(r.pages))
	}
	for _, page := range r.pages {
		if page.Bytes > w.request.Limits.PageBytes {
			t.Errorf("a page has %d bytes", page.Bytes)
		}
	}
	if f := r.findings[0]; len(f.Append(nil)) > finding.MinSize || safetext.Clean(f.Message) != f.Message {
		t.Errorf("a long finding became %q", f.Message)
	}
	expectFailure(t, w.run("b", apptest.SARIF(findings...)), fault.TooManyFindings)
}

func TestSecretReportedLastIsRedactedFromAllThatCameBefore(t *testing.T) {
	secrets := planted.Secrets(1)
	secret := secrets[len(secrets)-1] // Nothing but the report gives it away.
	w := newWorker(t, nil)
	id := w.seal("a",
		apptest.SARIF(apptest.Finding{Path: secret.Value + ".go", Message: secret.Text, Snippet: secret.Text, Help: secret.Text}),
		fmt.Appendf(nil, `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [{"type": "library", "name": %q}]}`, secret.Text),
		fmt.Appendf(nil, `[{"RuleID": "generic", "Description": "A secret.", "File": "a.sh", "StartLine": 1, "Match": %q, "Secret": %q}]`, secret.Text, secret.Value))
	sbom, err := w.Client.SBOM(t.Context(), id, 1<<20)
	check(t, err)
	r := w.read(id)
	if served := fmt.Sprint(r, string(sbom)); strings.Contains(served, secret.Value) || len(r.findings) != 2 || !secret.Unmarked {
		t.Errorf("the scanner serves %s", served)
	}
}

func TestSecretsEngineKeepsItsOwnWordsWhenOneIsThePassword(t *testing.T) {
	const word = "pass" + "word"
	var archive bytes.Buffer
	tree := zip.NewWriter(&archive)
	file, err := tree.Create("settings.yml")
	check(t, err)
	_, err = fmt.Fprintf(file, "database:\n  user: shop\n  %s: %q\n", word, word)
	check(t, cmp.Or(err, tree.Close()))
	w := newWorker(t, nil)
	w.request.Options.Format, w.request.Options.Engines = protocol.SourceFormat, []string{"secrets"}
	r := w.read(w.seal("a", archive.Bytes()))
	if len(r.findings) != 1 || r.findings[0].Message != "Generic password in the source" || strings.Contains(r.findings[0].Snippet, word) {
		t.Errorf("the scanner serves %+v with %+v", r.findings, r.Manifest.Coverage)
	}
}
