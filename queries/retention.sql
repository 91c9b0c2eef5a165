-- A scan that a person decided on stays. A scan that stood when an unfinished one was accepted stays too, since that may compare itself with it.
-- A scan outlasts its rechecks. Those of dead branches are listed even while they still stand, for a forecast.
-- name: RetentionExpiredScans :many
WITH dead AS MATERIALIZED (SELECT dead_refs(@project_id::bigint, @keep::interval) AS ref)
SELECT id FROM scans
WHERE scans.project_id = @project_id AND (superseded OR 'refs/heads/' || branch IN (SELECT ref FROM dead)) AND release = '' AND finished_at < now() - @keep::interval
    AND NOT EXISTS (SELECT FROM decisions WHERE decisions.scan_id = scans.id AND kind = 'decision')
    AND NOT EXISTS (SELECT FROM jobs WHERE jobs.subject = scans.id AND jobs.finished_at IS NULL)
    AND NOT EXISTS (SELECT FROM scans AS unfinished WHERE unfinished.project_id = @project_id AND unfinished.finished_at IS NULL AND unfinished.accepted_at < (
        SELECT min(later.finished_at) FROM scans AS later WHERE later.project_id = @project_id AND later.branch = scans.branch AND later.id > scans.id))
    AND NOT EXISTS (SELECT FROM scans AS recheck WHERE recheck.rechecks = scans.id AND recheck.rechecks <> 0)
    AND id NOT IN (
        SELECT baseline.value::bigint FROM scans AS standing, jsonb_each_text(standing.baselines) AS baseline
        WHERE standing.project_id = @project_id AND NOT standing.superseded
            AND (standing.release <> '' OR 'refs/heads/' || standing.branch NOT IN (SELECT ref FROM dead)))
ORDER BY id LIMIT @most;

-- name: RetentionDeadRefs :many
SELECT dead_refs(@project_id::bigint, @keep::interval)::text LIMIT @most;

-- name: RetentionDeleteJobs :execrows
DELETE FROM jobs WHERE id IN (
    SELECT old.id FROM jobs AS old WHERE old.subject IS NULL AND old.finished_at < clock_timestamp() - @keep::interval
    ORDER BY old.id LIMIT @most FOR UPDATE SKIP LOCKED);
