package chaos

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
)

// auditScans compares the scans' stored summaries and gates with a recount.
func (w *world) auditScans(scans []*scan) {
	for _, s := range scans {
		if fresh := s.summaryAt(s.Revision); !fresh.equals(s.Summary) {
			w.violate(summariesTrue, "scan %d says %+v, and has %+v", s.ID, s.Summary, fresh)
		}
		if s.Superseded || s.DeletedAt != nil || s.Policy == nil {
			continue
		}
		if outcome := s.outcomeAt(s.Revision, *s.Policy); outcome != s.Outcome {
			w.violate(gatesTrue, "the gate of scan %d is %s, and should be %s under %+v", s.ID, s.Outcome, outcome, *s.Policy)
		}
		w.count("gates of scans audited: "+s.Outcome, 1)
	}
}

// auditList compares what a reader gets of a scan with its evidence at that revision.
func (w *world) auditList(random *rand.Rand, id int64) error {
	page, err := w.client(random).Findings(id, "limit=1000")
	if err != nil {
		return err
	}
	scans, err := w.readScans("WHERE scans.id = $1", id)
	if err == nil {
		err = w.readEvidence(scans)
	}
	if err != nil {
		return err
	}
	var want []finding
	if page.Revision > 0 {
		want = present(scans[0].at(page.Revision))
	}
	if page.Total != len(want) || len(page.Items) != min(len(want), 1000) {
		w.violate(wholeOrAbsent, "a reader saw %d (%d in all) of the %d findings of scan %d", len(page.Items), page.Total, len(want), id)
		return nil
	}
	for i, got := range page.Items {
		f := want[i]
		if got.ID != f.id || got.Fingerprint != strings.ReplaceAll(f.Fingerprint, "-", "") || got.Message != f.Message ||
			string(got.State) != f.state || got.Revision != f.revision || got.New != f.isNew {
			w.violate(summariesTrue, "at revision %d a reader saw %+v for %+v", page.Revision, got, f)
		}
	}
	return nil
}

// auditLatest runs among the clients, because the next policy would hide a verdict that a race had left behind.
func (w *world) auditLatest(random *rand.Rand) {
	scans, err := w.readScans("WHERE scans.id IN (SELECT id FROM scans ORDER BY id DESC LIMIT 8)")
	if err != nil || len(scans) == 0 || w.readEvidence(scans) != nil {
		return
	}
	if w.auditScans(scans); w.auditList(random, pick(random, scans...).ID) == nil {
		w.count("audits of scans during the run", 1)
	}
}

// checkVerdicts audits every scan, and holds each first verdict against the evidence and the policy of its moment.
func (w *world) checkVerdicts(scans []*scan) {
	w.auditScans(scans)
	type verdict struct {
		Scan    int64
		Outcome string
		Policy  policy
	}
	rows, err := query[verdict](w, `SELECT scan_id, verdict->>'outcome', policy FROM history.first_verdicts`)
	w.must(err)
	first := map[int64]verdict{}
	for _, row := range rows {
		first[row.Scan] = row
	}
	random := rand.New(rand.NewPCG(0, 0))
	for _, s := range scans {
		v, reached := first[s.ID]
		if outcome := s.outcomeAt(s.FirstRevision, v.Policy); s.EndedAt != nil && (reached || s.Rechecks == 0) && v.Outcome != outcome {
			w.violate(gatesTrue, "the first verdict of scan %d should be %s: %+v", s.ID, outcome, v)
		}
		w.count("first verdicts recounted: "+v.Outcome, 1)
		if s.DeletedAt != nil {
			continue
		}
		// A worker's retention may still be under way.
		if err := w.auditList(random, s.ID); err != nil && !(hasStatus(err, http.StatusNotFound) && !w.exists(`SELECT FROM scans WHERE id = $1`, s.ID)) {
			w.violate(wholeOrAbsent, "scan %d cannot be read: %v", s.ID, err)
		}
	}
}

func describeScans(scans []*scan) string {
	var described []string
	for _, s := range slices.Compact(scans) {
		described = append(described, fmt.Sprintf("%d (%s, %s, revision %d)", s.ID, s.Target, s.Status, s.Revision))
	}
	return strings.Join(described, ", ")
}
