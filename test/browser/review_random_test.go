package browser

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/views"
)

// sighting is one decision on one finding.
type sighting struct{ findingID, decisionID int64 }

// randomReviewer remembers which decisions its page has shown.
type randomReviewer struct {
	*Tab
	name  string
	shown map[sighting]bool
}

// look notes the decisions whose reason is on the page, or whose state is on the finding's own row.
func (r randomReviewer) look(findings []apitype.Finding) {
	text := Eval[string](r.Tab, `document.body.innerText`)
	rows := Eval[map[string]string](r.Tab, `Object.fromEntries([...document.querySelectorAll("#rows li")].map((row) => [row.querySelector("b").textContent, row.innerText]))`)
	for _, f := range findings {
		if d := f.Decision; d != nil && (strings.Contains(text, d.Reason) || strings.Contains(rows[f.Message], views.Words(d.State))) {
			r.shown[sighting{f.ID, d.ID}] = true
		}
	}
}

func TestRandomKeysReplaceNoDecisionUnseen(t *testing.T) {
	site := startWithShop(t)
	tabs := map[string]*Tab{"admin": site.Admin, "reviewer": site.Invite("", "shop", "reviewer")}
	// A question mark stands for a new reason. "Needs review" keeps a finding in the list, where the other reviewer meets it.
	moves := []string{"j", "k", "x", "g", "u", "j.", "j.", "k.", ".", "2?\r", "2?\r", "t2?\r", "r2?\r", "j2?\r", "t5?\r"}
	for seed, inInbox := range []bool{false, true} {
		scanned := site.scanNamed(strings.ReplaceAll("a1_ a2_ a3_ b1_ b2_ b3_ c1_ c2_ d1_ d2_ e1_ e2_", "_", fmt.Sprint(seed)))
		page := views.ScanURL(scanned.ID)
		if inInbox {
			page = views.InboxPath
		}
		reviewers := []randomReviewer{{tabs["admin"], "admin", map[sighting]bool{}}, {tabs["reviewer"], "reviewer", map[sighting]bool{}}}
		reviewers[0].Go(page + "?group=rule")
		reviewers[1].Go(page)
		random, refusals, decided := rand.New(rand.NewPCG(20, uint64(seed))), 0, 0
		before := site.findingsOf(scanned, "")
		for step := range 40 {
			who := reviewers[random.IntN(2)]
			// No letter of the reason is a key.
			keys := strings.Replace(moves[random.IntN(len(moves))], "?", fmt.Sprintf("Z%c%c", 'A'+step/20, 'A'+step%20), 1)
			who.look(before)
			if who.keys("\x1b"); len(keys) > 1 && strings.ContainsRune("jk", rune(keys[0])) {
				who.burst(keys)
			} else {
				who.keys(keys)
			}
			refusals += who.Count("#refusal")
			after := site.findingsOf(scanned, "")
			for i, f := range before {
				if after[i].Revision == f.Revision {
					continue
				}
				decided++
				if d := f.Decision; d != nil && d.By != who.name && d.State != "open" && !who.shown[sighting{f.ID, d.ID}] {
					t.Errorf("%s, step %d: %s typed %q and replaced %s's unseen decision on %s", page, step, who.name, keys, d.By, f.Message)
				}
			}
			before = after
		}
		if refusals == 0 || decided == 0 {
			t.Errorf("%s: with %d refusals and %d decisions, the reviewers never met", page, refusals, decided)
		}
	}
}
