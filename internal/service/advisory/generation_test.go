package advisory_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

const lockGenerations = "SELECT pg_advisory_xact_lock(hashtext('vaglio advisory generations'))"

func TestRollbackReturnsToThePreviousGeneration(t *testing.T) {
	w := newWorld(t)
	first := w.importZip(mirror.Django).Generation
	_, err := w.Advisories.Rollback(t.Context(), operator, 0)
	w.equal("with one generation", fault.From(err).Code, fault.NothingToRollBack)
	second := w.importZip(mirror.Django, secondDjango()).Generation
	recorded := func(findings int, generation int64) {
		t.Helper()
		ended := w.scanned("completed", findings, "pypi/django")
		w.equal("scans that record the generation", w.Count("SELECT count(*) FROM scans WHERE id = $1 AND coverage @> $2", ended.ID,
			fmt.Sprintf(`[{"scanner": %q, "generation": %d}]`, osv.Scanner, generation)), 1)
	}
	recorded(2, second)

	status := must(w.Advisories.Rollback(t.Context(), operator, second))
	w.equal("active and previous", []int64{status.Active.ID, status.Previous.ID}, []int64{first, second})
	recorded(1, first)
	_, err = w.Advisories.Rollback(t.Context(), operator, second)
	w.equal("a repeat", fault.From(err).Code, fault.RevisionConflict)
	w.equal("audited", w.Count("SELECT count(*) FROM audit_events WHERE action = 'advisories.rollback'"), 1)
}

func TestTheDatabaseRefusesToChangeAGeneration(t *testing.T) {
	w := newWorld(t)
	w.importZip(mirror.Django)
	for _, statement := range []string{
		"UPDATE advisory_packs SET digest = ''", "UPDATE advisory_members SET fetched_at = now()", "DELETE FROM advisory_members", "DELETE FROM advisory_packs",
		"INSERT INTO advisory_members SELECT generation_id, 'npm', pack_id, now(), '', '', '' FROM advisory_members",
	} {
		if _, err := w.Pool.Exec(t.Context(), statement); err == nil || !strings.Contains(err.Error(), "SQLSTATE 23") {
			t.Errorf("%s: %v", statement, err)
		}
	}
}

func TestARunCanStillReadTheGenerationThatItChose(t *testing.T) {
	w := newWorld(t)
	w.importZip(mirror.Django)
	chosen := must(advisory.Select(t.Context(), w.Queries, []string{"PyPI"}))
	pack := chosen.Generation.Packs[0]
	w.importZip(secondDjango())
	w.importZip(mirror.Django, secondDjango())
	apptest.Check(t, w.Advisories.Sweep(t.Context()))
	w.equal("digest", protocol.Digest(must(io.ReadAll(chosen.Open(t.Context(), w.Queries, pack)))), pack.Digest)

	w.Exec("UPDATE advisory_generations SET role_since = role_since - $1::interval", w.JobLimits.Deadline)
	apptest.Check(t, w.Advisories.Sweep(t.Context()))
	w.equal("generations and blobs once no run can be that old",
		[]int{w.Count("SELECT count(*) FROM advisory_generations"), w.Count("SELECT count(*) FROM blobs")}, "[2 2]")
}

func TestCancellingBeforeActivationLeavesNothing(t *testing.T) {
	many := make([]osvtest.Advisory, 20_000)
	for i := range many {
		many[i] = osvtest.Advisory{ID: fmt.Sprint("TEST-", i), Ecosystem: "Go", Package: fmt.Sprint("example.org/m", i)}
	}
	// Each brings a job to its stage. A lock keeps a quick one from getting past storing.
	for stage, reach := range map[string]func(world) (id int64, release func()){
		"queued": func(w world) (int64, func()) {
			w.StopWorker()
			return w.askImport(osvtest.Zip(w, mirror.Gin)).ID, func() { w.StartWorker(nil) }
		},
		advisory.StageFetching: func(w world) (int64, func()) {
			halfWay, _ := w.mirror.Hold(secondDjango())
			id := w.askUpdate().ID
			<-halfWay
			return id, func() {}
		},
		advisory.StageIndexing: func(w world) (int64, func()) { return w.stopBeforeStoring(many, advisory.StageIndexing) },
		advisory.StageStoring:  func(w world) (int64, func()) { return w.stopBeforeStoring(many[:1], "") },
	} {
		t.Run(stage, func(t *testing.T) {
			w := newWorld(t)
			w.importZip(mirror.Django)
			same := w.unchanged()
			id, release := reach(w)
			must(w.Admin.Cancel(t.Context(), operator, id))
			release()
			w.equal("status", w.WaitJob(id).Status, job.Cancelled)
			same()
		})
	}
}

func (w world) stopBeforeStoring(advisories []osvtest.Advisory, stage string) (int64, func()) {
	w.StopWorker()
	id, release := w.askImport(osvtest.Zip(w, advisories...)).ID, w.hold(lockGenerations)
	w.StartWorker(nil)
	w.awaitStage(id, stage, advisory.StageStoring)
	return id, release
}

func TestActivationIsProtectedAndAtomicWithTheJobsEnd(t *testing.T) {
	w := newWorld(t)
	first := w.importZip(mirror.Django).Generation
	// The audit entry is written after the roles have changed and before the job ends.
	release := w.hold("LOCK TABLE audit_events IN SHARE MODE")
	accepted := w.askImport(osvtest.Zip(t, mirror.Gin))
	apptest.Eventually(t, "activation waits", func() bool {
		return w.Count("SELECT count(*) FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted AND datname = current_database() AND relation = 'audit_events'::regclass") > 0
	})
	_, err := job.Cancel(t.Context(), w.Queries, accepted.ID)
	w.equal("cancelling", fault.From(err).Code, fault.CancelRefused)
	w.equal("active meanwhile", w.status().Active.ID, first)

	// A connection that breaks now takes the whole activation with it, and the worker does it again.
	w.Exec("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'vaglio job%'")
	w.equal("active after the break", w.status().Active.ID, first)
	release()
	second := w.completes(accepted).Generation
	_, err = job.Cancel(t.Context(), w.Queries, accepted.ID)
	w.equal("cancelling afterwards", fault.From(err).Code, fault.CancelRefused)
	w.equal("active and previous", []int64{w.status().Active.ID, w.status().Previous.ID}, []int64{second, first})
}

func TestDataOverFourteenDaysOldMakesAScanPartial(t *testing.T) {
	w := newWorld(t)
	w.scanned("partial", 0, "pypi/django")
	w.importZip(mirror.Django)
	w.age(osv.MaxAge - time.Hour)
	unchecked := w.scanned("completed", 1, "pypi/django", "generic/curl")
	w.equal("other kinds are listed", strings.Contains(fmt.Sprint(unchecked.Coverage), "unsupported kind generic"), true)
	w.age(2 * time.Hour)
	w.equal("state", w.status().Ecosystems[2].State, advisory.Stale)
	w.equal("gate", w.scanned("partial", 1, "pypi/django").Gate.Outcome, "incomplete")
}

func TestAScanWaitsForTheFirstUpdateOnlyWithinItsDeadline(t *testing.T) {
	w := newWorld(t, func(_ *advisory.Source, options *apptest.Options) {
		options.Config = func(config *app.Config) { config.JobLimits.Deadline = time.Hour }
	})
	halfWay, _ := w.mirror.Hold(mirror.Django)
	update := w.askUpdate()
	<-halfWay
	// The scan begins with 10 of its 60 minutes left.
	waiting := w.submit("pypi/django")
	w.awaitStage(waiting.JobID, "waiting_for_advisories")
	w.StopWorker()
	w.Exec(fmt.Sprintf(`ALTER TABLE jobs DISABLE TRIGGER deadline_is_fixed; UPDATE jobs SET deadline = now() + interval '10 minutes' WHERE id = %d`, waiting.JobID))
	w.StartWorker(nil)
	w.equal("status", w.Wait(waiting.ID).Status, "partial")
	w.equal("the update has ended", w.Job(update.ID).FinishedAt != nil, false)
}
