package chaos

import (
	"slices"
	"time"
)

// ref is a branch or a release.
type ref struct{ branch, release string }

func (r ref) has(s *scan) bool {
	if r.release != "" {
		return s.Release == r.release
	}
	return s.Branch == r.branch && (s.Branch != "" || s.Release == "")
}

func (s *scan) existedAt(moment time.Time) bool {
	return s.EndedAt != nil && s.EndedAt.Before(moment) && (s.DeletedAt == nil || !s.DeletedAt.Before(moment))
}

// isVoid tells a recheck that failed or was cancelled, which changes nothing.
func (s *scan) isVoid() bool {
	return s.Rechecks != 0 && s.Status != "completed" && s.Status != "partial"
}

func (s *scan) coversWholly(c coverage) bool {
	examined := slices.ContainsFunc(s.Coverage, func(other coverage) bool { return other.Outcome == "completed" })
	return s.Status != "cancelled" && examined && (c.Outcome == "completed" || c.Outcome == "not_applicable")
}

// part is one scanner on one target: its latest whole scan and the incomplete ones since, the latest first.
type part struct {
	target string
	// coverage is that of the latest scan.
	coverage
	scans []*scan
	whole *scan
}

type standing struct {
	ref
	// attempts are all its scans, the latest first, the unfinished and the deleted ones too.
	attempts []*scan
	parts    []*part
	moment   time.Time
}

// standingAt takes one project's scans, the latest first.
func standingAt(moment time.Time, r ref, scans []*scan) standing {
	st := standing{ref: r, moment: moment}
	for _, s := range scans {
		if !r.has(s) || s.isVoid() || r.release == "" && s.RetiredAt != nil && s.RetiredAt.Before(moment) {
			continue
		}
		if st.attempts = append(st.attempts, s); !s.existedAt(moment) {
			continue
		}
		for _, c := range s.Coverage {
			at := slices.IndexFunc(st.parts, func(p *part) bool { return p.target == s.Target && p.Scanner == c.Scanner })
			if at < 0 {
				at, st.parts = len(st.parts), append(st.parts, &part{target: s.Target, coverage: c})
			}
			if p := st.parts[at]; p.whole == nil {
				if p.scans = append(p.scans, s); s.coversWholly(c) {
					p.whole = s
				}
			}
		}
	}
	return st
}

func (st standing) scans() (scans []*scan) {
	for _, p := range st.parts {
		scans = append(scans, p.scans...)
	}
	return scans
}

// findings takes each finding from the latest scan that has it. A decision whose time was up by then no longer holds.
func (p *part) findings(now time.Time) (findings []finding) {
	seen := map[string]bool{}
	for _, s := range p.scans {
		for _, f := range s.at(s.Revision) {
			if f.Scanner != p.Scanner || seen[f.Fingerprint] {
				continue
			}
			if f.expiresAt != nil && f.expiresAt.Before(now) {
				f.state = "needs_review"
			}
			seen[f.Fingerprint], findings = true, append(findings, f)
		}
	}
	return present(findings)
}

func (st standing) findings() (findings []finding) {
	for _, p := range st.parts {
		findings = append(findings, p.findings(st.moment)...)
	}
	return findings
}

// failures says whether an upload that published nothing keeps the standing incomplete. A later report for its target makes up for it.
// If that report or a later failure has been deleted since, the answer depends on the order of events, and either is accepted.
func (st standing) failures() (surely, maybe bool) {
	madeUpFor, unclear := map[string]bool{}, map[string]bool{}
	for _, s := range st.attempts {
		switch {
		case s.EndedAt == nil || s.Rechecks != 0 || madeUpFor[s.Target]:
		case s.DeletedAt != nil:
			unclear[s.Target] = true
		case len(s.Coverage) > 0:
			madeUpFor[s.Target] = true
		default:
			surely, maybe = surely || !unclear[s.Target], true
		}
	}
	return surely, maybe
}

// gate returns the counts, and the outcomes that are right.
func (st standing) gate(p policy) (counts, []string) {
	judged := countProblems(st.findings(), p.countsOnlyNewOn(st.branch))
	incomplete, maybeIncomplete := st.failures()
	var covered []coverage
	for _, part := range st.parts {
		covered, incomplete = append(covered, part.coverage), incomplete || part.whole != part.scans[0]
	}
	outcome := p.judge(judged, covered)
	switch {
	case incomplete:
		outcome = "incomplete"
	case len(st.parts) > 0:
	case slices.ContainsFunc(st.attempts, func(s *scan) bool { return s.EndedAt == nil && s.Rechecks == 0 }):
		outcome = "pending"
	default:
		outcome = "incomplete"
	}
	if maybeIncomplete {
		return judged, []string{outcome, "incomplete"}
	}
	return judged, []string{outcome}
}

// alert is what an open alert must say.
type alert struct {
	State, Severity string
	OnDefaultBranch bool `json:"on_default_branch"`
	Targets         []string
}

// alertsOf returns, by problem, the open alerts of the watched standings.
func alertsOf(standings []standing) map[string]alert {
	alerts := map[string]alert{}
	for _, st := range standings {
		for _, p := range st.parts {
			for _, f := range p.findings(st.moment) {
				a := alerts[f.problem()]
				if a.State == "" || slices.Index(states, f.state) < slices.Index(states, a.State) {
					a.State = f.state
				}
				a.Severity, a.OnDefaultBranch = worse(f.Severity, a.Severity), a.OnDefaultBranch || st.release == ""
				a.Targets = slices.Compact(slices.Sorted(slices.Values(append(a.Targets, p.target))))
				alerts[f.problem()] = a
			}
		}
	}
	return alerts
}
