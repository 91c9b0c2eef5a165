package review_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/standing"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/apptest"
)

func (w world) alerts(status string) (described []string) {
	w.t.Helper()
	page, err := w.Alerts.List(w.t.Context(), w.reviewer, alert.Query{Filter: alert.Filter{alert.ByStatus: {status}}})
	apptest.Check(w.t, err)
	for _, a := range page.Items {
		described = append(described, strings.TrimSpace(a.Path+" "+string(a.ClosedBecause)))
	}
	return described
}

func (w world) expectAlerts(status string, want ...string) {
	w.t.Helper()
	if got := w.alerts(status); !slices.Equal(got, want) {
		w.t.Errorf("the %s alerts are %q, want %q", status, got, want)
	}
}

func TestAnUnchangedRescanWritesNoAlertAndNoFinding(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	w.decide(w.scan("main", "a b c"), 0, finding.Ignore)
	const written = "SELECT (SELECT sum(xmin::text::bigint) FROM alerts) + (SELECT count(*) FROM findings) + (SELECT count(*) FROM finding_decisions)"
	before := w.Count(written)
	if again := w.scan("main", "a b c"); w.Count(written) != before || again.Changes != (apitype.Changes{}) {
		t.Errorf("the rescan wrote something, or changed %+v", again.Changes)
	}
	mended := w.scan("main", "a b")
	fixed, err := w.Scans.Fixed(t.Context(), w.reviewer, mended.ID)
	if err != nil || mended.Changes.Fixed != 1 || len(fixed) != 1 || fixed[0].Snippet != "c" {
		t.Errorf("it fixed %+v, %v", fixed, err)
	}
}

func TestExcludingAPathIsNoFix(t *testing.T) {
	w := newWorld(t)
	w.Scan("shop", "main", inFiles("a.py", "vendor/b.py")...)
	w.StopWorker()
	accepted := w.Submit("shop", apitype.Submission{Branch: "main"}, apptest.SARIF())
	// Only source scans get exclusions, and engines are too slow for this test.
	w.Exec(`UPDATE jobs SET payload = jsonb_set(payload, '{options,exclusions}', '["vendor"]') WHERE id = $1`, accepted.JobID)
	w.StartWorker(nil)
	if ended := w.Wait(accepted.ID); ended.Changes.Fixed != 1 {
		t.Errorf("it fixed %d", ended.Changes.Fixed)
	}
	w.expectAlerts("resolved", "a.py")
	w.expectAlerts("closed", "vendor/b.py excluded")
}

func TestReplacingTheKeyIsNoFix(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	w.decide(w.Scan("shop", "main", inFiles("a.py", "b.py")...), 0, finding.Ignore)
	w.StopWorker()
	file := filepath.Join(t.TempDir(), "key")
	_, err := vault.Replace(t.Context(), w.Queries, file)
	apptest.Check(t, err)
	key, err := vault.Open(t.Context(), w.Queries, file)
	apptest.Check(t, err)
	w.Key, w.Scans.Key = key, key
	w.StartWorker(nil)
	w.expect(w.Scan("shop", "main", inFiles("a.py")...), "state=ignore", "a.py")
	w.expectAlerts("open", "a.py")
	w.expectAlerts("closed", "b.py key_replaced")
}

func TestAMaskedSecretKeepsItsAlertButNoDecision(t *testing.T) {
	w := newWorld(t)
	w.reapplyAlways()
	push := func(line int) apitype.Scan {
		report := fmt.Appendf(nil, `[{"RuleID": "aws", "File": "a.env", "StartLine": %d, "Secret": "REDACTED", "Match": "REDACTED"}]`, line)
		return w.Wait(w.Submit("shop", apitype.Submission{Branch: "main", Format: "gitleaks"}, report).ID)
	}
	w.decide(push(1), 0, finding.FalsePositive)
	if moved := push(5); moved.Gate.Outcome != gate.Fail || moved.Changes != (apitype.Changes{New: 1}) {
		t.Errorf("the gate is %s after %+v", moved.Gate.Outcome, moved.Changes)
	}
	w.expectAlerts("open", "a.env")
	w.expectAlerts("resolved")
}

func TestDeletingAFindingTakesItsTextFromTheAlert(t *testing.T) {
	w := newWorld(t)
	first := w.Scan("shop", "main", apptest.Finding{Path: "a.py", Message: "private one", Snippet: "a"}, apptest.Finding{Path: "b.py", Message: "private two", Snippet: "b"})
	second := w.Scan("shop", "main", apptest.Finding{Path: "b.py", Message: "private two", Snippet: "b"})
	for _, f := range slices.Concat(w.list(first, ""), w.list(second, "")) {
		apptest.Check(t, w.Review.Delete(t.Context(), w.maintainer, expected(f), "It was sent by mistake."))
	}
	w.expectAlerts("closed", "finding_deleted")
	if n := w.Count("SELECT (SELECT count(*) FROM findings) + (SELECT count(*) FROM alerts WHERE alerts::text LIKE '%private%')"); n != 0 {
		t.Errorf("%d rows still have the text", n)
	}
}

func TestAnUploadedSBOMDisplacesNoOtherPart(t *testing.T) {
	w := newWorld(t)
	w.scan("main", "a")
	w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, []byte(`{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": []}`)).ID)
	w.Scan("shop", "main", apptest.Finding{Tool: "audit", Level: "note"})
	if judged, err := w.Standing.Gate(t.Context(), w.reviewer, "shop", standing.Subject{}); err != nil || judged.Outcome == gate.Pass || judged.Counts.Severities[finding.High] != 1 {
		t.Errorf("the project's gate is %+v, %v", judged, err)
	}
}
