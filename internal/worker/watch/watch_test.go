package watch_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/standing"
	"vaglio/internal/store/db"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/worker/watch"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	operator = auth.Operator()
	onMain   = apitype.Submission{Branch: "main", Commit: "abc"}

	unrelated = osvtest.Advisory{ID: "TEST-0", Ecosystem: "npm", Package: "elsewhere", Vector: osvtest.High}
	leftPad   = osvtest.Advisory{ID: "TEST-1", Ecosystem: "npm", Package: "left", Fixed: "1.0.1", Vector: osvtest.Critical, Aliases: []string{"CVE-2030-1111"}}
	rightPad  = osvtest.Advisory{ID: "TEST-2", Ecosystem: "npm", Package: "right", Fixed: "2.0.0", Vector: osvtest.High}
)

// world has a project "shop", and advisory data that names none of its packages.
type world struct {
	*apptest.World
	testing.TB
}

func newWorld(t testing.TB) world {
	scratch := t.TempDir()
	w := world{apptest.New(t, apptest.Options{Kinds: func(services *app.App) []job.Kind {
		builder := &advisory.Builder{Queries: db.New(services.Pool), JobLimits: services.JobLimits, Scratch: scratch}
		return []job.Kind{builder.Kind(), watch.Kind(services, scratch), services.Webhooks.Kind()}
	}}), t}
	w.Project("shop")
	w.activate()
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w world) importFile(content []byte) {
	w.Helper()
	accepted := must(w.Advisories.Import(w.Context(), operator, advisory.Options{}, advisory.Export{Content: bytes.NewReader(content)}))
	if ended := w.WaitJob(accepted.ID); ended.Status != job.Completed {
		w.Fatalf("the import ended %s: %s", ended.Status, ended.ErrorDetail)
	}
}

func (w world) activate(advisories ...osvtest.Advisory) {
	w.importFile(osvtest.Zip(w, append(advisories, unrelated)...))
}

// settle does the chores' work until every SBOM has been compared and every recheck has ended.
func (w world) settle() {
	apptest.Eventually(w, "all is rechecked", func() bool {
		if w.Count("SELECT count(*) FROM jobs WHERE finished_at IS NULL") > 0 {
			return false
		}
		jobs := w.Count("SELECT count(*) FROM jobs")
		apptest.Check(w, w.Review.FollowCatalogue(w.Context()))
		apptest.Check(w, w.Advisories.ScheduleWatch(w.Context()))
		return w.Count("SELECT count(*) FROM jobs") == jobs
	})
	w.equal("failed jobs", w.Count("SELECT count(*) FROM jobs WHERE status = 'failed' AND kind <> 'scan'"), 0)
}

func (w world) update(advisories ...osvtest.Advisory) {
	w.activate(advisories...)
	w.settle()
}

func (w world) push(submission apitype.Submission, packages ...string) apitype.Scan {
	return w.Wait(w.Submit("shop", submission, mirror.SBOM(packages...)).ID)
}

func (w world) gate(subject standing.Subject) apitype.ProjectGate {
	return must(w.Standing.Gate(w.Context(), operator, "shop", subject))
}

func (w world) outcome() gate.Outcome { return w.gate(standing.Subject{}).Outcome }

func (w world) rechecks() int { return w.Count("SELECT count(*) FROM scans WHERE rechecks <> 0") }

func (w world) alerts(condition string) int {
	return w.Count("SELECT count(*) FROM alerts WHERE " + condition)
}

func TestANewAdvisoryOpensAnAlertAndAWithdrawalResolvesIt(t *testing.T) {
	w := newWorld(t)
	pushed := w.push(onMain, "npm/left", "npm/right")
	laterVersions := leftPad
	laterVersions.Introduced, laterVersions.Fixed = "3.0.0", "3.0.1"
	w.update(laterVersions)
	w.equal("rechecks for an advisory on other versions", w.rechecks(), 0)

	w.update(leftPad)
	w.equal("the gates of the branch, the commit and the pushed scan",
		[]any{w.outcome(), w.gate(standing.Subject{Commit: "abc"}).Outcome, w.Wait(pushed.ID).Gate.Outcome}, "[fail fail pass]")
	w.equal("open alerts", w.alerts("status = 'open'"), 1)
	for _, part := range w.gate(standing.Subject{}).Parts {
		w.equal("the age of "+part.Scanner, part.ReportedAt.Equal(pushed.AcceptedAt), true)
	}

	reworded := leftPad
	reworded.Summary = "Other words"
	w.update(reworded)
	w.equal("rechecks after a change of wording", w.rechecks(), 1)

	reworded.Withdrawn = true
	w.update(reworded)
	w.equal("after the withdrawal", []any{w.outcome(), w.alerts("status = 'resolved'"), w.rechecks()}, "[pass 1 2]")
}

func TestDecisionsStayInForce(t *testing.T) {
	w := newWorld(t)
	w.activate(leftPad)
	pushed := w.push(onMain, "npm/left", "npm/right")
	accepted := review.Choice{State: finding.AcceptedRisk, Reason: "Not reachable.", ExpiresAt: new(time.Now().Add(time.Hour))}
	must(w.Review.Decide(w.Context(), operator, review.Expected{ID: finding.ID(pushed.ID, 0), Revision: 1}, accepted))
	mild := rightPad
	for n, vector := range []string{osvtest.Low, osvtest.Medium} {
		mild.Vector = vector
		w.update(leftPad, mild)
		w.equal("gate, rechecks, accepted and undecided alerts",
			[]any{w.outcome(), w.rechecks(), w.alerts("state = 'accepted_risk'"), w.alerts("state = 'open'")}, []any{gate.Pass, n + 1, 1, 1})
	}
}

func TestABystanderPassesBeforeTheRecheck(t *testing.T) {
	w := newWorld(t)
	w.Exec(`UPDATE projects SET policy = policy || '{"only_new": true}'`)
	w.push(onMain, "npm/left")
	w.activate(leftPad, rightPad)
	w.equal("a branch with the same packages", w.push(apitype.Submission{Branch: "readme"}, "npm/left").Gate.Outcome, gate.Pass)
	adding := w.push(apitype.Submission{Branch: "feature"}, "npm/left", "npm/right")
	w.equal("a branch that adds one", []any{adding.Gate.Outcome, adding.Summary.New}, "[fail 1]")
}

func TestARecheckOfAReleaseLeavesTheBranchAlone(t *testing.T) {
	w := newWorld(t)
	w.push(apitype.Submission{Branch: "main", Release: "v1"}, "npm/left")
	w.push(onMain, "npm/right")
	w.update(leftPad)
	w.equal("branch and release", []any{w.outcome(), w.gate(standing.Subject{Release: "v1"}).Outcome, w.alerts("status = 'open'")}, "[pass fail 1]")
}

func TestARecheckWaitsForAPushThatIsUnderWay(t *testing.T) {
	w := newWorld(t)
	old := w.push(onMain, "npm/left")
	w.activate(leftPad)
	w.StopWorker()
	newer := w.Submit("shop", onMain, mirror.SBOM("npm/right"))
	w.equal("accepted during the push", must(w.Scans.Recheck(w.Context(), old.ID, 2)), false)
	w.StartWorker(nil)
	w.Wait(newer.ID)
	w.equal("accepted after the push", must(w.Scans.Recheck(w.Context(), old.ID, 2)), false)
	w.settle()
	w.equal("gate and rechecks", []any{w.outcome(), w.rechecks()}, "[pass 0]")
}

func TestARecheckMakesNothingComplete(t *testing.T) {
	t.Run("a gap", func(t *testing.T) {
		w := newWorld(t)
		w.push(onMain, "npm/left", "hackage/aeson")
		w.update(leftPad)
		w.equal("gate and alerts", []any{w.outcome(), w.alerts("status = 'open'")}, "[incomplete 1]")
	})
	t.Run("a failed upload", func(t *testing.T) {
		w := newWorld(t)
		w.push(onMain, "npm/left")
		w.Wait(w.Submit("shop", onMain, []byte("{")).ID)
		w.update(leftPad)
		w.equal("gate and alerts", []any{w.outcome(), w.alerts("status = 'open'")}, "[incomplete 1]")
	})
}

func TestACancelledRecheckChangesNothing(t *testing.T) {
	w := newWorld(t)
	pushed := w.push(onMain, "npm/left")
	w.activate(leftPad)
	w.StopWorker()
	w.equal("accepted", must(w.Scans.Recheck(w.Context(), pushed.ID, 2)), true)
	w.equal("scans that the commit waits for", w.gate(standing.Subject{Commit: "abc"}).Unfinished, 0)
	must(job.Cancel(w.Context(), w.Queries, int64(w.Count("SELECT id FROM jobs WHERE kind = 'recheck'"))))
	w.StartWorker(nil)
	w.settle()
	w.equal("gate and rechecks", []any{w.outcome(), w.rechecks()}, "[pass 1]")
}

func TestDeletingAScanDeletesItsRechecks(t *testing.T) {
	w := newWorld(t)
	w.push(onMain, "npm/right")
	pushed := w.push(onMain, "npm/left")
	w.update(leftPad, rightPad)
	apptest.Check(t, w.Scans.Delete(w.Context(), operator, pushed.ID, pushed.FindingsRevision, "Wrong project."))
	w.equal("rechecks", w.rechecks(), 0)
	w.settle()
	w.equal("open alerts, and those of the scan that stands again", []int{w.alerts("status = 'open'"), w.alerts("status = 'open' AND rule = 'TEST-2'")}, "[1 1]")
}

func TestFindingsOnARedactedNameAreNotCalledFixed(t *testing.T) {
	w := newWorld(t)
	const name = "Zq8vLm2Rt5Wx"
	hidden := osvtest.Advisory{ID: "TEST-3", Ecosystem: "npm", Package: name, Vector: osvtest.High}
	w.activate(hidden)
	leak := `[{"RuleID": "password", "File": "a.env", "StartLine": 1, "Secret": "` + name + `", "Match": "` + name + `"}]`
	w.Wait(w.Submit("shop", onMain, mirror.SBOM("npm/left", "npm/"+name), []byte(leak)).ID)
	w.update(hidden, leftPad)
	w.equal("gate and open vulnerabilities", []any{w.outcome(), w.alerts("status = 'open' AND category = 'vulnerability'")}, "[incomplete 2]")
	w.equal("said to be unchecked", w.Count("SELECT count(*) FROM scans WHERE rechecks <> 0 AND coverage::text LIKE '%name or version was redacted%'"), 1)
}

func TestKnownExploitationFailsThePolicyAndEPSSStoresNothing(t *testing.T) {
	w := newWorld(t)
	w.Exec(`UPDATE projects SET policy = policy || '{"fail_on_exploited": true, "most": {}}'`)
	w.activate(leftPad, rightPad)
	w.push(onMain, "npm/left", "npm/right")
	w.importFile([]byte("#model_version:v2030.01.01,score_date:2030-02-03T00:00:00Z\ncve,epss,percentile\nCVE-2030-1111,0.25,0.9\n"))
	w.settle()
	w.equal("after EPSS", []any{w.outcome(), w.rechecks()}, "[pass 0]")
	w.importFile([]byte(`{"catalogVersion": "1", "dateReleased": "2030-02-03T00:00:00Z", "vulnerabilities": [{"cveID": "CVE-2030-1111"}]}`))
	w.settle()
	w.equal("after KEV", []any{w.gate(standing.Subject{}).Reasons[0].Code, w.rechecks()}, "[known_exploited 1]")
	for query, want := range map[string]int{"exploited=true": 1, "min_epss=0.2": 1, "min_epss=0.3": 0} {
		key, value, _ := strings.Cut(query, "=")
		w.equal(query, must(w.Alerts.List(w.Context(), operator, alert.Query{Filter: alert.Filter{key: {value}}})).Total, want)
	}
	first := must(w.Upgrades.List(w.Context(), operator, "shop", "", "")).Upgrades[0]
	w.equal("the first upgrade", []any{first.Package, first.Exploited, first.EPSS}, "[left true 0.25]")
}

func TestAnUpgradeClearsAllThatHasAFix(t *testing.T) {
	w := newWorld(t)
	advisory := func(id string, events ...string) osvtest.Advisory {
		return osvtest.Advisory{ID: id, Ecosystem: "npm", Package: "left", Events: events, Vector: osvtest.Medium}
	}
	w.activate(rightPad,
		advisory("TEST-A", "introduced", "0", "fixed", "1.0.1", "introduced", "1.1.0", "fixed", "1.1.2"),
		advisory("TEST-B", "introduced", "0", "fixed", "1.1.0"),
		advisory("TEST-LATER", "introduced", "1.1.1", "fixed", "1.1.5"),
		advisory("TEST-OPEN", "introduced", "0"))
	w.push(onMain, "npm/left", "npm/right")
	var got []string
	for _, u := range must(w.Upgrades.List(w.Context(), operator, "shop", "", "")).Upgrades {
		got = append(got, fmt.Sprint(u.Package, " ", u.To, " ", u.Closes, u.Major, u.NoFix))
	}
	w.equal("upgrades", got, "[right 2.0.0 1 true [] left 1.1.5 2 false [TEST-OPEN]]")
}
