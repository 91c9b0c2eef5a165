package review_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/evidence"
	"vaglio/internal/testkit/apptest"
)

var ignore = review.Choice{State: finding.Ignore, Reason: "Noise."}

func TestAnyStateFollowsAnyOtherAndTheGateFollows(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	if f := w.list(s, "")[0]; f.State != finding.Open || f.Revision != 1 || s.FindingsRevision != 1 {
		t.Fatalf("published as %+v", f)
	}
	meaning := map[finding.State]struct{ suppressed, counts bool }{
		"open": {false, true}, "needs_review": {false, true}, "gate_exempt": {}, "accepted_risk": {},
		"ignore": {true, false}, "false_positive": {true, false}, "fixed": {true, false},
	}
	var history []finding.State
	for _, from := range finding.States {
		for _, to := range finding.States {
			w.decide(s, 0, from)
			f, current := w.decide(s, 0, to), w.now(s)
			history = append(history, from, to)
			if f.State != to || f.Suppressed != meaning[to].suppressed || int(f.Revision) != len(history)+1 || current.FindingsRevision != int64(f.Revision) ||
				(current.Summary.Counted == 1) != meaning[to].counts || (current.Gate.Outcome == gate.Fail) != meaning[to].counts {
				t.Fatalf("from %s to %s: %+v in %+v", from, to, f, current)
			}
		}
	}
	detail, err := w.Review.Get(t.Context(), w.submitter, finding.ID(s.ID, 0))
	apptest.Check(t, err)
	slices.Reverse(history)
	if !slices.EqualFunc(detail.History, history, func(d apitype.Decision, state finding.State) bool {
		return d.State == state && d.By == "reviewer" && strings.Contains(d.Reason, string(state)) && time.Since(d.At) < time.Hour
	}) {
		t.Errorf("history %+v", detail.History)
	}
	for _, statement := range []string{"UPDATE decisions SET reason = 'x'", "UPDATE finding_decisions SET decision_id = 1", "UPDATE findings SET line = 2"} {
		if _, err := w.Pool.Exec(t.Context(), statement); err == nil {
			t.Errorf("the database allowed %s", statement)
		}
	}
}

func TestBadDecisionsChangeNothing(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	target := expected(w.list(s, "")[0])
	try := func(actor auth.Actor, target review.Expected, choice review.Choice, code fault.Code) {
		t.Helper()
		_, err := w.Review.Decide(t.Context(), actor, target, choice)
		w.refused(err, code)
	}
	for _, state := range finding.States[2:] {
		for _, blank := range []string{"", " \r\n\t", "\u200b\u00a0", "\x00"} {
			try(w.reviewer, target, review.Choice{State: state, Reason: blank}, fault.ReasonRequired)
		}
	}
	try(w.reviewer, target, review.Choice{State: finding.Ignore, Reason: strings.Repeat("é", 4001)}, fault.ReasonTooLong)
	try(w.reviewer, target, review.Choice{State: "closed", Reason: "x"}, fault.InvalidRequest)
	try(w.reviewer, target, review.Choice{State: finding.Ignore, Reason: "x", ExpiresAt: new(time.Now().Add(time.Hour))}, fault.InvalidRequest)
	try(w.reviewer, target, review.Choice{State: finding.AcceptedRisk, Reason: "x", ExpiresAt: new(time.Now())}, fault.InvalidRequest)
	try(w.reviewer, review.Expected{ID: target.ID, Revision: 2}, ignore, fault.RevisionConflict)
	try(w.reviewer, review.Expected{ID: target.ID + 1, Revision: 1}, ignore, fault.NotFound)
	try(w.submitter, target, ignore, fault.Forbidden)
	try(auth.Member("stranger", nil), target, ignore, fault.NotFound)
	if w.now(s).FindingsRevision != 1 || w.Count("SELECT count(*) FROM decisions") != 0 {
		t.Error("something was recorded")
	}
	w.choose(s, 0, review.Choice{State: finding.NeedsReview})
	w.choose(s, 0, review.Choice{State: finding.Ignore, Reason: strings.Repeat("é", 4000)})
}

func TestOfRacingDecisionsExactlyOneLands(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a")
	target := expected(w.list(s, "")[0])
	var landed atomic.Int32
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			// A service each, as in separate web processes.
			if _, err := review.New(w.Pool, evidence.NewCache(), 100).Decide(t.Context(), w.reviewer, target, ignore); err == nil {
				landed.Add(1)
			} else if !fault.Is(err, fault.RevisionConflict) || fault.From(err).Revision != 2 {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	if landed.Load() != 1 || w.Count("SELECT count(*) FROM finding_decisions") != 1 {
		t.Errorf("%d landed", landed.Load())
	}
	w.expect(s, "state=ignore", "a")
}

func TestBulkDecisionsAreAllOrNothing(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a b c dd")
	seen := w.list(s, "")
	w.decide(s, 1, finding.NeedsReview)

	_, err := w.Review.DecideEach(t.Context(), w.reviewer, s.ID, []review.Expected{expected(seen[0]), expected(seen[1])}, ignore)
	w.refused(err, fault.RevisionConflict)
	_, err = w.Review.DecideEach(t.Context(), w.reviewer, s.ID, []review.Expected{expected(seen[0]), expected(w.list(w.scan("main", "a"), "")[0])}, ignore)
	w.refused(err, fault.NotFound)
	_, err = w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, w.filter("state=open"), 1, ignore)
	if w.refused(err, fault.CollectionChanged); fault.From(err).Revision != 2 {
		t.Errorf("the refusal names revision %d", fault.From(err).Revision)
	}
	w.expect(s, "state=ignore", "")

	applied, err := w.Review.DecideMatching(t.Context(), w.reviewer, s.ID, w.filter("state=open"), 2, ignore)
	if err != nil || applied != (review.Applied{Applied: 3, Revision: 3}) {
		t.Errorf("got %+v, %v", applied, err)
	}
	w.expect(s, "state=ignore", "a c dd")
	w.expectGate(s, gate.Fail)
	current := w.list(s, "")
	_, err = w.Review.DecideEach(t.Context(), w.reviewer, s.ID, []review.Expected{expected(current[0]), expected(current[1])}, ignore)
	apptest.Check(t, err)
	w.expectGate(s, gate.Pass)
	if f := w.list(s, "")[0]; f.Revision != 3 {
		t.Errorf("revision %d after two decisions", f.Revision)
	}
}

// exemptBriefly accepts the nth finding's risk and returns once that has run out.
func (w world) exemptBriefly(s apitype.Scan, n int) {
	w.t.Helper()
	for lasts := 100 * time.Millisecond; ; lasts *= 2 {
		until := time.Now().Add(lasts)
		_, err := w.Review.Decide(w.t.Context(), w.reviewer, expected(w.list(s, "")[n]), review.Choice{State: finding.AcceptedRisk, Reason: "For now.", ExpiresAt: &until})
		if !fault.Is(err, fault.InvalidRequest) { // On a busy machine the moment may have passed already.
			apptest.Check(w.t, err)
			time.Sleep(time.Until(until))
			return
		}
	}
}

func TestADecisionEndsAtItsExpiryForWhoeverLooksFirst(t *testing.T) {
	w := newWorld(t)
	s := w.scan("main", "a b")
	w.choose(s, 1, review.Choice{State: finding.GateExempt, Reason: "Later.", ExpiresAt: new(time.Now().Add(time.Hour))})
	w.exemptBriefly(s, 0)
	w.expectGate(s, gate.Fail)
	w.exemptBriefly(s, 0)
	w.expect(s, "state=needs_review", "a")
	w.exemptBriefly(s, 0)
	apptest.Check(t, w.Review.ExpireAll(t.Context()))
	if w.Count("SELECT count(*) FROM scans WHERE gate ->> 'outcome' = 'fail' AND next_expiry > now() + interval '30 minutes'") != 1 {
		t.Error("the stored verdict did not follow")
	}
	if f := w.list(s, "")[0]; f.Decision.Kind != "expiry" || f.Revision != 7 {
		t.Errorf("got %+v after three expiries", f)
	}
}

func TestDeletion(t *testing.T) {
	w := newWorld(t)
	ctx, s := t.Context(), w.scan("main", "a b")
	w.decide(s, 1, finding.Ignore)
	target := expected(w.list(s, "")[0])
	w.refused(w.Review.Delete(ctx, w.reviewer, target, "Why."), fault.Forbidden)
	w.refused(w.Review.Delete(ctx, w.maintainer, target, " "), fault.ReasonRequired)
	w.refused(w.Review.Delete(ctx, w.maintainer, review.Expected{ID: target.ID, Revision: 2}, "Why."), fault.RevisionConflict)
	w.refused(w.Scans.Delete(ctx, w.reviewer, s.ID, 2, "Why."), fault.Forbidden)
	w.refused(w.Scans.Delete(ctx, w.maintainer, s.ID, 2, ""), fault.ReasonRequired)
	w.refused(w.Scans.Delete(ctx, w.maintainer, s.ID, 1, "Why."), fault.CollectionChanged)
	w.refused(w.Projects.Delete(ctx, w.reviewer, "shop", 1, "Why."), fault.Forbidden)
	w.refused(w.Projects.Delete(ctx, w.maintainer, "shop", 1, ""), fault.ReasonRequired)
	w.refused(w.Projects.Delete(ctx, w.maintainer, "shop", 2, "Why."), fault.RevisionConflict)

	w.Exec(`INSERT INTO jobs (kind, project_id, subject, client, submitted_by, command_digest, payload, turn, max_attempts)
		VALUES ('other', $1, $2, '', '', '', '{}', 0, 1)`, s.ProjectID, s.ID)
	w.refused(w.Review.Delete(ctx, w.maintainer, target, "Why."), fault.JobActive)
	w.refused(w.Scans.Delete(ctx, w.maintainer, s.ID, 2, "Why."), fault.JobActive)
	w.refused(w.Projects.Delete(ctx, w.maintainer, "shop", 1, "Why."), fault.JobActive)
	w.Exec("DELETE FROM jobs WHERE kind = 'other'")

	apptest.Check(t, w.Review.Delete(ctx, w.maintainer, target, "A mistake."))
	if current := w.now(s); current.Summary.Total != 1 || current.FindingsRevision != 3 || current.Gate.Outcome != gate.Pass || w.Count("SELECT count(*) FROM findings") != 1 {
		t.Errorf("after the deletion: %+v", current)
	}
	_, err := w.Review.Get(ctx, w.maintainer, target.ID)
	w.refused(err, fault.NotFound)

	apptest.Check(t, w.Scans.Delete(ctx, w.maintainer, s.ID, 3, "A mistake."))
	w.decide(w.scan("main", "c"), 0, finding.Ignore)
	w.Wait(w.Submit("shop", apitype.Submission{}, []byte(`{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [{"type": "library", "name": "x"}]}`)).ID)
	apptest.Check(t, w.Projects.Delete(ctx, w.maintainer, "shop", 1, "A mistake."))
	for _, table := range strings.Fields("projects scans jobs findings rules facets components artifacts blobs decisions finding_decisions " +
		"original_decisions decided_identities scan_identities released_rows parts part_scans alerts alert_events first_verdicts gate_counts") {
		if n := w.Count("SELECT count(*) FROM " + table); n != 0 {
			t.Errorf("%d rows are left in %s", n, table)
		}
	}
	if n := w.Count("SELECT count(DISTINCT action) FROM audit_events WHERE action LIKE '%.delete' AND actor = 'maintainer' AND detail LIKE '%A mistake.'"); n != 3 {
		t.Errorf("%d kinds of deletion were audited", n)
	}
}
