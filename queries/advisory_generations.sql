-- Whoever changes roles, deletes packs or queues an update holds this lock.
-- name: AdvisoryGenerationsLock :exec
SELECT pg_advisory_xact_lock(hashtext('vaglio advisory generations'));

-- name: AdvisoryGenerationOfJob :one
INSERT INTO advisory_generations (job_id, origin, created_by) VALUES ($1, $2, $3)
ON CONFLICT (job_id) DO UPDATE SET job_id = excluded.job_id RETURNING id;

-- name: AdvisoryGenerationSetRole :exec
UPDATE advisory_generations SET role = $2, role_since = clock_timestamp() WHERE id = $1;

-- name: AdvisoryGenerationsDeleteUnused :exec
DELETE FROM advisory_generations
WHERE role = 'retired' AND role_since < clock_timestamp() - @grace::interval
    OR role = 'building' AND NOT EXISTS (SELECT FROM jobs WHERE jobs.id = job_id AND finished_at IS NULL);

-- name: AdvisoryJobs :many
SELECT * FROM jobs WHERE kind = 'advisories' ORDER BY id DESC LIMIT $1;

-- name: AdvisoryLatestUpdate :one
SELECT sqlc.embed(jobs), (clock_timestamp() - created_at)::interval AS age
FROM jobs WHERE kind = 'advisories' AND payload ->> 'origin' = 'update' AND payload ->> 'only' IS NULL ORDER BY id DESC LIMIT 1;

-- name: AdvisoryJobsUnfinished :many
SELECT * FROM jobs WHERE kind = 'advisories' AND finished_at IS NULL;

-- Whether a download of that one ecosystem is unfinished, or failed a moment ago.
-- name: AdvisoryRecentlyDemanded :one
SELECT EXISTS (
    SELECT FROM jobs WHERE kind = 'advisories' AND payload ->> 'only' = @ecosystem::text
        AND (finished_at IS NULL OR status <> 'completed' AND finished_at > clock_timestamp() - @pause::interval)
);
