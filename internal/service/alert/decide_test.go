package alert_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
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

// Two reviewers decide from lists that grow stale while the other one works.
func TestStaleListsReplaceNoDecision(t *testing.T) {
	w := newWorld(t)
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	w.scan("shop", "high1 high2 mid1 mid2")
	w.scan("bank", "high3 mid3 low1")
	queries := []string{"", "state=open", "state=ignore", "state=needs_review", "rule=rule-h", "project=bank"}
	var lists [2]struct {
		query string
		page  alert.Page
	}
	applied, refusals := 0, 0
	for step := range 150 {
		list := &lists[random.IntN(len(lists))]
		if len(list.page.Items) == 0 || random.IntN(3) == 0 {
			list.query = queries[random.IntN(len(queries))]
			list.page = w.page(operator, list.query)
			continue
		}
		before := w.page(operator, "").Items
		request := alert.Request{Choice: choice([]finding.State{finding.Open, finding.NeedsReview, finding.Ignore}[random.IntN(3)]), LeaveOutChanged: random.IntN(2) == 0}
		if row := list.page.Items[random.IntN(len(list.page.Items))]; random.IntN(2) == 0 {
			request.Alerts = []review.Expected{{ID: row.ID, Revision: row.Revision}}
		} else {
			request.Filter, request.Seen = filter(list.query), list.page.Seen
		}
		made, err := w.Alerts.DecideAll(ctx, operator, request)
		if applied += made.Applied; err != nil {
			refusals++
			refused(t, "a decision", err, fault.RevisionConflict)
		}
		for i, after := range w.page(operator, "").Items {
			wasShown := slices.ContainsFunc(list.page.Items, func(a apitype.Alert) bool { return a.ID == after.ID && a.Revision == before[i].Revision })
			if after.Revision != before[i].Revision && (!wasShown || err != nil) {
				t.Fatalf("step %d changed %s, which the list had not shown as it was", step, after.Message)
			}
		}
	}
	same(t, "that both outcomes were tried", applied > 0 && refusals > 0, true)
}

func TestAnAlertThatLeavesTheFilterWhileItIsReadIsNotListed(t *testing.T) {
	w := newWorld(t)
	w.scan("shop", "high1 high2 high3")
	stream := must(w.Alerts.Stream(t.Context(), operator, filter("state=open")))
	w.scan("shop", "high1 high2")
	must(w.decide(operator, "high1", choice(finding.Ignore)))
	var listed []apitype.Alert
	apptest.Check(t, stream(t.Context(), func(alerts []apitype.Alert) error {
		listed = append(listed, alerts...)
		return nil
	}))
	same(t, "what is listed", messages(listed), "high2")
}
