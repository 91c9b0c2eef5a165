package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"vaglio/internal/service/review"
)

var states = []string{"open", "needs_review", "gate_exempt", "accepted_risk", "ignore", "false_positive", "fixed"}

// decision is one request of a reviewer. Its reason is its name in the database.
type decision struct {
	reason, state string
	scan          int64
	// targets are the findings as the reviewer saw them. Without any, it is on all of that severity at that collection revision.
	targets    []review.Expected
	severity   string
	collection int64
	outcome    outcome
}

// review reads a page and decides on it several times, so that the later decisions rest on what may be stale.
func (w *world) review(random *rand.Rand) {
	s, ok := w.recent(random, 6)
	if !ok {
		return
	}
	page, err := w.client(random).Findings(s.scan, "limit=8")
	if err != nil {
		return
	}
	if len(page.Items) != 0 && len(page.Items) != min(8, s.findings) {
		w.violate(wholeOrAbsent, "a reader saw %d of the %d findings of scan %d", len(page.Items), s.findings, s.scan)
	}
	for range min(len(page.Items), 1+random.IntN(3)) {
		d := decision{reason: fmt.Sprint("reason ", random.Uint64()), state: states[random.IntN(len(states))], scan: s.scan}
		body := map[string]any{"state": d.state, "reason": d.reason}
		path := fmt.Sprintf("/scans/%d/decisions", s.scan)
		for _, i := range random.Perm(len(page.Items)) {
			d.targets = append(d.targets, review.Expected{ID: page.Items[i].ID, Revision: page.Items[i].Revision})
		}
		switch random.IntN(5) {
		case 0:
			d.targets = d.targets[:1+random.IntN(len(d.targets))]
			body["findings"] = d.targets
		case 1:
			d.targets, d.severity, d.collection = nil, string(page.Items[0].Severity), page.Revision
			path, body["expected_revision"] = path+"/matching?severity="+d.severity, d.collection
		default:
			d.targets = d.targets[:1]
			path, body["expected_revision"] = fmt.Sprintf("/findings/%d/decision", d.targets[0].ID), d.targets[0].Revision
		}
		d.outcome = w.understood(w.client(random).Call(http.MethodPost, path, body, nil))
		w.mutex.Lock()
		w.decisions = append(w.decisions, d)
		w.mutex.Unlock()
		pause(random, 50*time.Millisecond)
	}
}
