package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
)

type save struct {
	project  string
	expected int64
	policy   gate.Policy
}

func (w *world) savePolicy(random *rand.Rand) {
	name := w.anyProject(random).name
	var current struct{ Revision int64 }
	if w.get(random, "/projects/"+name, &current) != nil {
		return
	}
	policy := gate.DefaultPolicy()
	policy.Off, policy.FailOnSecrets, policy.OnlyNew = random.IntN(12) == 0, random.IntN(3) == 0, random.IntN(2) == 0
	policy.Most["critical"], policy.Most["high"] = random.IntN(9), random.IntN(12)
	if random.IntN(8) == 0 {
		policy.RequiredScanners = []string{pick(random, tool, "absent")}
	}
	err := w.client(random).Call(http.MethodPatch, "/projects/"+name, object{"expected_revision": current.Revision, "policy": policy}, nil)
	if w.understood(err) == confirmed {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.saves = append(w.saves, save{name, current.Revision, policy})
		w.counts["policies saved"]++
	}
}

// changeRules keeps a rule or two in each project.
func (w *world) changeRules(random *rand.Rand) {
	path := "/projects/" + w.anyProject(random).name + "/rules"
	var rules struct {
		Items []struct {
			ID     int64
			Reason string
		}
	}
	if w.get(random, path, &rules) != nil {
		return
	}
	if len(rules.Items) > random.IntN(2) {
		rule := pick(random, rules.Items...)
		w.asked(ruleRemoval, rule.Reason, w.understood(w.client(random).Call(http.MethodDelete, fmt.Sprint(path, "/", rule.ID), nil, nil)))
		return
	}
	c, sample := choose(random, states[1:len(states)-1]), flaw{number: random.IntN(20)}
	body := c.body(object{"scanner": tool, "rule": fmt.Sprint("c", sample.number%len(severities)), "path": pick(random, "", sample.path())})
	w.asked(ruleCreation, c.reason, w.outcomeOfChoice(c, w.client(random).Call(http.MethodPost, path, body, nil)))
}

// deleteFinding prefers one that no other scan has, whose text must then be gone.
func (w *world) deleteFinding(random *rand.Rand) {
	s, ok := w.recent(random, 20)
	if !ok {
		return
	}
	page, err := w.client(random).Findings(s.scan, "limit=40")
	if err != nil || len(page.Items) == 0 {
		return
	}
	doomed := pick(random, page.Items...)
	if at := slices.IndexFunc(page.Items, func(f apitype.Finding) bool { return f.Line > firstSingular }); at >= 0 {
		doomed = page.Items[at]
	}
	d := decision{choice: choice{reason: newReason(random)}, scan: s.scan, targets: []expected{{doomed.ID, doomed.Revision}}}
	err = w.client(random).Call(http.MethodDelete, fmt.Sprint("/findings/", doomed.ID), object{"expected_revision": doomed.Revision, "reason": d.reason}, nil)
	d.outcome, d.notFound = w.understood(err), hasStatus(err, http.StatusNotFound)
	remember(w, &w.decisions, d, "finding deletions", d.outcome)
}

// deleteScan mostly meets one that stands, so that an earlier one stands again.
func (w *world) deleteScan(random *rand.Rand) {
	s, ok := w.recent(random, pick(random, 8, 8, 100))
	path := fmt.Sprint("/scans/", s.scan)
	var current apitype.Scan
	if ok && w.get(random, path, &current) == nil {
		err := w.client(random).Call(http.MethodDelete, path, object{"expected_revision": current.FindingsRevision, "reason": "A mistake."}, nil)
		w.asked(scanDeletion, fmt.Sprint(s.scan), w.understood(err))
	}
}

// retireRelease retires a project's oldest watched release, if it has several or by chance.
func (w *world) retireRelease(random *rand.Rand) {
	name := w.anyProject(random).name
	var releases struct{ Items []apitype.Release }
	if w.get(random, "/projects/"+name+"/releases", &releases) != nil {
		return
	}
	live := slices.DeleteFunc(releases.Items, func(r apitype.Release) bool { return r.RetiredAt != nil })
	if len(live) > 1 || len(live) == 1 && random.IntN(4) == 0 {
		oldest := slices.MinFunc(live, func(a, b apitype.Release) int { return a.CreatedAt.Compare(b.CreatedAt) }).Name
		err := w.client(random).Call(http.MethodPost, "/projects/"+name+"/releases/retire", object{"release": oldest}, nil)
		w.asked(releaseRetirement, name+" "+oldest, w.understood(err))
	}
}
