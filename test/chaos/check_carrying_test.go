package chaos

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// original is a person's decision or a standing rule.
type original struct {
	ID, Scan            int64
	Project, Branch     string
	State               string
	ExpiresAt, UndoneAt *time.Time
	At                  time.Time
	IsRule              bool
	RuleName, RulePath  string
}

func (o *original) heldAt(moment time.Time) bool {
	return o.At.Before(moment) && (o.UndoneAt == nil || o.UndoneAt.After(moment))
}

func (o *original) expiredBy(moment time.Time) bool {
	return o.ExpiresAt != nil && !o.ExpiresAt.After(moment)
}

func (o *original) matches(f finding) bool {
	return f.Scanner == tool && f.Rule == o.RuleName && (o.RulePath == "" || f.Path == o.RulePath)
}

// originals lists rules by project, and decisions by project and fingerprint, the latest first.
type originals struct {
	byID      map[int64]*original
	rules     map[string][]*original
	decisions map[[2]string][]*original
}

func (w *world) readOriginals(scans []*scan) originals {
	rows, err := query[original](w, `
		SELECT DISTINCT ON (original.id) original.id, scan_id, projects.name, branch, state, expires_at, undone_at, decided_at,
			rules.id IS NOT NULL, coalesce(rule, ''), coalesce(path_pattern, '')
		FROM history.original_decisions AS original JOIN history.projects ON projects.id = original.project_id
		LEFT JOIN history.standing_rules AS rules ON rules.id = original.id
		ORDER BY original.id DESC, original.copied_at DESC`)
	w.must(err)
	all := originals{map[int64]*original{}, map[string][]*original{}, map[[2]string][]*original{}}
	for i := range rows {
		o := &rows[i]
		if all.byID[o.ID] = o; o.IsRule {
			all.rules[o.Project] = append(all.rules[o.Project], o)
		}
	}
	for _, s := range scans {
		for _, e := range s.entries {
			if e.Kind != "decision" {
				continue
			}
			o := all.byID[e.ID]
			if o == nil || o.State != e.State || !sameTime(o.ExpiresAt, e.ExpiresAt) {
				w.violate(decisionsKept, "the decision %+v is kept as %+v", e, o)
				continue
			}
			for _, ordinal := range e.ordinals() {
				key := [2]string{s.Project, s.publication.Findings[ordinal].Fingerprint}
				all.decisions[key] = append(all.decisions[key], o)
			}
		}
	}
	for _, list := range all.decisions {
		slices.SortFunc(list, func(a, b *original) int { return cmp.Compare(b.ID, a.ID) })
	}
	return all
}

// checkCarrying goes through every copy of a decision or a rule, and then looks for the copies that are missing.
func (w *world) checkCarrying(scans []*scan) {
	all, reapplies := w.readOriginals(scans), map[int64]bool{}
	for _, s := range w.submissions {
		reapplies[s.scan] = s.reapplies
	}
	for _, s := range scans {
		for _, e := range s.entries {
			if e.Kind == "reapplied" {
				w.checkCopies(all, s, e)
			}
		}
		if s.Status == "completed" || s.Status == "partial" {
			w.checkCarriedAtEnd(all, s, reapplies[s.ID])
		}
	}
}

func (w *world) checkCopies(all originals, s *scan, e entry) {
	before := s.at(e.Revision - 1)
	if !slices.Equal(e.ordinals(), slices.Sorted(maps.Keys(e.originals()))) {
		w.violate(carriedRightly, "some findings of %v have no original", e)
	}
	for ordinal, id := range e.originals() {
		f, o := before[ordinal], all.byID[id]
		decided := all.decisions[[2]string{s.Project, f.Fingerprint}]
		// A person's later word on the same or the default branch ends the claim of an earlier one.
		overruled := func(later *original) bool {
			return later.ID > id && later.heldAt(e.At) && (later.Branch == s.Branch || later.Branch == defaultBranch)
		}
		var wrong string
		switch {
		case o == nil || o.Project != s.Project || o.State != e.State || !sameTime(o.ExpiresAt, e.ExpiresAt):
			wrong = "is no copy of it"
		case f.decided:
			wrong = "replaces a decision"
		case o.IsRule && !o.matches(f), !o.IsRule && !slices.Contains(decided, o):
			wrong = "is on another finding"
		case s.Rechecks != 0: // A recheck keeps whatever was in force in the scan that it replaces.
		case !o.heldAt(e.At):
			wrong = "was made after that was taken back"
		case o.State == "fixed" || o.State == "open":
			wrong = "should not carry"
		case !o.IsRule && slices.ContainsFunc(decided, overruled):
			wrong = "outranks a later decision"
		}
		if w.count("copies of decisions", 1); wrong != "" {
			w.violate(carriedRightly, "finding %d got in revision %d a copy of %+v that %s", f.id, e.Revision, o, wrong)
		}
	}
}

// checkCarriedAtEnd looks at the findings that were undecided when the scan got its verdict.
func (w *world) checkCarriedAtEnd(all originals, s *scan, reapplies bool) {
	for _, f := range present(s.at(s.FirstRevision)) {
		if f.decided {
			continue
		}
		decided := all.decisions[[2]string{s.Project, f.Fingerprint}]
		var missing *original
		if at := slices.IndexFunc(decided, func(o *original) bool { return o.heldAt(*s.EndedAt) }); at >= 0 {
			last := decided[at]
			if reapplies && last.Scan != s.ID && (last.Branch == s.Branch || last.Branch == defaultBranch) && last.State != "open" && last.State != "fixed" {
				missing = last
			}
		} else if at := slices.IndexFunc(all.rules[s.Project], func(o *original) bool { return o.heldAt(*s.EndedAt) && o.matches(f) }); at >= 0 {
			missing = all.rules[s.Project][at]
		}
		if missing != nil && !missing.expiredBy(*s.EndedAt) {
			w.violate(carriedRightly, "finding %d got no copy of %+v", f.id, missing)
		}
	}
}
