package retention_test

import (
	"maps"
	"sync"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/worker/retention"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// passTwoDays makes all that has happened so far old.
const passTwoDays = `ALTER TABLE jobs DISABLE TRIGGER final_is_final;
	UPDATE jobs SET finished_at = finished_at - interval '2 days' WHERE finished_at IS NOT NULL;
	UPDATE scans SET accepted_at = accepted_at - interval '2 days', finished_at = finished_at - interval '2 days';
	ALTER TABLE jobs ENABLE TRIGGER final_is_final`

var (
	lint  = apptest.Finding{Tool: "lint"}
	audit = apptest.Finding{Tool: "audit"}
)

// sweep runs as several workers would, and checks which of the named scans are left.
func sweep(t *testing.T, w *apptest.World, kept, gone map[string]int64) {
	t.Helper()
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			if err := retention.Sweep(t.Context(), w.Pool, w.Evidence, retention.Shortest); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	for name, id := range kept {
		if w.Count("SELECT count(*) FROM scans WHERE id = $1", id) != 1 {
			t.Errorf("%s was deleted", name)
		}
	}
	for name, id := range gone {
		if w.Count(`SELECT (SELECT count(*) FROM scans WHERE id = $1) + (SELECT count(*) FROM jobs WHERE subject = $1)`, id) != 0 {
			t.Errorf("%s was kept", name)
		}
	}
}

func accept(t *testing.T, w *apptest.World, subject int64) int64 {
	accepted, _, err := w.JobLimits.Accept(t.Context(), w.Queries, job.Request{Kind: "other", Subject: subject})
	apptest.Check(t, err)
	return accepted.ID
}

func TestRetentionKeepsWhatIsStillNeeded(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	w.Project("other")
	kept, gone := map[string]int64{}, map[string]int64{}
	kept["another project's only scan"] = w.Scan("other", "main", lint).ID
	gone["the first scan"] = w.Scan("shop", "main", lint).ID
	kept["the baseline of a branch's latest"] = w.Scan("shop", "main", lint).ID
	gone["a branch's earlier scan"] = w.Scan("shop", "topic", lint).ID
	decided := w.Scan("shop", "topic", lint).ID
	kept["a scan with a decision"] = decided
	kept["a scan with an active job"] = w.Scan("shop", "topic", lint).ID
	kept["a branch's latest"] = w.Scan("shop", "topic", lint).ID
	kept["the baseline that a rare scanner will have"] = w.Scan("shop", "main", audit).ID
	gone["the baseline of a mere baseline"] = w.Scan("shop", "main", lint).ID
	kept["the baseline of the latest completed"] = w.Scan("shop", "main", lint).ID
	kept["the latest completed"] = w.Scan("shop", "main", lint).ID
	gone["an earlier failure"] = w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, []byte("x")).ID).ID
	kept["the latest, which failed"] = w.Wait(w.Submit("shop", apitype.Submission{Branch: "main"}, []byte("x")).ID).ID
	_, err := w.Review.DecideMatching(t.Context(), auth.Operator(), decided, review.Filter{}, 1, review.Choice{State: finding.Ignore, Reason: "Generated."})
	apptest.Check(t, err)
	accept(t, w, kept["a scan with an active job"])

	all := maps.Clone(kept)
	maps.Copy(all, gone)
	sweep(t, w, all, nil)
	w.Exec(passTwoDays)
	w.Exec("UPDATE scans SET finished_at = now() WHERE id = $1", kept["a branch's latest"]) // Or the branch would be dead.
	sweep(t, w, kept, gone)
	if n := w.Count("SELECT count(*) FROM audit_events WHERE action = 'retention.scans' AND project = 'shop' AND detail LIKE '%3 findings: 2, 4, 9, 12.'"); n != 1 {
		t.Errorf("%d audit entries name the deleted scans", n)
	}
	if n := w.Count("SELECT count(*) FROM original_decisions"); n != 1 {
		t.Errorf("%d decisions can still be reapplied", n)
	}
	// The first scan stored the row that the later ones share.
	if page, err := w.Review.List(t.Context(), auth.Operator(), kept["the latest completed"], review.Query{}); err != nil || len(page.Items) != 1 {
		t.Errorf("the latest scan lists %+v, %v", page, err)
	}
}

func TestRetentionFreesScansWithOnlyCopiesAndTheirText(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	_, err := w.Projects.TurnOnAutoReapply(t.Context(), auth.Operator(), "shop")
	apptest.Check(t, err)
	decided := w.Scan("shop", "main", lint).ID
	_, err = w.Review.DecideMatching(t.Context(), auth.Operator(), decided, review.Filter{}, 1, review.Choice{State: finding.Ignore, Reason: "Generated."})
	apptest.Check(t, err)
	copied := w.Scan("shop", "main", lint, apptest.Finding{Snippet: "short-lived"}).ID
	released := w.Wait(w.Submit("shop", apitype.Submission{Branch: "main", Release: "v1"}, apptest.SARIF(lint)).ID).ID
	w.Exec("UPDATE scans SET baselines = '{}'")
	w.Scan("shop", "main", lint)
	w.Scan("shop", "main", lint)
	w.Exec(passTwoDays)
	sweep(t, w, map[string]int64{"the decided one": decided, "the release": released}, map[string]int64{"the one with a copy": copied})
	if rows := w.Count("SELECT count(*) FROM findings"); rows != 1 || w.Count("SELECT count(*) FROM alerts WHERE status = 'resolved' AND message <> ''") != 1 ||
		w.Count("SELECT count(*) FROM first_verdicts WHERE scan_id = $1", copied) != 1 {
		t.Errorf("%d rows of findings are left, or the alert or the first verdict is gone", rows)
	}
}

func TestRetentionKeepsWhatAnUnfinishedScanMayChoose(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{})
	w.Project("shop")
	first := w.Scan("shop", "main", lint).ID
	w.StopWorker()
	slow := w.Submit("shop", apitype.Submission{Branch: "main"}, apptest.SARIF(lint))
	w.Exec("UPDATE jobs SET available_at = now() + interval '1 hour' WHERE id = $1", slow.JobID)
	w.StartWorker(nil)
	for range 3 {
		w.Scan("shop", "main", lint)
	}
	// Nothing but the unfinished scan speaks for the first.
	w.Exec("UPDATE scans SET baselines = '{}'")
	w.Exec(passTwoDays)
	sweep(t, w, map[string]int64{"the scan before the unfinished one": first, "the unfinished one": slow.ID}, nil)
}

func TestRetentionDeletesOldFinishedJobsWithoutAScan(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.Options{NoWorker: true})
	const finish = "UPDATE jobs SET status = 'completed', finished_at = now() WHERE id = $1"
	old, active, recent := accept(t, w, 0), accept(t, w, 0), accept(t, w, 0)
	w.Exec(finish, old)
	w.Exec(passTwoDays)
	w.Exec(finish, recent)
	sweep(t, w, nil, nil)
	if w.Count("SELECT count(*) FROM jobs") != 2 || w.Count("SELECT count(*) FROM jobs WHERE id IN ($1, $2)", active, recent) != 2 {
		t.Error("the jobs left are not the active and the recent one")
	}
	if n := w.Count("SELECT count(*) FROM audit_events WHERE action = 'retention.jobs'"); n != 1 {
		t.Errorf("%d audit entries", n)
	}
}
