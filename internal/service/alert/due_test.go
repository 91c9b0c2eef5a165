package alert_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/export"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

func TestDueDatesFollowTheSettingsUnlessSet(t *testing.T) {
	w := newWorld(t)
	w.scanDaysAgo(10, "shop", "mid1 mid2 low1")
	w.expect("overdue=true", "")
	must(w.handOver("mid2", alert.Handover{DueAt: new(time.Now().Add(gate.Day))}))
	w.configure("shop", func(s *project.Settings) { s.FixDays = gate.FixDays{finding.Medium: 5} })
	w.expect("overdue=true", "mid1")
	same(t, "the date of a severity without days", w.named("low1").DueAt, nil)
	must(w.handOver("mid2", alert.Handover{DueAt: &time.Time{}}))
	w.expect("overdue=true", "mid1 mid2")
	_, err := w.handOver("mid2", alert.Handover{DueAt: new(time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -5*3600)))})
	refused(t, "a date that JSON cannot hold", err, fault.InvalidRequest)
}

func TestOverdueAlertsFailTheDefaultBranchAndItsScans(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	branch := func() gate.Outcome { return must(w.Standing.Gate(ctx, operator, "shop", standing.Subject{})).Outcome }
	w.scanDaysAgo(100, "shop", "mid1")
	same(t, "the gate without the policy", branch(), gate.Pass)
	w.configure("shop", func(s *project.Settings) { s.Policy.FailOnOverdue = true })
	same(t, "the gate", branch(), gate.Fail)
	push := w.Wait(w.Submit("shop", apitype.Submission{Branch: "main", Commit: "abc123"}, apptest.SARIF(findings("mid1")...)).ID)
	same(t, "what CI is told", push.FirstGate.Outcome, gate.Fail)
	same(t, "the commit's gate", must(w.Standing.Gate(ctx, operator, "shop", standing.Subject{Commit: "abc123"})).Outcome, gate.Fail)
	same(t, "another branch", w.Scan("shop", "topic", findings("mid1")...).FirstGate.Outcome, gate.Pass)
	w.expect("counted=true&"+push.Gate.Reasons[0].Filter, "mid1")

	must(w.handOver("mid1", alert.Handover{DueAt: new(time.Now().Add(gate.Day))}))
	same(t, "the scan once there is more time", must(w.Scans.Get(ctx, operator, push.ID)).Gate.Outcome, gate.Pass)
	must(w.handOver("mid1", alert.Handover{DueAt: &time.Time{}}))
	made := must(w.decide(operator, "mid1", choice(finding.AcceptedRisk)))
	same(t, "the gate once it is accepted", branch(), gate.Pass)
	must(w.Alerts.Undo(ctx, operator, made.ID))
	same(t, "the gate once that is undone", branch(), gate.Fail)
	same(t, "what CI is told of the fix", w.scan("shop", "").FirstGate.Outcome, gate.Pass)
}

func TestAnAcceptanceIsLimitedAndRegistered(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	w.configure("shop", func(s *project.Settings) { s.Policy.MaxAcceptanceDays, s.AutoReapply = 30, true })
	first := w.scan("shop", "high1")
	until := func(days int) review.Choice {
		return review.Choice{State: finding.AcceptedRisk, Reason: "=Behind the gateway.", ExpiresAt: new(time.Now().AddDate(0, 0, days))}
	}
	_, err := w.decide(operator, "high1", until(31))
	refused(t, "too long an acceptance", err, fault.InvalidRequest)
	_, err = w.Review.Decide(ctx, operator, review.Expected{ID: finding.ID(first.ID, 0), Revision: 1}, choice(finding.GateExempt))
	refused(t, "an exemption without an end, in the scan", err, fault.InvalidRequest)
	must(w.decide(operator, "high1", until(10)))
	released := w.Wait(w.Submit("shop", apitype.Submission{Branch: "main", Release: "v1"}, apptest.SARIF(findings("high1")...)).ID)
	w.expect("expires_within=14", "high1")

	var register, packed bytes.Buffer
	apptest.Check(t, must(export.Alerts(ctx, w.Alerts, operator, filter("state=accepted_risk"), "csv")).Write(ctx, &register))
	apptest.Check(t, must(w.Dossiers.Open(ctx, operator, "shop", "v1")).Write(ctx, &packed))
	archive := must(zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len())))
	decisions := must(fs.Glob(archive, "*/decisions.csv"))
	const decision = `"'=Behind the gateway.","operator"`
	for what, holds := range map[string]bool{
		"the register has the decision": strings.Contains(register.String(), decision),
		"the evidence has the decision": len(decisions) == 1 && strings.Contains(string(must(fs.ReadFile(archive, decisions[0]))), decision),
		"the evidence has the policy":   strings.Contains(string(must(fs.ReadFile(archive, "verdict.json"))), `"max_acceptance_days": 30`),
		"the release passed":            released.FirstGate.Outcome == gate.Pass,
	} {
		same(t, "that "+what, holds, true)
	}
}

func TestTheClockAloneMakesAnAlertOverdue(t *testing.T) {
	w := newWorld(t)
	w.configure("shop", func(s *project.Settings) { s.Policy.FailOnOverdue = true })
	w.scan("shop", "mid1")
	must(w.handOver("mid1", alert.Handover{DueAt: new(time.Now().Add(time.Second))}))
	apptest.Eventually(t, "the overview counts it", func() bool { return must(w.Alerts.Overview(t.Context(), operator, "")).Overdue == 1 })
	same(t, "the gate", must(w.Standing.Gate(t.Context(), operator, "shop", standing.Subject{})).Outcome, gate.Fail)
}
