-- name: WatchCreate :exec
INSERT INTO sbom_watches (scan_id, generation, matches, exploited, packages) VALUES ($1, $2, $3, $4, $5);

-- The SBOMs that stand for a default branch or a watched release, and were last matched against another generation.
-- One is left out while a scan that may replace it is under way, and for a while after its recheck failed.
-- This runs every few seconds, so it starts from the watched refs and reads no other branch's parts.
-- Each update makes the statistics on generations wrong, so OFFSET 0 fixes the order of the joins.
-- name: WatchesDue :many
SELECT DISTINCT parts.latest_scan_id
FROM projects
CROSS JOIN LATERAL (
    SELECT 'refs/heads/' || projects.default_branch AS ref
    UNION ALL SELECT 'refs/tags/' || releases.name FROM releases WHERE releases.project_id = projects.id AND retired_at IS NULL) AS watched
CROSS JOIN LATERAL (
    SELECT own.ref, own.latest_scan_id FROM parts AS own
    WHERE own.project_id = projects.id AND own.ref = watched.ref AND own.scanner = @matcher AND NOT own.failed OFFSET 0) AS parts
WHERE NOT projects.history_pending
    AND EXISTS (
        SELECT FROM sbom_watches WHERE sbom_watches.scan_id = parts.latest_scan_id
            AND sbom_watches.generation <> @generation AND sbom_watches.packages IS DISTINCT FROM '' OFFSET 0)
    AND NOT EXISTS (
        SELECT FROM scans WHERE scans.project_id = projects.id AND scans.finished_at IS NULL
            AND (scans.input = 'folder' OR parts.ref IN ('refs/heads/' || scans.branch, 'refs/tags/' || scans.release)))
    AND NOT EXISTS (
        SELECT FROM scans AS standing JOIN scans AS tried ON tried.rechecks <> 0 AND tried.rechecks = coalesce(nullif(standing.rechecks, 0), standing.id)
        WHERE standing.id = parts.latest_scan_id AND tried.status IN ('failed', 'cancelled') AND tried.finished_at > clock_timestamp() - @pause::interval)
ORDER BY parts.latest_scan_id;

-- name: Watches :many
SELECT * FROM sbom_watches WHERE scan_id = ANY (@scan_ids::bigint[]) ORDER BY scan_id;

-- name: WatchSetPackages :exec
UPDATE sbom_watches SET packages = $2 WHERE scan_id = $1;

-- name: WatchesConfirm :exec
UPDATE sbom_watches SET generation = @generation WHERE scan_id = ANY (@scan_ids::bigint[]);

-- name: WatchLatestJob :one
SELECT * FROM jobs WHERE kind = 'watch' ORDER BY id DESC LIMIT 1;

-- name: RechecksUnfinished :one
SELECT count(*) FROM scans WHERE finished_at IS NULL AND rechecks <> 0;

-- name: RecheckCreate :exec
INSERT INTO scans (id, project_id, job_id, input, label, branch, commit, target, release, rechecks, reported_at)
SELECT @id, origin.project_id, @job_id, origin.input, @label, @branch, origin.commit, origin.target, @release, origin.id, origin.accepted_at
FROM scans AS origin WHERE origin.id = @origin_id;

-- name: RechecksOf :many
SELECT id FROM scans WHERE rechecks = $1 AND rechecks <> 0 ORDER BY id;

-- Includes the rechecks, unlike ScansUnfinished.
-- name: ScansUnderWay :many
SELECT input, branch, release FROM scans WHERE project_id = $1 AND finished_at IS NULL;

-- A submission holds this from drawing its id until it commits, so that ScanOrderClaim sees every scan with a lower id.
-- name: ScanOrderShare :exec
SELECT pg_advisory_xact_lock_shared(hashtextextended('vaglio scan order', @project_id::bigint));

-- name: ScanOrderClaim :one
SELECT pg_try_advisory_xact_lock(hashtextextended('vaglio scan order', @project_id::bigint))::boolean;

-- name: ProjectsBehindCatalogue :many
SELECT id FROM projects WHERE (policy ->> 'fail_on_exploited')::boolean AND kev_digest <> $1 ORDER BY id;

-- name: ProjectSetCatalogue :exec
UPDATE projects SET kev_digest = $2 WHERE id = $1;
