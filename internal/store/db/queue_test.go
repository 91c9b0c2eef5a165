package db

import "testing"

// The plan is cached while the queue is empty, as on a server that gets a burst of scans.
func TestANewJobReadsFewBuffersHoweverManyWait(t *testing.T) {
	conn, seed := connect(t)
	seed(`INSERT INTO projects (name, default_branch, policy, engines) VALUES ('busy', 'main', '{}', '{}'), ('quiet', 'main', '{}', '{}'); ANALYZE`)
	// A project with many jobs, whose first half is waiting for another attempt.
	const fillQueue = `INSERT INTO jobs (kind, project_id, client, submitted_by, command_digest, payload, max_attempts, turn, claim)
		SELECT 'scan', 1, 'ci', 'ci', '', '{}', 3, n, (n <= 5000)::integer FROM generate_series(1, 10000) AS n`
	buffersFor := func(projectID int64) int64 {
		return mostBuffersRead(t, conn, func(q *Queries) error {
			job, err := q.JobCreate(t.Context(), JobCreateParams{Kind: "scan", ProjectID: &projectID, CommandDigest: []byte{}, Payload: []byte("{}"), MaxAttempts: 3})
			if err != nil {
				return err
			}
			return q.ScanCreate(t.Context(), ScanCreateParams{ID: job.ID, ProjectID: projectID, JobID: job.ID, Input: "report"})
		})
	}
	buffersFor(1)
	for _, stage := range []string{fillQueue, "ANALYZE"} {
		seed(stage)
		if busy, quiet := buffersFor(1), buffersFor(2); max(busy, quiet) > 2*mostBuffers {
			t.Errorf("after %.20q, a job and its scan read %d buffers in the busy project and %d in the quiet one", stage, busy, quiet)
		}
	}
}
