package chaos

import "slices"

// starved is true of a scan with an engine that met the full disk, which rightly makes it partial.
const starved = `coalesce(scans.coverage::text LIKE '%no space left%', false)`

// checkJobs compares what submitters and cancellers were told with the jobs and their history.
func (w *world) checkJobs() {
	type row struct {
		Key, JobStatus, Status, Code string
		Scan, Job                    int64
		Attempt                      int
		Starved                      bool
	}
	rows, err := query[row](w, `SELECT idempotency_key, jobs.status, scans.status, jobs.error_code, scans.id, jobs.id, attempt, `+starved+`
		FROM history.all_jobs AS jobs JOIN history.all_scans AS scans ON scans.job_id = jobs.id
		WHERE rechecks = 0 AND idempotency_key <> ALL ($1)`, w.strays)
	w.must(err)
	stored := map[string]row{}
	for _, r := range rows {
		stored[r.Key] = r
	}
	if len(rows) != len(w.submissions) {
		w.violate(endsOnce, "%d submissions made %d scans", len(w.submissions), len(rows))
	}
	for _, s := range w.submissions {
		r := stored[s.key]
		cancel, asked := w.cancels[s.job]
		ending := r.Status
		var right bool
		switch {
		case r.Scan != s.scan || r.Job != s.job:
		case r.Status == "cancelled":
			right = asked && r.JobStatus == "cancelled"
		case cancel == confirmed:
		case r.Status == "failed" && r.Code != "report_invalid":
			ending = "failed after every attempt was struck"
			right = r.JobStatus == "failed" && r.Attempt == attempts && slices.Contains([]string{"attempts_exhausted", "scanner_unreachable", "unavailable", "internal"}, r.Code)
		case r.Status == "failed":
			ending, right = "failed as a cut-off report should", s.status == "failed" && r.JobStatus == "failed"
		case r.Starved:
			ending, right = "partial for a full disk", r.Status == "partial" && r.JobStatus == "completed"
		default:
			right = r.Status == s.status && r.JobStatus == "completed"
		}
		if w.count("scans "+ending, 1); !right {
			w.violate(endsOnce, "%+v (asked to cancel: %t) ended as %+v", s, asked, r)
		}
	}
	w.forbid(endsOnce, `SELECT format('job %s has no scan', id) FROM jobs
		WHERE kind IN ('scan', 'recheck') AND NOT EXISTS (SELECT FROM scans WHERE job_id = jobs.id)`)
	w.forbid(endsOnce, `SELECT format('job %s ended %s times', id, endings) FROM history.all_jobs, LATERAL (
		SELECT count(*) AS endings FROM history.jobs WHERE job = id AND after->>'status' IN ('completed', 'failed', 'cancelled')) AS history
		WHERE endings <> 1`)
	w.forbid(endsOnce, `SELECT format('the %s job %s failed in attempt %s: %s', kind, id, attempt, error_detail) FROM history.all_jobs
		WHERE kind IN ('recheck', 'watch', 'advisories') AND status = 'failed' AND attempt < max_attempts`)
	w.forbid(endsOnce, `SELECT format('job %s changed its run, deadline or limit: %s', job, after) FROM history.jobs
		WHERE after->'run_id' <> before->'run_id' OR before->>'deadline' <> after->>'deadline' OR (after->'attempt')::int > $1`, attempts)
	w.forbid(noMistake, `SELECT format('job %s: %s', id, history) FROM history.all_jobs WHERE history::text ~ $1`, mistake.String())
	w.tally("writes to jobs checked", `history.jobs`)
	w.tally("claims of an expired lease", `history.jobs WHERE after->'claim' <> before->'claim' AND before->>'lease_expires_at' IS NOT NULL`)
	w.tally("scans that ended with clean-up pending", `history.all_jobs WHERE kind = 'cleanup' AND payload @> '{"scanner_persisted": true}'`)
}

// checkOwnership goes through every write to a job. A claim must find it free; any other write by a
// worker must come from the host, and the transaction, that holds the claim, and begin before the lease's end.
func (w *world) checkOwnership() {
	w.forbid(noStaleWrite, `SELECT format('%s took job %s from %s before the lease had expired', writer, job, before->>'worker') FROM history.jobs
		WHERE after->'claim' <> before->'claim' AND (before->>'lease_expires_at')::timestamptz > written_at`)
	w.forbid(noStaleWrite, `SELECT format('%s (%s) wrote to job %s at %s, which was with %s under claim %s until %s',
			writer, tag, job, asked_at, before->>'worker', before->'claim', before->>'lease_expires_at')
		FROM history.jobs
		WHERE writer LIKE 'worker-%' AND after->'claim' = before->'claim' AND (
			starts_with(before->>'worker', writer || '/')
			AND (before->>'lease_expires_at')::timestamptz > asked_at
			AND tag IN ('vaglio', format('vaglio job %s claim %s', job, before->'claim'))) IS NOT TRUE`)
}

func (w *world) tally(what, rows string) {
	counted, err := query[struct{ N int }](w, "SELECT count(*) FROM "+rows)
	w.must(err)
	w.count(what, counted[0].N)
}

// checkCleanups holds each "done" against what the scanner really answered.
func (w *world) checkCleanups() {
	for _, n := range w.workers {
		if n.gateway == nil {
			continue
		}
		runs, err := query[struct{ ID string }](w, `SELECT run_id FROM history.all_jobs AS jobs JOIN history.all_scans AS scans ON scans.job_id = jobs.id
			WHERE cleanup = 'done' AND checkpoint->>'scanner' = $1`, n.gateway.URL)
		w.must(err)
		for _, run := range runs {
			if _, dropped := n.gateway.dropped.Load(run.ID); !dropped {
				w.violate(nothingLeft, "run %s counts as cleaned, and its scanner never said so", run.ID)
			}
		}
	}
	w.forbid(nothingLeft, `SELECT format('the clean-up of scan %s is still pending', id) FROM history.all_scans WHERE cleanup = 'pending'`)
}
