package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"vaglio/test/harness"
)

// spared picks, from a table with a project_id, the rows of the projects that nobody tried to delete. Those that somebody did are $1.
const spared = `project_id IN (SELECT id FROM history.projects WHERE name <> ALL ($1))`

// checkNothingLost makes sure that whatever is gone was meant to go.
func (w *world) checkNothingLost(scans []*scan) {
	w.checkEffects(nothingLost, `SELECT name FROM history.projects WHERE (id, name) NOT IN (SELECT id, name FROM projects)`, projectDeletion)
	retired, mayBeRetired := w.subjects(releaseRetirement)
	w.forbid(nothingLost, `SELECT format('release %s was retired at %L', title, retired_at)
		FROM releases JOIN projects ON projects.id = project_id, concat(projects.name, ' ', releases.name) AS title
		WHERE CASE WHEN retired_at IS NULL THEN title = ANY ($1) ELSE title <> ALL ($2) END`, retired, mayBeRetired)

	for _, kept := range []struct{ table, columns, which string }{
		{"original_decisions", "id, scan_id, branch, state, reason, expires_at, actor", spared},
		{"first_verdicts", "scan_id, verdict, policy", spared},
		{"alerts", "id, first_seen_at", spared},
		{"alert_events", "alert_id, id, kind, detail", "alert_id IN (SELECT id FROM history.alerts WHERE " + spared + ")"},
		{"decisions", "id, scan_id, state, reason", "scan_id IN (SELECT id FROM scans WHERE " + spared + ")"},
	} {
		w.forbid(nothingLost, fmt.Sprintf(`SELECT format('%[1]s has lost %%s', lost) FROM (
			SELECT %[2]s FROM history.%[1]s WHERE %[3]s EXCEPT SELECT %[2]s FROM public.%[1]s) AS lost`, kept.table, kept.columns, kept.which), w.doomed)
	}
	w.forbid(nothingLost, `SELECT format('decision %s no longer holds for any finding', id) FROM original_decisions
		WHERE scan_id <> 0 AND undone_at IS NULL AND `+spared+` AND id NOT IN (SELECT decision_id FROM decided_identities)`, w.doomed)

	byProject := map[string][]*scan{}
	for _, s := range scans {
		if !slices.Contains(w.doomed, s.Project) {
			byProject[s.Project] = append(byProject[s.Project], s)
		}
	}
	for _, own := range byProject {
		w.checkDeletedScans(own)
		w.checkRowsOutlastTheirUsers(own)
	}
}

// checkDeletedScans takes one project's scans.
func (w *world) checkDeletedScans(scans []*scan) {
	deleted, mayBeDeleted := w.subjects(scanDeletion)
	for _, s := range scans {
		among := func(ids []string) bool {
			return slices.Contains(ids, fmt.Sprint(s.ID)) || slices.Contains(ids, fmt.Sprint(s.Rechecks))
		}
		if s.RetiredAt != nil && !isDead(*s.RetiredAt, s.Branch, scans) {
			w.violate(nothingLost, "retention retired the live branch of scan %d", s.ID)
		} else if s.RetiredAt != nil {
			w.count("scans of dead branches", 1)
		}
		switch {
		case s.DeletedAt == nil && among(deleted):
			w.violate(textGone, "scan %d is still there", s.ID)
		case s.DeletedAt == nil:
		case strings.HasPrefix(s.DeletedBy, "worker-"):
			if w.count("scans deleted by retention", 1); whyKept(s, scans) != "" {
				w.violate(nothingLost, "retention deleted scan %d, which %s", s.ID, whyKept(s, scans))
			}
		case !among(mayBeDeleted):
			w.violate(nothingLost, "nobody asked to delete scan %d", s.ID)
		}
	}
}

func (s *scan) wasYoungAt(moment time.Time) bool { return s.AgedAt == nil || s.AgedAt.After(moment) }

func isDead(moment time.Time, branch string, scans []*scan) bool {
	parts := standingAt(moment, ref{branch: branch}, scans).parts
	return branch != defaultBranch && !slices.ContainsFunc(parts, func(p *part) bool { return p.scans[0].wasYoungAt(moment) })
}

// whyKept returns the reason why retention should have spared the scan, if there is one.
func whyKept(s *scan, scans []*scan) string {
	moment := *s.DeletedAt
	switch {
	case s.wasYoungAt(moment):
		return "was too young"
	case s.Release != "":
		return "belongs to a release"
	case slices.ContainsFunc(s.entries, func(e entry) bool { return e.Kind == "decision" }):
		return "a person had decided on"
	}
	for _, p := range standingAt(moment, ref{branch: s.Branch}, scans).parts {
		if s == p.scans[0] || s == p.whole || slices.ContainsFunc(p.findings(moment), func(f finding) bool { return f.id/ordinals == s.ID }) {
			return "stood for its branch"
		}
	}
	return ""
}

// checkRowsOutlastTheirUsers looks for a shared row that went while some scan still had its finding.
func (w *world) checkRowsOutlastTheirUsers(scans []*scan) {
	rows, err := query[struct {
		ID int64
		At time.Time
	}](w, `SELECT id, removed_at FROM history.removed_rows WHERE id / 10000000 = ANY ($1)`, slices.Collect(maps.Keys(byID(scans))))
	w.must(err)
	removed := map[int64]time.Time{}
	for _, row := range rows {
		removed[row.ID] = row.At
	}
	for _, s := range scans {
		for _, f := range s.at(s.Revision) {
			at, gone := removed[f.Row]
			released := func(when *time.Time) bool { return when != nil && when.Before(at) }
			if gone && !released(f.deletedAt) && !released(s.DeletedAt) && !w.exists(`SELECT FROM history.deleted_scans WHERE id = $1 AND copied_at < $2`, s.ID, at) {
				w.violate(nothingLost, "row %d was deleted while finding %d used it", f.Row, f.id)
			}
		}
	}
}

// checkWhatWasDeletedIsGone looks for rows that nothing owns, and searches every table for the words of deleted findings.
func (w *world) checkWhatWasDeletedIsGone() {
	var scans []*scan
	var unused []struct{ ID int64 }
	if !harness.Eventually(func() bool {
		scans = w.everyScan()
		var err error
		unused, err = query[struct{ ID int64 }](w, `SELECT id FROM findings EXCEPT SELECT unnest($1::bigint[])`, rowsInUse(scans))
		return err == nil && len(unused) == 0
	}) {
		w.violate(textGone, "no finding uses %d rows, such as %v", len(unused), unused[:min(len(unused), 5)])
	}

	forbidden := []string{}
	for _, s := range scans {
		for _, f := range s.at(s.Revision) {
			if f.Line > firstSingular && (f.deletedAt != nil || s.Policy == nil) {
				forbidden = append(forbidden, f.Message)
			}
		}
	}
	w.count("deleted texts searched for", len(forbidden))
	tables, err := query[struct {
		Name    string
		Columns []string
	}](w, `SELECT table_name::text, array_agg(column_name::text) FROM information_schema.columns WHERE table_schema = 'public' GROUP BY table_name`)
	w.must(err)
	for _, table := range tables {
		w.forbid(textGone, fmt.Sprintf(`SELECT format('%[1]s still says %%s', words[1]) FROM %[1]s AS stored, regexp_matches(stored::text, $1, 'g') AS words
			WHERE words[1] = ANY ($2)`, table.Name), singularPattern, forbidden)
		if slices.Contains(table.Columns, "project_id") && table.Name != "audit_events" {
			w.forbid(textGone, fmt.Sprintf(`SELECT format('%[1]s has a row of the deleted project %%s', project_id) FROM %[1]s
				WHERE project_id NOT IN (SELECT id FROM projects)`, table.Name))
		}
	}
	w.forbid(textGone, `SELECT format('the deleted scan %s has left rows', scan_id) FROM (
		SELECT scan_id FROM rules UNION SELECT scan_id FROM components UNION SELECT finding_id / 10000000 FROM finding_decisions) AS owners
		WHERE scan_id NOT IN (SELECT id FROM scans UNION SELECT stored_under FROM scan_lists)`)
	w.forbid(textGone, `SELECT format('the deleted alert %s has left events', alert_id) FROM alert_events WHERE alert_id NOT IN (SELECT id FROM alerts)`)
}

func rowsInUse(scans []*scan) []int64 {
	rows := []int64{}
	for _, s := range scans {
		for _, f := range present(s.at(s.Revision)) {
			if s.DeletedAt == nil {
				rows = append(rows, f.Row)
			}
		}
	}
	return rows
}
