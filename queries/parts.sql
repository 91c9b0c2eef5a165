-- name: PartsOfRefs :many
SELECT * FROM parts WHERE project_id = $1 AND ref = ANY (@refs::text[]) ORDER BY id;

-- name: PartsByID :many
SELECT * FROM parts WHERE id = ANY (@ids::bigint[]) ORDER BY id;

-- name: PartsAttemptedBy :many
SELECT * FROM parts WHERE id = ANY (ARRAY(SELECT part_id FROM part_scans WHERE scan_id = $1)) ORDER BY id;

-- name: PartsOfDefaultBranches :many
SELECT own.* FROM projects
JOIN LATERAL (SELECT * FROM parts WHERE parts.project_id = projects.id AND parts.ref = 'refs/heads/' || projects.default_branch OFFSET 0) AS own ON true
WHERE projects.id = ANY (@project_ids::bigint[]) ORDER BY own.id;

-- name: PartCreate :one
INSERT INTO parts (project_id, ref, target, source, failed, scanner) VALUES ($1, $2, $3, $4, $5, $6) RETURNING *;

-- name: PartsSave :batchexec
UPDATE parts SET latest_scan_id = $2, whole_scan_id = $3, scan_ids = $4 WHERE id = $1;

-- name: PartDelete :exec
DELETE FROM parts WHERE id = $1;

-- name: PartScansAdd :exec
INSERT INTO part_scans (part_id, scan_id, whole) SELECT unnest(@part_ids::bigint[]), @scan_id, unnest(@whole::boolean[]);

-- name: PartScansDelete :exec
DELETE FROM part_scans WHERE scan_id = $1;

-- The attempts before a scan, back to the last one that was whole.
-- name: PartScansBefore :many
SELECT scan_id, whole FROM part_scans
WHERE part_scans.part_id = @part_id AND part_scans.scan_id < @before AND part_scans.scan_id >= coalesce((
    SELECT last.scan_id FROM part_scans AS last WHERE last.part_id = @part_id AND last.scan_id < @before AND last.whole ORDER BY last.scan_id DESC LIMIT 1), 0)
ORDER BY scan_id DESC;

-- name: ScansMarkSuperseded :exec
UPDATE scans SET superseded = NOT superseded
WHERE scans.id = ANY (@ids::bigint[]) AND superseded = EXISTS (
    SELECT FROM part_scans JOIN parts ON parts.id = part_id
    WHERE part_scans.scan_id = scans.id AND (scans.id = ANY (parts.scan_ids) OR scans.id IN (parts.latest_scan_id, parts.whole_scan_id)));

-- name: ReleaseAdd :one
INSERT INTO releases (project_id, name, created_at) VALUES ($1, $2, $3)
ON CONFLICT (project_id, name) DO UPDATE SET created_at = least(releases.created_at, excluded.created_at) RETURNING *;

-- name: Release :one
SELECT * FROM releases WHERE project_id = $1 AND name = $2;

-- name: Releases :many
SELECT * FROM releases WHERE project_id = $1 ORDER BY retired_at IS NOT NULL, created_at DESC LIMIT @most;

-- name: ReleaseRetire :execrows
UPDATE releases SET retired_at = clock_timestamp() WHERE project_id = $1 AND name = $2 AND retired_at IS NULL;

-- name: GateCounts :many
SELECT * FROM gate_counts WHERE project_id = ANY (@project_ids::bigint[]);

-- name: GateCountsSave :exec
INSERT INTO gate_counts (project_id, counts) VALUES ($1, $2) ON CONFLICT (project_id) DO UPDATE SET counts = excluded.counts;

-- name: HistoryBacklogTake :one
DELETE FROM history_backlog WHERE history_backlog.project_id = $1
    AND scan_id = (SELECT min(first.scan_id) FROM history_backlog AS first WHERE first.project_id = $1)
RETURNING scan_id;

-- name: HistoryCaughtUp :exec
UPDATE projects SET history_pending = false WHERE id = $1;

-- name: ProjectsWithHistoryPending :many
SELECT id FROM projects WHERE history_pending ORDER BY id;
