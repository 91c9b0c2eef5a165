package publish

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/scanner/protocol"
)

// FuzzPage signs any bytes as a page. What passes must be fit to store, and must be those bytes.
func FuzzPage(f *testing.F) {
	first := finding.Finding{Scanner: "lint", Rule: "a", Severity: finding.High, Category: finding.Code, Path: "a.go", Line: 300, Message: "é"}
	second := first
	second.Fingerprint, second.Twins = finding.Fingerprint{1}.Twin(1), 2
	second.Metadata = finding.Metadata{Score: 7.5, CWE: []int{89}, Advisories: []string{"TEST-1"}, Flow: []finding.Step{{Path: "b.go", Line: 1}}}
	f.Add(second.Append(first.Append(nil)), 2, false)
	f.Add(first.Append(second.Append(nil)), 2, false)
	f.Add(first.Append(first.Append(nil)), 2, false)
	f.Add((&finding.Rule{Scanner: "lint", ID: "b"}).Append((&finding.Rule{Scanner: "lint", ID: "a", Help: "Help."}).Append(nil)), 2, true)
	f.Fuzz(func(t *testing.T, content []byte, count int, ofRules bool) {
		offer := protocol.Offer{Cursor: "first", Manifest: protocol.Manifest{Findings: min(max(count, 0), 100)}}
		if ofRules {
			offer.Manifest.Rules, offer.Manifest.Findings = offer.Manifest.Findings, 0
		}
		var passed []byte
		var findings []*finding.Finding
		clean := func(text string) string {
			if safetext.Clean(text) != text {
				t.Errorf("%q passed", text)
			}
			return text
		}
		page := protocol.Page{Cursor: "first", Count: count, Bytes: len(content), Digest: protocol.Digest(content)}
		limits := protocol.Limits{PageBytes: 1 << 20, FindingBytes: finding.MinSize}
		err := newStream(page.Identity, offer, limits).checkPage(page, content, func(rule finding.Rule) {
			rule.EachText(clean)
			passed = rule.Append(passed)
		}, func(found *finding.Finding) error {
			found.EachText(clean)
			if len(found.Append(nil)) > limits.FindingBytes || found.Severity.Rank() < 0 ||
				slices.ContainsFunc(findings, func(earlier *finding.Finding) bool { return earlier.Fingerprint == found.Fingerprint }) {
				t.Errorf("%+v passed", found)
			}
			passed, findings = found.Append(passed), append(findings, new(*found))
			return nil
		})
		if err != nil && !strings.HasPrefix(string(fault.From(err).Code), "page_") {
			t.Errorf("the refusal names no check: %v", err)
		}
		if err == nil && !bytes.Equal(passed, content) || !slices.IsSortedFunc(findings, finding.Compare) {
			t.Errorf("the page passed as %q", passed)
		}
	})
}
