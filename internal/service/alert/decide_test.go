package alert_test

import (
	"errors"
	"fmt"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
)

func TestADecisionAcrossProjectsIsMadeAndUndoneWhole(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	w.scan("shop", "high1 high2")
	w.scan("bank", "high3")
	partly := auth.Member("ann", map[int64]auth.Role{w.shop: auth.Reviewer, w.bank: auth.Viewer})
	_, err := w.decide(partly, "high1 high3", choice(finding.Ignore))
	refused(t, "deciding as a viewer", err, fault.Forbidden)
	same(t, "what she may decide", w.page(partly, "").Decidable, 2)

	request := alert.Request{Choice: choice(finding.Ignore), Alerts: w.expected("high1 high3"), Key: "once"}
	made := must(w.Alerts.DecideAll(ctx, operator, request))
	same(t, "the answer to a repeat", must(w.Alerts.DecideAll(ctx, operator, request)).ID, made.ID)
	w.expect("state=ignore", "high1 high3")
	_, err = w.Alerts.Undo(ctx, partly, made.ID)
	refused(t, "undoing another's decision", err, fault.NotFound)
	for range 2 {
		must(w.Alerts.Undo(ctx, operator, made.ID))
		w.expect("state=open", "high1 high2 high3")
	}

	made = must(w.decide(operator, "high1 high3", choice(finding.Ignore)))
	must(w.decide(partly, "high1", choice(finding.NeedsReview)))
	_, err = w.Alerts.Undo(ctx, operator, made.ID)
	refused(t, "undoing what was decided again", err, fault.RevisionConflict)
	w.expect("state=ignore", "high3")
}

func TestADecisionOnAllThatMatchReplacesNothingUnseen(t *testing.T) {
	w := newWorld(t)
	ctx := t.Context()
	w.scan("shop", "high1 high2 high3")
	must(w.decide(operator, "high1", choice(finding.NeedsReview)))
	const unresolved = "state=open,needs_review"
	request := alert.Request{Choice: choice(finding.Ignore), Filter: filter(unresolved), Seen: alert.ParseSeen(w.page(operator, unresolved).Seen.String())}
	must(w.decide(operator, "high2", choice(finding.Open)))
	w.scan("bank", "high4")

	_, err := w.Alerts.DecideAll(ctx, operator, request)
	conflict, ok := errors.AsType[*alert.ConflictError](err)
	if !ok {
		t.Fatalf("the decision gives %v", err)
	}
	same(t, "those in the way", messages(must(w.Alerts.ByID(ctx, operator, conflict.IDs))), "high1 high2 high4")
	w.expect("state=ignore", "")
	request.LeaveOutChanged = true
	must(w.Alerts.DecideAll(ctx, operator, request))
	w.expect("state=ignore", "high3")

	const decided = "state=needs_review"
	must(w.Alerts.DecideAll(ctx, operator, alert.Request{Choice: choice(finding.Ignore), Filter: filter(decided), Seen: w.page(operator, decided).Seen}))
	w.expect("state=ignore", "high1 high3")
}

func TestAnAlertKeepsItsOwnerAndItsHistory(t *testing.T) {
	w := newWorld(t)
	ctx, ann := t.Context(), w.account("ann", "shop", auth.Viewer)
	w.account("bob", "bank", auth.Maintainer)
	w.scan("shop", "high1 high2")
	_, err := w.handOver("high1", alert.Handover{Owner: new("bob")})
	refused(t, "an owner from another project", err, fault.InvalidRequest)
	_, err = w.handOver("high1", alert.Handover{TicketURL: new("javascript:alert(1)")})
	refused(t, "a script as the ticket", err, fault.InvalidRequest)
	owned := must(w.handOver("high1", alert.Handover{Owner: new("Ann"), TicketURL: new("https://tickets.example/7")}))
	_, err = w.Alerts.HandOver(ctx, operator, owned.ID, owned.Revision-1, alert.Handover{Owner: new("")})
	refused(t, "an old revision", err, fault.RevisionConflict)
	for range 2 {
		apptest.Check(t, w.Alerts.Comment(ctx, operator, owned.ID, "<b>Soon.</b>"))
	}
	w.scan("shop", "high2")
	w.scan("shop", "high2 high1")
	same(t, "her alerts", messages(w.page(ann, "owner=mine").Items), "high1")
	var kinds []string
	for _, event := range must(w.Alerts.Get(ctx, ann, owned.ID)).History {
		kinds = append(kinds, event.Kind)
	}
	same(t, "the history", fmt.Sprint(kinds), "[opened assigned ticket_set commented resolved regressed]")

	w.expect("owner=former", "")
	apptest.Check(t, w.Auth.RemoveMember(ctx, operator, "shop", "ann"))
	w.expect("owner=former", "high1")
	same(t, "that the owner has left", w.named("high1").OwnerLeft, true)
}

func TestAnUnchangedRescanTouchesNoAlert(t *testing.T) {
	w := newWorld(t)
	w.scan("shop", "high1 mid1")
	before := must(w.Alerts.Revision(t.Context(), operator))
	w.scan("shop", "high1 mid1")
	same(t, "the revision of the alerts", must(w.Alerts.Revision(t.Context(), operator)), before)
}
