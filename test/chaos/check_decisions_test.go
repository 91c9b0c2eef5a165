package chaos

import (
	"encoding/json"
	"slices"
)

// checkDecisions finds each request in the history by its reason: a confirmed one wholly, a refused one not at
// all, any other either way. What is there must directly follow the revision that its reviewer saw.
func (w *world) checkDecisions() {
	type row struct {
		Reason, State    string
		Scan, Collection int64
		Findings         []int64
		Revisions        []int32
	}
	rows, err := query[row](w, `SELECT reason, state, scan_id, scan_revision, coalesce(linked.findings, '{}'), coalesce(linked.revisions, '{}')
		FROM decisions LEFT JOIN (
			SELECT decision_id AS id, array_agg(finding_id ORDER BY finding_id) AS findings, array_agg(revision ORDER BY finding_id) AS revisions
			FROM finding_decisions GROUP BY decision_id) AS linked USING (id)`)
	w.must(err)
	stored := map[string]row{}
	for _, r := range rows {
		if _, twice := stored[r.Reason]; twice {
			w.violate(noOverwrite, "%q was recorded twice", r.Reason)
		}
		stored[r.Reason] = r
	}
	for _, d := range w.decisions {
		w.count([]string{unknown: "decisions of unknown outcome", confirmed: "decisions confirmed", refused: "decisions refused as stale"}[d.outcome], 1)
		r, there := stored[d.reason]
		delete(stored, d.reason)
		if !there {
			if d.outcome == confirmed {
				w.violate(decisionsKept, "%+v is gone", d)
			}
			continue
		}
		var meant []int64
		stale := d.targets == nil && r.Collection != d.collection+1
		for _, target := range d.targets {
			meant = append(meant, target.ID)
			at := slices.Index(r.Findings, target.ID)
			stale = stale || at >= 0 && r.Revisions[at] != target.Revision+1
		}
		if d.targets == nil {
			matching, err := query[struct{ IDs []int64 }](w, `SELECT array_agg(id) FROM history.findings_of($1) WHERE severity = $2`, d.scan, d.severity)
			w.must(err)
			meant = matching[0].IDs
		}
		if stale || d.outcome == refused {
			w.violate(noOverwrite, "%+v was recorded as %+v", d, r)
		}
		if slices.Sort(meant); r.State != d.state || r.Scan != d.scan || !slices.Equal(r.Findings, meant) {
			w.violate(decisionsKept, "%+v was recorded as %+v", d, r)
		}
	}
	for reason := range stored {
		w.violate(noOverwrite, "nobody asked for %q", reason)
	}
	w.forbid(decisionsKept, `SELECT format('scan %s is at revision %s after %s decisions', scans.id, findings_revision, count(decisions.id))
		FROM scans LEFT JOIN decisions ON scan_id = scans.id WHERE published_at IS NOT NULL
		GROUP BY scans.id HAVING findings_revision <> 1 + count(decisions.id)`)
}

func (w *world) checkPolicies() {
	for _, s := range w.saves {
		policy, err := json.Marshal(s.policy)
		w.must(err)
		if !w.exists(`SELECT FROM history.policies WHERE project = $1 AND revision = $2 AND policy = $3`, s.project, s.expected+1, policy) {
			w.violate(decisionsKept, "the confirmed policy %+v did not become the next revision", s)
		}
	}
	w.count("policies saved", len(w.saves))
}
