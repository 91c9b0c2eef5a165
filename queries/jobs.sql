-- Jobs are shared fairly between projects. They are claimed in order of turn, and a new job gets the turn
-- after its project's last unfinished one, so a project with many jobs delays another by one job at most.
-- The turn is never lower than that of the next job waiting. Otherwise a project whose only job has been
-- running for a long time, and so has an old turn, could put many jobs at the front of the queue.
-- name: JobCreate :one
INSERT INTO jobs (kind, project_id, subject, client, submitted_by, idempotency_key, command_digest, payload, blob_id,
    host, max_attempts, wait_deadline, turn)
VALUES (@kind, @project_id, @subject, @client, @submitted_by, @idempotency_key, @command_digest, @payload, @blob_id,
    @host, @max_attempts, CASE WHEN @host::text <> '' THEN clock_timestamp() + @max_wait::interval END,
    greatest(
        (SELECT turn + 1 FROM jobs WHERE project_id = @project_id AND kind = @kind AND finished_at IS NULL ORDER BY turn DESC LIMIT 1),
        coalesce(
            (SELECT turn FROM jobs WHERE kind = @kind AND finished_at IS NULL AND claim = 0 ORDER BY turn LIMIT 1),
            (SELECT turn FROM jobs WHERE kind = @kind AND finished_at IS NULL ORDER BY turn DESC LIMIT 1),
            0)))
ON CONFLICT (client, kind, idempotency_key) WHERE idempotency_key IS NOT NULL DO NOTHING
RETURNING *;

-- name: JobByKey :one
SELECT * FROM jobs WHERE client = $1 AND kind = $2 AND idempotency_key = $3;

-- name: JobByID :one
SELECT * FROM jobs WHERE id = $1;

-- A job that is cancelling, out of attempts or out of time is claimed only to be finished, by any host.
-- name: JobClaim :one
WITH chosen AS (
    SELECT candidate.id, ending.code
    FROM jobs AS candidate, LATERAL (SELECT CASE
        WHEN candidate.status = 'cancelling' THEN 'cancelled'
        WHEN candidate.deadline <= clock_timestamp() THEN 'deadline_exceeded'
        WHEN candidate.wait_deadline <= clock_timestamp() THEN 'wait_exceeded'
        WHEN candidate.attempt >= candidate.max_attempts THEN 'attempts_exhausted'
        ELSE '' END AS code) AS ending
    WHERE candidate.kind = @kind AND candidate.finished_at IS NULL
        AND (candidate.lease_expires_at IS NULL OR candidate.lease_expires_at <= clock_timestamp())
        AND (ending.code <> '' OR (@may_work::boolean AND candidate.available_at <= clock_timestamp() AND candidate.host IN ('', @host::text)))
    ORDER BY candidate.turn, candidate.id
    LIMIT 1
    FOR NO KEY UPDATE OF candidate SKIP LOCKED
)
UPDATE jobs SET
    status = CASE status WHEN 'cancelling' THEN status ELSE 'leased' END,
    history = CASE WHEN lease_expires_at IS NULL THEN history ELSE job_history(jobs, 'The lease expired.') END,
    attempt = attempt + (chosen.code = '')::int, claim = claim + 1, revision = revision + 1, protected = false,
    worker = @worker, heartbeat_at = clock_timestamp(), lease_expires_at = clock_timestamp() + @lease::interval
FROM chosen WHERE jobs.id = chosen.id
RETURNING sqlc.embed(jobs), chosen.code::text AS ending;

-- name: JobRenew :one
UPDATE jobs SET heartbeat_at = clock_timestamp(), lease_expires_at = clock_timestamp() + @lease::interval,
    stage = @stage, progress = @progress, revision = revision + (stage <> @stage OR progress <> @progress)::int
WHERE id = @id AND job_is_owned(jobs, @worker::text, @attempt::int, @claim::int)
RETURNING status, coalesce(deadline <= clock_timestamp(), false)::boolean AS overdue;

-- name: JobHold :one
SELECT checkpoint FROM jobs WHERE id = @id AND job_is_owned(jobs, @worker::text, @attempt::int, @claim::int) FOR NO KEY UPDATE;

-- name: JobAdvance :one
UPDATE jobs SET revision = revision + 1, stage = @stage, progress = @progress, checkpoint = coalesce(sqlc.narg(checkpoint), checkpoint),
    status = CASE status WHEN 'cancelling' THEN status ELSE 'running' END, protected = @protected, wait_deadline = NULL,
    started_at = coalesce(started_at, clock_timestamp()), deadline = coalesce(deadline, clock_timestamp() + @time_allowed::interval)
WHERE id = @id AND job_is_owned(jobs, @worker::text, @attempt::int, @claim::int)
RETURNING status;

-- A failed attempt starts the job's deadline even if it stored no step. Waiting does not start it.
-- name: JobRelease :execrows
UPDATE jobs SET revision = revision + 1, status = CASE status WHEN 'cancelling' THEN status ELSE 'queued' END,
    stage = @stage, protected = false, history = job_history(jobs, @cause::text), worker = '', lease_expires_at = NULL,
    attempt = attempt - @refund::int, error_code = @error_code, error_detail = @error_detail,
    available_at = clock_timestamp() + @delay::interval,
    started_at = coalesce(started_at, CASE @stage WHEN 'retrying' THEN clock_timestamp() END),
    deadline = coalesce(deadline, CASE @stage WHEN 'retrying' THEN clock_timestamp() + @time_allowed::interval END),
    wait_deadline = CASE WHEN @max_wait::interval > '0' THEN coalesce(wait_deadline, clock_timestamp() + @max_wait::interval) ELSE wait_deadline END
WHERE id = @id AND job_is_owned(jobs, @worker::text, @attempt::int, @claim::int);

-- If a cancel request was stored first, the job ends as cancelled whatever its result.
-- name: JobFinish :one
UPDATE jobs SET revision = revision + 1, stage = 'finished', protected = false, progress = @progress,
    status = CASE WHEN status = 'cancelling' THEN 'cancelled' WHEN @error_code::text <> '' THEN 'failed' ELSE 'completed' END,
    error_code = CASE status WHEN 'cancelling' THEN '' ELSE @error_code END,
    error_detail = CASE status WHEN 'cancelling' THEN '' ELSE @error_detail::text END,
    history = CASE @cause::text WHEN '' THEN history ELSE job_history(jobs, @cause::text) END,
    finished_at = clock_timestamp(), lease_expires_at = NULL, blob_id = NULL
WHERE id = @id AND job_is_owned(jobs, @worker::text, @attempt::int, @claim::int)
RETURNING *;

-- name: JobCancel :one
UPDATE jobs SET revision = revision + 1, status = 'cancelling', cancel_requested_at = clock_timestamp()
WHERE id = $1 AND status IN ('queued', 'leased', 'running') AND NOT protected
RETURNING *;

-- name: Jobs :many
SELECT sqlc.embed(jobs), coalesce((SELECT name FROM projects WHERE projects.id = jobs.project_id), '')::text AS project
FROM jobs
WHERE jobs.id < @before AND @kind::text IN ('', kind) AND @status::text IN ('', status)
    AND (@project_id::bigint = 0 OR project_id = @project_id)
ORDER BY jobs.id DESC LIMIT @most;

-- name: JobsActiveOn :one
SELECT count(*) FROM jobs WHERE subject = $1 AND finished_at IS NULL;

-- Webhook deliveries are left out, so that a receiver that does not answer cannot delay a project's deletion.
-- name: JobsActiveIn :one
SELECT count(*) FROM jobs WHERE project_id = $1 AND kind <> 'webhook' AND finished_at IS NULL;

-- name: JobsWithInput :one
SELECT count(*) FROM jobs WHERE blob_id IS NOT NULL;

-- name: JobsDeleteOn :exec
DELETE FROM jobs WHERE subject = $1;
