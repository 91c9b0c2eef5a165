package chaos

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// letDaysPass makes the scans that ended a while ago two days older. It stops before the oldest unfinished scan of each
// project, so that all events keep their order. It takes no lock that the product could be waiting for in turn.
const letDaysPass = `
WITH old AS (
	SELECT scans.id FROM scans JOIN jobs ON jobs.id = job_id
	WHERE scans.finished_at BETWEEN $1::timestamptz - interval '1 day' AND $1 AND coalesce(idempotency_key, '') <> ALL ($2)
		AND scans.finished_at < ALL (SELECT accepted_at FROM scans AS other WHERE other.project_id = scans.project_id AND other.finished_at IS NULL)
	FOR NO KEY UPDATE OF scans SKIP LOCKED
), aged AS (
	UPDATE scans SET accepted_at = accepted_at - interval '2 days', published_at = published_at - interval '2 days', finished_at = finished_at - interval '2 days'
	WHERE id IN (SELECT id FROM old) RETURNING id
)
UPDATE history.endings SET aged_at = clock_timestamp() WHERE scan IN (SELECT id FROM aged)`

// killWorkerInRetention gives retention something to delete. A worker runs it at its start, and is killed at one of its commits.
func killWorkerInRetention(w *world, n *node, random *rand.Rand) bool {
	if !w.await(`SELECT FROM scans WHERE superseded AND release = '' AND finished_at BETWEEN now() - interval '1 day' AND now() - interval '3 seconds' HAVING count(*) > 15`) {
		return false
	}
	n.stop()
	// A key is forgotten with its scan, so a scan stays young while its submitter may still repeat it.
	w.mutex.Lock()
	before, unanswered := time.Now().Add(-3*time.Second), slices.AppendSeq([]string{}, maps.Keys(w.unanswered))
	w.mutex.Unlock()
	if _, err := w.pool.Exec(context.Background(), letDaysPass, before, unanswered); err != nil {
		w.note("the scans did not age: %v", err)
	}
	set := n.link.setTrap(deletionCommit, 0)
	n.restart()
	c := n.link.collect(set, patience())
	if c == nil {
		return false
	}
	if random.IntN(2) == 0 {
		c.loseReply()
	}
	killAndTime(w, n, c.cut)
	return true
}
