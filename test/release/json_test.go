package release

import (
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/scan"
	"vaglio/internal/store/backup"
	"vaglio/internal/testkit/storedjson"
)

// The backup does not use every field, so each stored JSON form also has a sample with all the fields of the release.
// Forms whose types are private have theirs beside the code, in a stored_test.go.
func TestStoredJSONKeepsItsFields(t *testing.T) {
	const (
		counts   = `{"severities": {"critical": 1, "high": 2, "medium": 3, "low": 4, "info": 5}, "secrets": 1}`
		verdict  = `{"outcome": "fail", "reasons": [{"code": "c", "message": "m", "filter": "severity=high"}]}`
		coverage = `[{"scanner": "s", "version": "1", "outcome": "timed_out", "format": "sarif", "generation": 2, "files": 3, "packages": 4,
			"findings": 5, "duration_ms": 6, "isolation": ["i"], "problems": ["p"], "remedy": "r", "unchecked": ["u"]}]`
		step = `[{"path": "a.go", "line": 1, "message": "m"}]`
	)
	for _, form := range []struct {
		column   string
		opens    func(testing.TB, string)
		released string
	}{
		{"projects.policy", storedjson.Opens[gate.Policy],
			`{"off": true, "most": {"critical": 0, "high": 2}, "fail_on_secrets": true, "only_new": true, "required_scanners": ["s"]}`},
		{"scans.summary", storedjson.Opens[facet.Summary],
			`{"total": 1, "counted": 2, "new": 3, "components": 4, "severities": {"high": 5}, "states": {"open": 6}, "counted_all": ` + counts + `, "counted_new": ` + counts + `}`},
		{"scans.gate", storedjson.Opens[gate.Verdict], verdict},
		{"scans.coverage", storedjson.Opens[[]finding.Coverage], coverage},
		{"findings.metadata", storedjson.Opens[finding.Metadata],
			`{"cwe": [79], "advisories": ["CVE-2099-1"], "ecosystem": "npm", "package": "p", "version": "1", "purl": "pkg:npm/p@1", "fixed_version": "2",
			"match": "m", "score": 7.5, "unrated": true, "help_url": "https://help.test", "commit": "c", "flow": ` + step + `, "related": ` + step + `}`},
		{"artifacts.provenance", storedjson.Opens[protocol.Provenance], `{"raw_digest": "d", "syft_version": "1", "uploaded": true}`},
		{"jobs.payload of a scan", storedjson.Opens[scan.Payload],
			`{"options": {"format": "source", "allow_empty": true, "root": "/r", "engines": ["secrets"], "exclusions": ["vendor"]},
			"input_digest": "d", "folder": "/r/f", "within": "/r", "named_branch": true, "reapply": true}`},
		{"jobs.progress of a scan", storedjson.Opens[apitype.Progress], `{"files": 1, "findings": 2, "published": 3, "engines": ` + coverage + `}`},
		{"jobs.progress of an advisory update", storedjson.Opens[advisory.Progress],
			`{"ecosystem": "npm", "export": 1, "exports": 2, "done": 3, "total": 4, "lacking": ["Go"], "generation": 5, "changed": ["npm"]}`},
		{"jobs.history", storedjson.Opens[[]apitype.Attempt], `[{"attempt": 1, "worker": "w", "stage": "s", "at": "2027-01-01T00:00:00Z", "cause": "c"}]`},
		{"webhook_deliveries.event", storedjson.Opens[outbox.Event],
			`{"type": "verdict.changed", "timestamp": "2027-01-01T00:00:00Z", "project": "p", "previous_outcome": "pass", "gate": ` + verdict + `,
			"scan": {"id": 1, "status": "completed", "branch": "b", "commit": "c", "findings_revision": 2, "total": 3, "counted": 4}}`},
		{"a backup's summary", storedjson.Opens[backup.Summary],
			`{"taken_at": "2027-01-01T00:00:00Z", "postgres": 15, "schema": "public", "tables": [{"name": "public.scans", "rows": 1, "digest": "2"}]}`},
	} {
		t.Run(form.column, func(t *testing.T) { form.opens(t, form.released) })
	}
}
