package model

import (
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	product "vaglio/internal/model/finding"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/testkit/apptest"
)

var (
	branches = []string{"main", "main", "topic", "queue"}
	problems = []problem{{0, false, "high"}, {1, false, "high"}, {2, false, "low"}, {3, false, "high"}, {4, true, "high"}, {5, true, "low"}}
	operator = auth.Operator()
)

func quiet(config *app.Config) { config.Log = slog.New(slog.DiscardHandler) }

// code is what a branch holds: which problems, and the folder that each of its two files is in.
type code struct {
	has     map[int]bool
	folders [2]string
	commit  string
}

// player does each step to the product and to the reference.
type player struct {
	*reference
	t       *testing.T
	w       *apptest.World
	project string
	random  *rand.Rand
	// used is the few pipelines of this history, so that they report often enough to meet.
	used      []pipeline
	code      map[string]*code
	revisions map[*decision]int64
	log       []string
}

func newPlayer(t *testing.T, w *apptest.World, seed int, random *rand.Rand) *player {
	p := &player{reference: newReference(), t: t, w: w, project: fmt.Sprint("history-", seed), random: random, code: map[string]*code{}, revisions: map[*decision]int64{}}
	_, err := w.Projects.Create(t.Context(), operator, p.project, "main")
	p.check(err)
	p.used = pick(p, [][]pipeline{pipelines[:1], pipelines[:1], pipelines[:2], pipelines[1:3], pipelines[3:], pipelines})
	for _, branch := range branches {
		p.code[branch] = &code{has: map[int]bool{0: true, 4: true}, folders: [2]string{"src", "src"}, commit: "first"}
	}
	p.changePolicy()
	return p
}

func pick[T any](p *player, list []T) T { return list[p.random.IntN(len(list))] }

func (p *player) note(format string, args ...any) {
	p.log = append(p.log, fmt.Sprintf(format, args...))
}

func (p *player) failf(format string, args ...any) {
	p.t.Helper()
	p.t.Fatalf("%s: %s\n%s", p.project, fmt.Sprintf(format, args...), strings.Join(p.log, "\n"))
}

func (p *player) check(err error) {
	p.t.Helper()
	if err != nil {
		p.failf("%v", err)
	}
}

func (p *player) step() {
	pick(p, []func(){
		p.push, p.push, p.push, p.push, p.push, p.push, p.push, p.finishOne, p.finishOne, p.merge, p.merge, p.rename,
		p.decideFinding, p.decideFinding, p.decideFinding, p.decideFinding, p.decideAlert, p.undoOne, p.undoOne, p.reapplyByHand,
		p.passTime, p.deleteFinding, p.deleteScan, p.changePolicy, p.retireSomething,
	})()
}

func (p *player) push() {
	branch := pick(p, branches)
	c := p.code[branch]
	for range p.random.IntN(3) {
		number := pick(p, problems).number
		c.has[number], c.commit = !c.has[number], fmt.Sprint("commit", len(p.log))
	}
	s := &scan{pipeline: pick(p, p.used), branch: branch, commit: c.commit, status: "completed", retiredFrom: map[string]bool{}}
	switch lot := p.random.IntN(12); {
	case lot == 0:
		s.status = "failed"
	case lot < 3 && !s.findsDependencies():
		s.status = "partial"
	}
	if p.random.IntN(8) == 0 {
		if s.release = pick(p, releases); p.random.IntN(2) == 0 {
			s.branch = ""
		}
	}
	for _, flaw := range problems {
		missed := s.status == "failed" || s.status == "partial" && p.random.IntN(3) == 0
		if c.has[flaw.number] && flaw.dependency == s.findsDependencies() && !missed {
			f := &finding{problem: flaw, state: "open"}
			if file := flaw.number % 2; !flaw.dependency {
				f.path = c.folders[file] + "/" + []string{"views.py", "jobs.py"}[file]
			}
			s.findings = append(s.findings, f)
		}
	}
	s.id = int64(len(p.scans)) // It only shifts the lines.
	s.id = p.w.Submit(p.project, apitype.Submission{Branch: s.branch, Release: s.release, Commit: s.commit, Target: s.target, Format: s.format()}, report(s)).ID
	p.scans = append(p.scans, s)
	p.note("accept scan %d: %v, branch %q, release %q, %s, %s, %s", s.id, s.pipeline, s.branch, s.release, s.commit, s.status, describe(s.findings))
	if p.random.IntN(4) > 0 {
		p.complete(s)
	}
}

func (p *player) complete(s *scan) {
	p.note("finish scan %d", s.id)
	p.w.Exec("UPDATE jobs SET available_at = now(), revision = revision + 1 WHERE subject = $1 AND kind = 'scan'", s.id)
	ended := p.w.Wait(s.id)
	if p.finish(s); string(ended.Status) != s.status || string(ended.Gate.Outcome) != s.firstOutcome {
		p.failf("scan %d is %s with %+v, want %s and %s", s.id, ended.Status, ended.Gate, s.status, s.firstOutcome)
	}
}

func (p *player) scansThat(wanted func(*scan) bool) []*scan {
	return slices.DeleteFunc(slices.Clone(p.scans), func(s *scan) bool { return s.deleted || !wanted(s) })
}

func (p *player) finishOne() {
	if waiting := p.scansThat(func(s *scan) bool { return !s.finished }); len(waiting) > 0 {
		p.complete(pick(p, waiting))
	}
}

func (p *player) finishAll() {
	for slices.ContainsFunc(p.scans, func(s *scan) bool { return !s.finished }) {
		p.finishOne()
	}
}

func (p *player) merge() {
	from, to := pick(p, branches), pick(p, branches)
	p.code[to] = &code{has: maps.Clone(p.code[from].has), folders: p.code[from].folders, commit: p.code[from].commit}
}

func (p *player) rename() {
	c := p.code[pick(p, branches)]
	c.folders[p.random.IntN(2)], c.commit = pick(p, []string{"src", "app", "lib"}), fmt.Sprint("commit", len(p.log))
}

// someFinding prefers recent scans, as people do.
func (p *player) someFinding() (*scan, *finding, apitype.Finding) {
	scans := p.scansThat(func(s *scan) bool { return s.finished && len(s.findings) > 0 })
	if len(scans) == 0 {
		return nil, nil, apitype.Finding{}
	}
	s := scans[max(p.random.IntN(len(scans)), p.random.IntN(len(scans)))]
	f := pick(p, s.findings)
	if f.deleted {
		return nil, nil, apitype.Finding{}
	}
	return s, f, p.listed(s)[f.label()]
}

func (p *player) someChoice() (choice review.Choice, expires bool) {
	choice = review.Choice{State: pick(p, []product.State{"open", "needs_review", "accepted_risk", "accepted_risk", "false_positive", "false_positive", "fixed"}), Reason: fmt.Sprint("Step ", len(p.log))}
	if expires = choice.State == "accepted_risk" && p.random.IntN(3) > 0; expires {
		choice.ExpiresAt = new(time.Now().Add(time.Hour))
	}
	return choice, expires
}

func (p *player) decideFinding() {
	s, f, shown := p.someFinding()
	if s == nil {
		return
	}
	choice, expires := p.someChoice()
	p.note("decide %s of scan %d: %s, expires %v", f.label(), s.id, choice.State, expires)
	applied, err := p.w.Review.DecideEach(p.t.Context(), operator, s.id, []review.Expected{{ID: shown.ID, Revision: shown.Revision}}, choice)
	p.check(err)
	p.revisions[p.decide(s, []*finding{f}, string(choice.State), choice.Reason, expires)] = applied.Revision
	p.reviseAlerts("decision")
}

func (p *player) decideAlert() {
	watched, _ := p.watched()
	if len(watched) == 0 {
		return
	}
	findings := watched[pick(p, slices.Sorted(maps.Keys(watched)))]
	holds := func(s *scan) []*finding {
		return slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return !slices.Contains(s.findings, f) })
	}
	scans := p.scansThat(func(s *scan) bool { return len(holds(s)) > 0 })
	detail, err := p.w.Review.Get(p.t.Context(), operator, p.listed(scans[0])[findings[0].label()].ID)
	p.check(err)
	shown, err := p.w.Alerts.Get(p.t.Context(), operator, detail.AlertID)
	if p.check(err); len(shown.Findings) != len(findings) {
		p.failf("the alert of %s has %d findings, want %d", findings[0].label(), len(shown.Findings), len(findings))
	}
	choice, expires := p.someChoice()
	p.note("decide the alert of %s in scan %d: %s, expires %v", findings[0].label(), scans[0].id, choice.State, expires)
	_, err = p.w.Alerts.Decide(p.t.Context(), operator, shown.ID, shown.Revision, choice)
	p.check(err)
	for _, s := range scans {
		p.decide(s, holds(s), string(choice.State), choice.Reason, expires)
	}
	p.reviseAlerts("decision")
}

func (p *player) undoOne() {
	own := slices.DeleteFunc(slices.Clone(p.decisions), func(d *decision) bool { return p.revisions[d] == 0 })
	if len(own) == 0 {
		return
	}
	d := own[max(p.random.IntN(len(own)), p.random.IntN(len(own)))]
	p.note("undo %q", d.reason)
	_, err := p.w.Review.Undo(p.t.Context(), operator, d.scan.id, p.revisions[d])
	if !d.mayUndo() {
		if !fault.Is(err, fault.RevisionConflict) && !fault.Is(err, fault.NotFound) {
			p.failf("the undo was not refused: %v", err)
		}
		return
	}
	p.check(err)
	p.undo(d)
	p.reviseAlerts("decision")
}

func (p *player) current(s *scan) apitype.Scan {
	shown, err := p.w.Scans.Get(p.t.Context(), operator, s.id)
	p.check(err)
	return shown
}

func (p *player) reapplyByHand() {
	s, _, _ := p.someFinding()
	if s == nil {
		return
	}
	p.note("reapply to scan %d", s.id)
	applied, err := p.w.Review.Reapply(p.t.Context(), operator, s.id, p.current(s).FindingsRevision, "")
	p.check(err)
	if want := p.reapply(s); applied.Applied != want {
		p.failf("reapplied %d decisions, want %d", applied.Applied, want)
	}
	p.reviseAlerts("decision")
}

// passTime moves every expiry into the past. Processes cache them, so it then starts the application anew.
func (p *player) passTime() {
	if !slices.ContainsFunc(p.decisions, func(d *decision) bool { return d.expires && !d.expired }) {
		return
	}
	p.note("time passes")
	p.w.StopWorker()
	p.w.Exec(fmt.Sprintf(`BEGIN; SET LOCAL session_replication_role = replica;
		WITH own AS (
			UPDATE scans SET next_expiry = next_expiry - interval '2 hours' WHERE project_id = (SELECT id FROM projects WHERE name = '%s') RETURNING id, project_id
		), copies AS (
			UPDATE decisions SET expires_at = expires_at - interval '2 hours' WHERE scan_id IN (SELECT id FROM own)
		)
		UPDATE original_decisions SET expires_at = expires_at - interval '2 hours' WHERE project_id = (SELECT id FROM projects WHERE name = '%[1]s');
		COMMIT`, p.project))
	p.w.App = app.New(p.w.Config)
	p.w.StopWorker = p.w.StartWorker(nil)
	p.letTimePass()
	p.reviseAlerts("decision")
}

// deleteFinding spares dependencies. Their alert forgets its package with its text, which the reference does not follow.
func (p *player) deleteFinding() {
	if s, f, shown := p.someFinding(); s != nil && !f.dependency {
		p.note("delete %s of scan %d", f.label(), s.id)
		p.check(p.w.Review.Delete(p.t.Context(), operator, review.Expected{ID: shown.ID, Revision: shown.Revision}, "A mistake."))
		f.deleted = true
		p.reviseAlerts("deletion")
	}
}

func (p *player) deleteScan() {
	finished := p.scansThat(func(s *scan) bool { return s.finished })
	if len(finished) == 0 {
		return
	}
	s := finished[max(p.random.IntN(len(finished)), p.random.IntN(len(finished)))]
	p.note("delete scan %d", s.id)
	p.check(p.w.Scans.Delete(p.t.Context(), operator, s.id, p.current(s).FindingsRevision, "A mistake."))
	for _, name := range s.standings() {
		// Deleting the last failed upload takes the ones before it along.
		if attempts := p.attempts(name); slices.Index(attempts, s) == slices.IndexFunc(attempts, func(other *scan) bool { return other.pipeline == s.pipeline && other.status == "failed" }) && slices.Contains(attempts, s) {
			p.retire(name, s.pipeline, true)
		}
	}
	s.deleted = true
	p.reviseAlerts("deletion")
}

func (p *player) changePolicy() {
	p.policy = policy{mostHigh: p.random.IntN(2), onlyNew: p.random.IntN(2) == 0, autoReapply: p.random.IntN(4) > 0, required: pick(p, []string{"", "", "", "", p.used[0].scanner})}
	if branch := pick(p, branches); p.random.IntN(4) == 0 && branch != p.defaultBranch {
		p.changeDefaultBranch(branch)
	}
	p.note("policy %+v, default branch %s", p.policy, p.defaultBranch)
	current, err := p.w.Projects.Get(p.t.Context(), operator, p.project)
	p.check(err)
	current.DefaultBranch, current.AutoReapply, current.Policy.Most["high"] = p.defaultBranch, p.autoReapply, p.mostHigh
	current.Policy.OnlyNew, current.Policy.RequiredScanners = p.onlyNew, strings.Fields(p.required)
	_, err = p.w.Projects.Save(p.t.Context(), operator, p.project, current.Revision, current.Settings)
	p.check(err)
	p.reviseAlerts("settings")
}

func (p *player) retireSomething() {
	if release := pick(p, releases); slices.ContainsFunc(p.scans, func(s *scan) bool { return s.finished && s.release == release }) {
		p.note("retire release %s", release)
		p.check(p.w.Standing.RetireRelease(p.t.Context(), operator, p.project, release))
		p.retiredReleases[release] = true
		p.reviseAlerts("release retired")
		return
	}
	branch := pick(p, branches)
	judged, err := p.w.Standing.Gate(p.t.Context(), operator, p.project, standing.Subject{Branch: branch})
	if p.check(err); len(judged.Parts) == 0 {
		return
	}
	part := pick(p, judged.Parts)
	latest := p.scansThat(func(s *scan) bool { return s.id == part.ScanID })[0]
	p.note("retire the part of scan %d on %s", latest.id, branch)
	p.check(p.w.Standing.RetirePart(p.t.Context(), operator, p.project, part.ID, part.ScanID))
	p.retire("branch "+branch, latest.pipeline, latest.status == "failed")
	p.forgetMendedFailures("branch " + branch)
	p.reviseAlerts("part retired")
}
