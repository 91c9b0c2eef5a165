package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"vaglio/internal/model/apitype"
)

// states are in the order of the work that they leave.
var states = []string{"open", "needs_review", "gate_exempt", "accepted_risk", "ignore", "false_positive", "fixed"}

// choice is what someone decides. Its reason is its name in the database.
type choice struct {
	state, reason string
	expires       *time.Time
}

func newReason(random *rand.Rand) string { return fmt.Sprint("reason ", random.Uint64()) }

func choose(random *rand.Rand, among []string) choice {
	c := choice{state: pick(random, among...), reason: newReason(random)}
	if (c.state == "gate_exempt" || c.state == "accepted_risk") && random.IntN(4) > 0 {
		c.expires = new(time.Now().Add(time.Duration(300+random.IntN(4000)) * time.Millisecond).Truncate(time.Millisecond))
	}
	return c
}

// body adds the choice to a request's other fields.
func (c choice) body(fields object) object {
	if fields["state"], fields["reason"] = c.state, c.reason; c.expires != nil {
		fields["expires_at"] = c.expires
	}
	return fields
}

// outcomeOfChoice allows for an expiry that passed while the request was held up.
func (w *world) outcomeOfChoice(c choice, err error) outcome {
	if c.expires != nil && c.expires.Before(time.Now()) {
		return outcomeOf(err)
	}
	return w.understood(err)
}

// expected is a finding or an alert, at the revision that someone saw.
type expected struct {
	ID       int64 `json:"id"`
	Revision int32 `json:"expected_revision"`
}

// decision is one request of a reviewer. Without a state it deletes its finding.
type decision struct {
	choice
	scan int64
	// targets are the findings as the reviewer saw them. Without any, it is on all of that severity at that collection revision.
	targets    []expected
	severity   string
	collection int64
	outcome    outcome
	notFound   bool
}

// review reads a page and decides on it several times, so that the later decisions rest on what may be stale.
// It leaves every other scan undecided, for retention to take.
func (w *world) review(random *rand.Rand) {
	s, ok := w.recent(random, 10)
	if !ok || s.scan%2 == 0 {
		return
	}
	page, err := w.client(random).Findings(s.scan, pick(random, "limit=8", "limit=8", "limit=30"))
	if err != nil {
		return
	}
	for range min(len(page.Items), 1+random.IntN(3)) {
		d, path, body := inventDecision(random, s.scan, page)
		var answer struct {
			Revision int64 `json:"findings_revision"`
		}
		err := w.client(random).Call(http.MethodPost, path, body, &answer)
		d.outcome, d.notFound = w.outcomeOfChoice(d.choice, err), hasStatus(err, http.StatusNotFound)
		remember(w, &w.decisions, d, "decisions", d.outcome)
		if answer.Revision != 0 && random.IntN(2) == 0 {
			// By then a later scan may have a copy of it.
			pause(random, 2*time.Second)
			w.asked(undo, d.reason, w.undoInScan(random, s.scan, answer.Revision))
		}
		pause(random, 50*time.Millisecond)
	}
}

func inventDecision(random *rand.Rand, scan int64, page apitype.Page) (d decision, path string, body object) {
	d = decision{choice: choose(random, states), scan: scan}
	for _, i := range random.Perm(len(page.Items)) {
		d.targets = append(d.targets, expected{page.Items[i].ID, page.Items[i].Revision})
	}
	switch random.IntN(5) {
	case 0, 1:
		d.targets = d.targets[:1+random.IntN(min(len(d.targets), 8))]
		return d, fmt.Sprintf("/scans/%d/decisions", scan), d.body(object{"findings": d.targets})
	case 2:
		d.targets, d.severity, d.collection = nil, string(page.Items[0].Severity), page.Revision
		return d, fmt.Sprintf("/scans/%d/decisions/matching?severity=%s", scan, d.severity), d.body(object{"expected_revision": d.collection})
	}
	d.targets = d.targets[:1]
	return d, fmt.Sprintf("/findings/%d/decision", d.targets[0].ID), d.body(object{"expected_revision": d.targets[0].Revision})
}

func (w *world) undoInScan(random *rand.Rand, scan, revision int64) outcome {
	return w.understood(w.client(random).Call(http.MethodPost, fmt.Sprintf("/scans/%d/undo", scan), object{"revision": revision}, nil))
}

// reapply is a confirmed request that carried something over.
type reapply struct {
	scan, expected int64
	applied        int
}

// reapply previews and confirms, and now and then undoes that.
func (w *world) reapply(random *rand.Rand) {
	s, ok := w.recent(random, 10)
	path := fmt.Sprintf("/scans/%d/reapply", s.scan)
	var preview, answer struct {
		Revision int64 `json:"findings_revision"`
		Digest   string
		Applied  int
	}
	if !ok || w.get(random, path, &preview) != nil || preview.Revision == 0 {
		return
	}
	err := w.client(random).Call(http.MethodPost, path, object{"expected_revision": preview.Revision, "expected_digest": preview.Digest}, &answer)
	if w.understood(err) == confirmed && answer.Applied > 0 {
		remember(w, &w.reapplies, reapply{s.scan, preview.Revision, answer.Applied}, "reapplies", confirmed)
		if random.IntN(4) == 0 {
			w.undoInScan(random, s.scan, answer.Revision)
		}
	}
}

// alertRequest decides some alerts, or hands one over.
type alertRequest struct {
	choice
	owner, ticket string
	targets       []expected
	outcome       outcome
}

func (w *world) workOnAlerts(random *rand.Rand) {
	var page apitype.AlertPage
	if w.get(random, "/alerts?limit=40&project="+w.anyProject(random).name, &page) != nil {
		return
	}
	for range min(len(page.Items), 1+random.IntN(2)) {
		r := alertRequest{choice: choose(random, states)}
		for _, i := range random.Perm(len(page.Items))[:1+random.IntN(min(len(page.Items), 3))] {
			r.targets = append(r.targets, expected{page.Items[i].ID, page.Items[i].Revision})
		}
		first, client, what := r.targets[0], w.client(random), "alert decisions"
		var several struct{ ID int64 }
		var err error
		switch {
		case random.IntN(3) == 0:
			what, r = "handovers", alertRequest{owner: pick(random, "first-owner", "second-owner"), ticket: fmt.Sprint("https://tickets.example/", random.Uint64()), targets: r.targets[:1]}
			err = client.Call(http.MethodPatch, fmt.Sprint("/alerts/", first.ID), object{"expected_revision": first.Revision, "owner": r.owner, "ticket_url": r.ticket}, nil)
		case len(r.targets) == 1:
			err = client.Call(http.MethodPost, fmt.Sprintf("/alerts/%d/decision", first.ID), r.body(object{"expected_revision": first.Revision}), nil)
		default:
			err = client.Call(http.MethodPost, "/alerts/decisions", r.body(object{"alerts": r.targets}), &several)
		}
		r.outcome = w.outcomeOfChoice(r.choice, err)
		remember(w, &w.alertWork, r, what, r.outcome)
		if several.ID != 0 && random.IntN(2) == 0 {
			pause(random, time.Second)
			w.asked(undo, r.reason, w.understood(w.client(random).Call(http.MethodPost, fmt.Sprintf("/alerts/decisions/%d/undo", several.ID), nil, nil)))
		}
	}
}
