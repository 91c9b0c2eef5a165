package decisionimport

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"vaglio/internal/model/fault"
	"vaglio/internal/redact"
)

var samples = []string{
	`{"runs": [{"tool": {"driver": {"name": "lint", "rules": [{"id": "B102"}]}}, "results": [{"ruleId": "B102", "ruleIndex": 0, "message": {"text": "Bad."},
		"suppressions": [{"status": "accepted", "justification": "Known."}], "locations": [{"physicalLocation": {"artifactLocation": {"uri": "file:///build/main.go"},
		"region": {"startLine": 3, "startColumn": 1, "snippet": {"text": "exec(a)"}}}}]}]}]}`,
	`{"bomFormat": "CycloneDX", "metadata": {"component": {"bom-ref": "app"}}, "components": [{"bom-ref": "p", "name": "left", "purl": "pkg:npm/left@1.0.0"}],
		"vulnerabilities": [{"id": "CVE-2099-1001", "affects": [{"ref": "p"}, {"ref": "urn:cdx:1/1#pkg%3Anpm%2Ftwice%402.0.0", "versions": [{"version": "2.0.0"}]}],
		"analysis": {"state": "exploitable", "response": ["will_not_fix"], "detail": "Later."}}]}`,
	`{"@context": "https://openvex.dev/ns/v0.2.0", "author": "security", "statements": [{"vulnerability": {"name": "CVE-2099-1001", "aliases": ["GHSA-none"]},
		"status": "not_affected", "timestamp": "2026-01-02T00:00:00Z", "justification": "component_not_present",
		"products": [{"@id": "pkg:oci/shop", "subcomponents": [{"@id": "pkg:npm/left@1.0.0"}]}]}]}`,
	`[[{"number": 4, "state": "dismissed", "dismissed_reason": "tolerable_risk", "dismissed_by": {"login": "reviewer"}, "dismissed_at": "2026-01-02T00:00:00Z",
		"security_advisory": {"ghsa_id": "GHSA-none", "cve_id": "CVE-2099-1001"}, "dependency": {"package": {"name": "left"}, "manifest_path": "package.json"}}]] []`,
	`[{"number": 2, "state": "dismissed", "dismissed_reason": "false positive", "dismissed_comment": "Constant.", "rule": {"id": "B102"},
		"tool": {"name": "lint"}, "most_recent_instance": {"location": {"path": "main.go", "start_line": 9, "start_column": 4}}}]`,
	`{"count": 1, "results": [{"id": 7, "vuln_id_from_tool": "exec_used:B102", "file_path": "./main.go", "line": 3, "false_p": false, "risk_accepted": true,
		"notes": [{"entry": "Shown.", "date": "1"}], "accepted_risks": [{"expiration_date": "2020-01-01T00:00:00Z"}]}]}`,
}

// A file is refused with a code, or each of its entries has a state and a reason that the database takes.
func FuzzDecisions(f *testing.F) {
	for _, sample := range samples {
		if entries, err := read(strings.NewReader(sample)); err != nil || len(entries) == 0 {
			f.Fatalf("%s gave %v, %v", sample, entries, err)
		}
		f.Add(sample)
	}
	const limit = 200
	isText := func(text string) bool { return utf8.ValidString(text) && !strings.ContainsRune(text, 0) }
	f.Fuzz(func(t *testing.T, file string) {
		entries, err := read(strings.NewReader(file))
		if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
			t.Fatalf("an error without a code: %v", err)
		}
		for _, e := range entries {
			label, reason := e.label(redact.New(nil)), e.storedReason(redact.New(nil), limit)
			if !e.state.Valid() || min(e.line, e.column) < 0 || !isText(label) || !isText(reason) || reason == "" || utf8.RuneCountInString(reason) > limit {
				t.Errorf("%+v has the label %q and the reason %q", e, label, reason)
			}
		}
	})
}
