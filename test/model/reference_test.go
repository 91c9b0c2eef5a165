package model

import (
	"fmt"
	"maps"
	"slices"
)

// This file and the next are the reference: what the manual says about standing, alerts, carried decisions and gates,
// as plainly as it can be put. They import nothing of the product, keep everything, and work everything out anew each time.

// pipeline is one job of a CI system: a scanner and what it looks at.
type pipeline struct{ scanner, target string }

// problem is a flaw in the code. Those that are dependencies are reported by two scanners.
type problem struct {
	number     int
	dependency bool
	severity   string
}

type finding struct {
	problem
	path string
	// identity is the key under which the finding, or the one that it was recognised as, was first seen.
	identity     string
	isNew        bool
	deleted      bool
	state        string
	decidedBy    *decision
	everAffected int
}

func (f *finding) key(p pipeline) string { return fmt.Sprint(p.scanner, f.path, f.number) }

func (f *finding) counts() bool {
	return !f.deleted && (f.state == "open" || f.state == "needs_review")
}

type scan struct {
	id int64
	pipeline
	branch, release, commit string
	// status is completed, partial or failed. It holds once the scan has finished.
	status   string
	findings []*finding

	finished, deleted bool
	// retiredFrom holds the standings that the scan no longer belongs to.
	retiredFrom  map[string]bool
	comparedWith string
	firstOutcome string
}

func (s *scan) standings() (names []string) {
	if s.branch != "" {
		names = append(names, "branch "+s.branch)
	}
	if s.release != "" {
		names = append(names, "release "+s.release)
	}
	return names
}

// decision is what a person decided on one scan.
type decision struct {
	scan          *scan
	state, reason string
	// holdsOn has, per branch, the identities that it holds for.
	holdsOn                  map[string]map[string]bool
	expires, expired, undone bool
	// before and affected are what undoing it needs.
	before   map[*finding]finding
	affected map[*finding]int
}

type alert struct {
	status, state, severity string
	regression              bool
	// onDefault is never, present, fixed or removed.
	onDefault string
}

type policy struct {
	mostHigh             int
	onlyNew, autoReapply bool
	required             string
}

type reference struct {
	defaultBranch string
	policy
	scans           []*scan
	decisions       []*decision
	links           map[string]string
	alerts          map[string]*alert
	retiredReleases map[string]bool
}

func newReference() *reference {
	return &reference{defaultBranch: "main", links: map[string]string{}, alerts: map[string]*alert{}, retiredReleases: map[string]bool{}}
}

// attempts lists the finished scans of a standing, the latest first.
func (r *reference) attempts(standing string) (scans []*scan) {
	for _, s := range slices.Backward(r.scans) {
		if s.finished && !s.deleted && !s.retiredFrom[standing] && slices.Contains(s.standings(), standing) {
			scans = append(scans, s)
		}
	}
	return scans
}

// standingScans picks one pipeline's latest complete scan and the partial ones since.
func standingScans(attempts []*scan, p pipeline) (scans []*scan) {
	for _, s := range attempts {
		if s.pipeline == p && s.status != "failed" {
			if scans = append(scans, s); s.status == "completed" {
				break
			}
		}
	}
	return scans
}

// standingFindings takes each finding from the latest of those scans that has it.
func standingFindings(attempts []*scan) (findings []*finding) {
	for _, p := range pipelines {
		seen := map[string]bool{}
		for _, s := range standingScans(attempts, p) {
			for _, f := range s.findings {
				if !seen[f.identity] && !f.deleted {
					findings = append(findings, f)
				}
				seen[f.identity] = true
			}
		}
	}
	return findings
}

// group names the alert that a finding belongs to.
func group(f *finding) string {
	if f.dependency {
		return fmt.Sprint("advisory ", f.number)
	}
	return f.identity
}

// finish publishes a scan.
func (r *reference) finish(s *scan) {
	if s.comparedWith = r.defaultBranch; s.status != "failed" {
		r.recognise(s)
		r.bringAlong(s)
		if r.autoReapply {
			r.reapply(s)
		}
	}
	s.finished, s.firstOutcome = true, r.scanOutcome(s)
	for _, standing := range s.standings() {
		r.forgetMendedFailures(standing)
	}
	r.reviseAlerts("scan")
}

func (r *reference) recognise(s *scan) {
	earlier := func(standing string) []*scan {
		attempts := r.attempts(standing)
		if slices.Contains(s.standings(), standing) {
			attempts = slices.DeleteFunc(attempts, func(other *scan) bool { return other.id > s.id })
		}
		return standingScans(attempts, s.pipeline)
	}
	baseline := earlier("branch " + r.defaultBranch)
	var own []*scan
	for _, standing := range s.standings() {
		own = append(own, earlier(standing)...)
	}
	slices.SortFunc(own, func(a, b *scan) int { return int(b.id - a.id) })
	findIn := func(scans []*scan, matches func(*finding) bool) *finding {
		for _, other := range scans {
			if at := slices.IndexFunc(other.findings, matches); at >= 0 {
				return other.findings[at]
			}
		}
		return nil
	}
	both := slices.Concat(baseline, own)
	for _, f := range s.findings {
		key := f.key(s.pipeline)
		if same := findIn(both, func(other *finding) bool { return other.key(s.pipeline) == key }); same != nil {
			f.identity = same.identity
		} else if moved := findIn(both, func(other *finding) bool { return other.number == f.number && !other.deleted }); moved != nil {
			if f.identity = moved.identity; r.links[key] == "" && f.identity != key {
				r.links[key] = f.identity
			}
		} else if f.identity = r.links[key]; f.identity == "" {
			f.identity = key
		}
		f.isNew = findIn(baseline, func(other *finding) bool { return other.identity == f.identity }) == nil
	}
}

// bringAlong lets other branches' decisions hold on this one, for findings that are here for the first time and that the default branch never had.
func (r *reference) bringAlong(s *scan) {
	if s.branch == "" {
		return
	}
	had := map[string]bool{}
	for _, p := range pipelines {
		for _, other := range standingScans(r.attempts("branch "+s.branch), p) {
			for _, f := range other.findings {
				had[f.identity] = true
			}
		}
	}
	for _, f := range s.findings {
		if a := r.alerts[r.alertOf(f)]; had[f.identity] || a != nil && a.onDefault != "never" {
			continue
		}
		for _, d := range r.decisions {
			if from := d.scan.branch; from != "" && from != s.branch && from != r.defaultBranch && d.holdsOn[from][f.identity] {
				d.hold(s.branch, f.identity)
			}
		}
	}
}

// alertOf is group, but a scanner's finding leads to a shared alert only once it has been part of it.
func (r *reference) alertOf(f *finding) string {
	if f.dependency && r.links["alerted "+f.identity] == "" {
		return ""
	}
	return group(f)
}

func (d *decision) hold(branch, identity string) {
	if d.holdsOn[branch] == nil {
		d.holdsOn[branch] = map[string]bool{}
	}
	d.holdsOn[branch][identity] = true
}

// reapply returns how many findings took a decision.
func (r *reference) reapply(s *scan) (applied int) {
	for _, f := range s.findings {
		var last *decision
		for _, d := range r.decisions {
			if !d.undone && (d.holdsOn[s.branch][f.identity] || d.holdsOn[r.defaultBranch][f.identity]) {
				last = d
			}
		}
		if last != nil && last.scan != s && last.state != "open" && last.state != "fixed" && !last.expired && !f.deleted && f.decidedBy == nil {
			f.set(last.state, last)
			applied++
		}
	}
	return applied
}

func (f *finding) set(state string, by *decision) {
	f.state, f.decidedBy = state, by
	f.everAffected++
}

func (r *reference) decide(s *scan, findings []*finding, state, reason string, expires bool) *decision {
	d := &decision{scan: s, state: state, reason: reason, expires: expires, holdsOn: map[string]map[string]bool{}, before: map[*finding]finding{}, affected: map[*finding]int{}}
	for _, f := range findings {
		d.before[f] = *f
		f.set(state, d)
		d.affected[f] = f.everAffected
		d.hold(s.branch, f.identity)
	}
	r.decisions = append(r.decisions, d)
	return d
}

// mayUndo reports whether nothing has happened since to the findings of the decision that still exist.
func (d *decision) mayUndo() bool {
	remaining := slices.DeleteFunc(slices.Collect(maps.Keys(d.affected)), func(f *finding) bool { return f.deleted })
	return !d.scan.deleted && len(remaining) > 0 && !slices.ContainsFunc(remaining, func(f *finding) bool { return f.everAffected != d.affected[f] })
}

// lapsed marks a finding whose decision ran out. It counts as decided, though by nobody.
var lapsed = &decision{}

func (r *reference) undo(d *decision) {
	for f, before := range d.before {
		switch earlier := before.decidedBy; {
		case earlier == nil || earlier.undone:
			f.set("open", nil)
		case earlier.expired:
			f.set("needs_review", lapsed)
		default:
			f.set(before.state, earlier)
		}
	}
	d.undone = true
	for _, s := range r.scans {
		for _, f := range s.findings {
			if f.decidedBy == d {
				f.set("open", nil)
			}
		}
	}
}

// letTimePass ends every decision that has an expiry.
func (r *reference) letTimePass() {
	for _, d := range r.decisions {
		d.expired = d.expires
	}
	for _, s := range r.scans {
		for _, f := range s.findings {
			if f.decidedBy != nil && f.decidedBy.expired {
				f.set("needs_review", lapsed)
			}
		}
	}
}

// retire takes one pipeline's reports, or its failed uploads, out of a standing.
func (r *reference) retire(standing string, p pipeline, failures bool) {
	for _, s := range r.attempts(standing) {
		if s.pipeline == p && (s.status == "failed") == failures {
			s.retiredFrom[standing] = true
		}
	}
}

func (r *reference) forgetMendedFailures(standing string) {
	attempts := r.attempts(standing)
	open := openFailures(attempts)
	for _, s := range attempts {
		if s.status == "failed" && !slices.ContainsFunc(open, func(failure *scan) bool { return failure.pipeline == s.pipeline }) {
			s.retiredFrom[standing] = true
		}
	}
}

// openFailures returns each pipeline's last failed upload, unless that pipeline, or every one of its target, has reported since.
func openFailures(attempts []*scan) (failures []*scan) {
	for _, p := range pipelines {
		at := slices.IndexFunc(attempts, func(s *scan) bool { return s.pipeline == p && s.status == "failed" })
		if at < 0 {
			continue
		}
		some, all, own := false, true, false
		for _, other := range pipelines {
			if scans := standingScans(attempts, other); other.target == p.target && len(scans) > 0 {
				since := scans[0].id > attempts[at].id
				some, all, own = some || since, all && since, own || since && other == p
			}
		}
		if !own && !(some && all) {
			failures = append(failures, attempts[at])
		}
	}
	return failures
}

func (r *reference) changeDefaultBranch(to string) {
	for _, d := range r.decisions {
		if d.holdsOn[to] == nil && d.holdsOn[r.defaultBranch] != nil {
			d.holdsOn[to] = maps.Clone(d.holdsOn[r.defaultBranch])
		}
	}
	r.defaultBranch = to
}
