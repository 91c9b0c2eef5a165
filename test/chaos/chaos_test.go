// Package chaos runs real processes under a seeded schedule of faults, and then checks their history.
//
// VAGLIO_CHAOS=full makes the run long, and VAGLIO_CHAOS_SEED repeats a schedule. Timing is not
// part of the seed, so the same faults meet other jobs.
package chaos

import (
	"context"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"testing"
	"time"

	"vaglio/test/harness"
)

// plan is the least that a run does.
type plan struct {
	workers, scans, faults int
	// upgrades is how often the release's database is upgraded with interruptions.
	upgrades int
	// timed holds a killed worker's job to its lease plus 5 seconds, which needs a machine that is not overloaded.
	timed bool
	seed  uint64
}

var plans = map[string]plan{
	"":     {workers: 4, scans: 50, faults: 1, upgrades: 1, seed: 1},
	"full": {workers: 4, scans: 2500, faults: 500, upgrades: 10, timed: true, seed: rand.Uint64N(1_000_000)},
}

// chosenPlan is the plan that the environment asks for.
func chosenPlan(t *testing.T) plan {
	run, ok := plans[os.Getenv("VAGLIO_CHAOS")]
	if !ok {
		t.Fatal("VAGLIO_CHAOS is either full or empty")
	}
	if given := os.Getenv("VAGLIO_CHAOS_SEED"); given != "" {
		var err error
		if run.seed, err = strconv.ParseUint(given, 10, 64); err != nil {
			t.Fatalf("VAGLIO_CHAOS_SEED: %v", err)
		}
	}
	t.Logf("VAGLIO_CHAOS_SEED=%d", run.seed)
	return run
}

func TestChaos(t *testing.T) {
	run := chosenPlan(t)
	w := newWorld(t, run.workers)
	defer w.report()
	defer w.keepScans()
	// Dying at once would leave the mounts and folders behind.
	interrupted, ignore := signal.NotifyContext(context.Background(), os.Interrupt)
	defer ignore()
	defer context.AfterFunc(interrupted, func() {
		t.Error("the run was interrupted")
		ignore()
	})()

	stopClients := w.startClients(run.seed)
	w.wreak(run)
	// A run in which these never happened would prove nothing. A short one may be over before they all have.
	w.awaitCounts("decisions confirmed", "decisions refused", "policies saved", "finding deletions confirmed", "scan deletions confirmed",
		"project deletions confirmed", "undos confirmed", "reapplies confirmed", "rules confirmed", "rule removals confirmed",
		"alert decisions confirmed", "handovers confirmed", "release retirements confirmed", "advisory imports",
		"audits of scans during the run", "audits of projects during the run")
	stopClients()
	w.awaitJobs()
	w.checkWatching()
	w.awaitJobs()

	scans := w.everyScan()
	w.checkJobs()
	w.checkOwnership()
	w.checkEvidence(scans)
	w.checkCleanups()
	w.checkDecisions(scans)
	w.checkAlertWork()
	w.checkCarrying(scans)
	w.checkPolicies()
	w.checkVerdicts(scans)
	w.checkProjects()
	w.checkNothingLost(scans)
	w.checkResumption(run)
	w.checkLeftovers()

	w.requireCounts("scans completed", "findings published", "findings that share a row", "claims of an expired lease", "acknowledgements witnessed",
		"abandoned uploads", "child processes seen to end", "rechecks", "expiries", "copies of decisions", "alerts recounted", "scans deleted by retention")
}

// awaitCounts lets the clients go on until each of those has happened.
func (w *world) awaitCounts(names ...string) {
	harness.Eventually(func() bool {
		return w.lost() || !slices.ContainsFunc(names, func(what string) bool { return w.counted(what) == 0 })
	})
	w.requireCounts(names...)
}

func (w *world) requireCounts(names ...string) {
	for _, what := range names {
		if w.counted(what) == 0 && !w.lost() {
			w.t.Errorf("the run had no %s", what)
		}
	}
}

func (w *world) awaitJobs() {
	for !w.await(`SELECT WHERE NOT EXISTS (SELECT FROM jobs WHERE finished_at IS NULL)`) {
		if !w.exists(`SELECT FROM jobs WHERE finished_at > now() - interval '30 seconds'`) {
			return // The checks name the jobs that are stuck.
		}
	}
}

func (w *world) checkResumption(run plan) {
	if len(w.resumes) == 0 {
		w.requireCounts("killed worker with a job")
		return
	}
	slices.Sort(w.resumes)
	median, slowest := w.resumes[len(w.resumes)/2], slices.Max(w.resumes)
	w.t.Logf("with a lease of %v, %d jobs of killed workers resumed after %.2f s (median) and %.2f s at most", lease, len(w.resumes), median.Seconds(), slowest.Seconds())
	if run.timed && slowest > lease+5*time.Second {
		w.violate(resumes, "a killed worker's job lay for %v", slowest)
	}
}
