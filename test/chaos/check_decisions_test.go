package chaos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// checkDecisions finds each request in the history by its reason: a confirmed one wholly, a refused one not at
// all, any other either way. What is there must directly follow the revision that its reviewer saw.
func (w *world) checkDecisions(scans []*scan) {
	index, stored := byID(scans), map[string][]entry{}
	for _, s := range scans {
		revisions := map[int64]bool{1: s.Revision > 0}
		for _, e := range s.entries {
			if revisions[e.Revision] = true; e.Kind == "decision" || e.Kind == "deletion" && !s.inherits(e, scans) {
				stored[e.Reason] = append(stored[e.Reason], e)
			} else if e.Kind == "expiry" {
				w.count("expiries", 1)
			}
		}
		if s.Revision > 0 && int64(len(revisions)) != s.Revision {
			w.violate(decisionsKept, "scan %d is at revision %d after %d changes", s.ID, s.Revision, len(revisions)-1)
		}
	}
	for _, d := range w.decisions {
		w.checkDecision(d, index[d.scan], stored[d.reason])
		delete(stored, d.reason)
	}
	for _, r := range w.alertWork {
		delete(stored, r.reason)
	}
	for reason := range stored {
		w.violate(noOverwrite, "nobody asked for %q", reason)
	}
	for _, r := range w.reapplies {
		applied := 0
		for _, e := range index[r.scan].entries {
			if e.Revision == r.expected+1 && e.Kind == "reapplied" {
				applied += len(e.ordinals())
			}
		}
		if applied != r.applied {
			w.violate(decisionsKept, "the reapply %+v left %d copies", r, applied)
		}
	}
	w.checkFindingHistories(scans)
	w.checkEffects(decisionsKept, `SELECT reason FROM history.original_decisions WHERE scan_id = 0`, ruleCreation)
	w.checkEffects(decisionsKept, `SELECT reason FROM history.original_decisions WHERE undone_at IS NOT NULL`, undo, ruleRemoval)
}

// inherits tells a recheck's deletion of findings that a maintainer had deleted from an earlier scan of that SBOM's target.
func (s *scan) inherits(deletion entry, scans []*scan) bool {
	return s.Rechecks != 0 && deletion.Revision <= s.FirstRevision && !slices.ContainsFunc(deletion.ordinals(), func(ordinal uint32) bool {
		return !slices.ContainsFunc(scans, func(earlier *scan) bool {
			return earlier.ID < s.ID && earlier.Project == s.Project && earlier.Target == s.Target && slices.ContainsFunc(earlier.at(earlier.Revision), func(f finding) bool {
				return f.deletedAt != nil && f.Fingerprint == s.publication.Findings[ordinal].Fingerprint
			})
		})
	})
}

func sameTime(a, b *time.Time) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

func (w *world) checkDecision(d decision, s *scan, stored []entry) {
	if d.notFound && s.DeletedAt == nil {
		final := s.at(s.Revision)
		if !slices.ContainsFunc(d.targets, func(target expected) bool { return final[target.ID%ordinals].deletedAt != nil }) {
			w.violate(decisionsKept, "%+v was told that its findings do not exist", d)
		}
	}
	if len(stored) == 0 {
		if d.outcome == confirmed {
			w.violate(decisionsKept, "%+v is gone", d)
		}
		return
	}
	e := stored[0]
	before, stale := s.at(e.Revision-1), d.targets == nil && e.Revision != d.collection+1
	var meant []uint32
	for _, target := range d.targets {
		meant, stale = append(meant, uint32(target.ID%ordinals)), stale || before[target.ID%ordinals].revision != target.Revision
	}
	for _, f := range present(before) {
		if f.Severity == d.severity {
			meant = append(meant, uint32(f.id%ordinals))
		}
	}
	if stale || d.outcome == refused || len(stored) > 1 {
		w.violate(noOverwrite, "%+v was recorded as %+v", d, stored)
	}
	if slices.Sort(meant); e.State != d.state || !sameTime(e.ExpiresAt, d.expires) || e.Scan != d.scan || !slices.Equal(e.ordinals(), meant) {
		w.violate(decisionsKept, "%+v was recorded as %+v", d, e)
	}
}

// checkFindingHistories compares the rows that a finding's page is read from with its scan's entries. Copies and deletions have no such rows.
func (w *world) checkFindingHistories(scans []*scan) {
	type link struct {
		Finding, Decision int64
		Revision          int32
	}
	rows, err := query[link](w, `SELECT finding_id, decision_id, revision FROM finding_decisions`)
	w.must(err)
	stored := map[link]bool{}
	for _, row := range rows {
		stored[row] = true
	}
	for _, s := range scans {
		changes := map[uint32]int32{}
		for _, e := range s.entries {
			for _, ordinal := range e.ordinals() {
				changes[ordinal]++
				want := link{s.ID*ordinals + int64(ordinal), e.ID, 1 + changes[ordinal]}
				if e.Kind != "reapplied" && e.Kind != "deletion" && !stored[want] && s.DeletedAt == nil && w.exists(`SELECT FROM scans WHERE id = $1`, s.ID) {
					w.violate(decisionsKept, "a finding's history lacks %+v", want)
				}
			}
		}
	}
}

// checkEffects takes a query for the subjects that are affected. Every confirmed request's must be among them, and none that nobody asked for.
func (w *world) checkEffects(broken invariant, affected string, kinds ...action) {
	surely, maybe := w.subjects(kinds...)
	w.forbid(broken, fmt.Sprintf(`SELECT format('one of the confirmed %s had no effect: %%s', subject) FROM (SELECT unnest($1::text[]) EXCEPT %s) AS lost (subject)`, kinds, affected), surely)
	w.forbid(broken, fmt.Sprintf(`SELECT format('none of the %s was about %%s', subject) FROM (%s EXCEPT SELECT unnest($1::text[])) AS extra (subject)`, kinds, affected), maybe)
}

// checkAlertWork is checkDecisions for alerts. It goes by the versions of each alert before and after the request's transaction.
func (w *world) checkAlertWork() {
	type effect struct{ Name, Transaction string }
	effects, err := query[effect](w, `SELECT reason, transaction::text FROM history.decisions WHERE kind = 'decision'
		UNION SELECT detail, transaction::text FROM history.alert_events WHERE kind = 'ticket_set'`)
	w.must(err)
	transactions := map[string][]string{}
	for _, e := range effects {
		transactions[e.Name] = append(transactions[e.Name], e.Transaction)
	}
	type version struct {
		Transaction          string
		Revision             int32
		State, Owner, Ticket string
	}
	for _, r := range w.alertWork {
		found := transactions[cmp.Or(r.reason, r.ticket)]
		if len(found) > 1 || len(found) == 1 && r.outcome == refused || len(found) == 0 && r.outcome == confirmed {
			w.violate(decisionsKept, "%+v took effect %d times", r, len(found))
		}
		if len(found) == 0 {
			continue
		}
		for _, target := range r.targets {
			versions, err := query[version](w, `SELECT transaction::text, revision, state, coalesce(name, ''), ticket_url
				FROM history.alerts LEFT JOIN users ON users.id = owner_id WHERE alerts.id = $1 ORDER BY copied_at`, target.ID)
			w.must(err)
			isOwn := func(v version) bool { return v.Transaction == found[0] }
			first := slices.IndexFunc(versions, isOwn)
			if first < 1 || versions[first-1].Revision != target.Revision {
				w.violate(noOverwrite, "%+v met alert %d in its version %d of %+v", r, target.ID, first, versions[:max(first, 0)])
				continue
			}
			own := slices.DeleteFunc(versions, func(v version) bool { return !isOwn(v) })
			if after := own[len(own)-1]; r.ticket == "" && after.State != r.state || r.ticket != "" && (after.Ticket != r.ticket || after.Owner != r.owner) {
				w.violate(decisionsKept, "%+v left alert %d as %+v", r, target.ID, after)
			}
		}
	}
	w.forbid(decisionsKept, `SELECT format('alert %s changed hands by itself', id) FROM (
			SELECT id, transaction, (owner_id, ticket_url) <> (lag(owner_id) OVER versions, lag(ticket_url) OVER versions) AS changed
			FROM history.alerts WINDOW versions AS (PARTITION BY id ORDER BY copied_at)) AS alerts
		WHERE changed AND (id, transaction) NOT IN (SELECT alert_id, transaction FROM history.alert_events WHERE kind = 'ticket_set')`)
}

func (w *world) checkPolicies() {
	for _, s := range w.saves {
		policy, err := json.Marshal(s.policy)
		w.must(err)
		if !w.exists(`SELECT FROM history.policies WHERE project = $1 AND revision = $2 AND policy = $3`, s.project, s.expected+1, policy) {
			w.violate(decisionsKept, "the confirmed policy %+v did not become the next revision", s)
		}
	}
}
