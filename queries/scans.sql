-- The job is made first and names its scan, so the id is drawn ahead.
-- name: ScanNextID :one
SELECT nextval(pg_get_serial_sequence('scans', 'id'))::bigint;

-- name: ScanCreate :exec
INSERT INTO scans (id, project_id, job_id, input, label, branch, commit, target, release) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: ScanHead :one
SELECT project_id, branch, findings_revision, is_unsettled(project_id, next_expiry, copies_checked_at) AS unsettled,
    EXISTS (SELECT FROM advice WHERE scan_id = scans.id) AS advised
FROM scans WHERE id = $1;

-- name: ScansByID :many
SELECT * FROM scans WHERE id = ANY (@ids::bigint[]) ORDER BY id;

-- OFFSET 0 makes each a lookup by key. A join that was planned while the tables were small would go on reading them whole.
-- name: ScansInFull :many
SELECT sqlc.embed(scans), sqlc.embed(jobs), sqlc.embed(projects),
    coalesce((SELECT verdict FROM first_verdicts WHERE scan_id = scans.id), scans.gate)::jsonb AS first_gate,
    is_unsettled(scans.project_id, scans.next_expiry, scans.copies_checked_at) AS unsettled,
    EXISTS (SELECT FROM artifacts WHERE scan_id = scans.id) AS has_sbom
FROM (SELECT DISTINCT unnest(@ids::bigint[]) AS id) AS wanted
JOIN LATERAL (SELECT * FROM scans WHERE scans.id = wanted.id OFFSET 0) AS scans ON true
JOIN LATERAL (SELECT * FROM jobs WHERE jobs.id = scans.job_id OFFSET 0) AS jobs ON true
JOIN LATERAL (SELECT * FROM projects WHERE projects.id = scans.project_id OFFSET 0) AS projects ON true
ORDER BY scans.id DESC;

-- name: ScanIDs :many
SELECT id FROM scans WHERE project_id = $1 AND id < @before ORDER BY id DESC LIMIT @most;

-- name: ScanIDsOfBranch :many
SELECT id FROM scans WHERE project_id = $1 AND branch = $2 AND id < @before ORDER BY id DESC LIMIT @most;

-- name: ScanBranches :many
SELECT branch FROM (SELECT id, branch FROM scans WHERE project_id = $1 ORDER BY id DESC LIMIT 1000) AS recent
WHERE branch <> '' GROUP BY branch ORDER BY max(id) DESC LIMIT 50;

-- Per project, the latest scan of the default branch, or else the latest of any.
-- name: ScanIDsLatest :many
SELECT coalesce(
    (SELECT max(id) FROM scans WHERE project_id = projects.id AND branch = projects.default_branch AND rechecks = 0),
    (SELECT max(id) FROM scans WHERE project_id = projects.id AND rechecks = 0), 0)::bigint
FROM projects WHERE projects.id = ANY (@project_ids::bigint[]);

-- FOR UPDATE would block the inserts that refer to the scan.
-- name: ScanLock :one
SELECT sqlc.embed(scans), clock_timestamp()::timestamptz AS now, undone_since(project_id, copies_checked_at) AS undone_since
FROM scans WHERE id = $1 FOR NO KEY UPDATE;

-- This also waits for the publications that share the scan's rows, and keeps new ones from doing so.
-- name: ScanLockForDeletion :exec
SELECT FROM scans WHERE id = $1 FOR UPDATE;

-- Keeps the scans and their findings from being deleted, and blocks nothing else.
-- name: ScansKeep :many
SELECT id, findings_revision FROM scans WHERE id = ANY (@ids::bigint[]) ORDER BY id FOR KEY SHARE;

-- name: ScansLockAwake :many
SELECT * FROM scans WHERE project_id = $1 AND NOT superseded AND NOT dormant AND finished_at IS NOT NULL ORDER BY id FOR NO KEY UPDATE;

-- name: ScanHasEvidence :one
SELECT (EXISTS (SELECT FROM findings WHERE id BETWEEN @first AND @last)
    OR EXISTS (SELECT FROM artifacts WHERE artifacts.scan_id = @scan_id)
    OR EXISTS (SELECT FROM facets WHERE facets.scan_id = @scan_id))::boolean;

-- name: ScanSetSource :exec
UPDATE scans SET branch = $2, commit = $3 WHERE id = $1;

-- name: ScanPublish :exec
WITH stored AS (INSERT INTO facets (scan_id, data, layout) VALUES (@id, @facets, @layout))
UPDATE scans SET findings_revision = 1, published_at = clock_timestamp(), cleanup = 'pending',
    summary = @summary, coverage = @coverage, baselines = @baselines, baseline_scans = @baseline_scans, baseline_branch = @baseline_branch,
    fixed = @fixed, fixed_findings = @fixed_findings
WHERE id = @id;

-- name: ScanFinish :exec
WITH finished AS (
    UPDATE scans SET status = @status, gate = @gate, cleanup = @cleanup, error_code = @error_code, error_detail = @error_detail, finished_at = clock_timestamp()
    WHERE scans.id = @id RETURNING scans.id, scans.project_id, scans.branch, scans.commit, scans.gate
)
INSERT INTO first_verdicts (scan_id, project_id, branch, commit, verdict, policy)
SELECT finished.id, finished.project_id, finished.branch, finished.commit, finished.gate, (SELECT projects.policy FROM projects WHERE projects.id = finished.project_id) FROM finished;

-- name: ScanRenew :exec
UPDATE scans SET findings_revision = $2, summary = $3, gate = $4, next_expiry = $5, blocklist = $6, copies_checked_at = $7 WHERE id = $1;

-- name: ScanSetCleanup :exec
UPDATE scans SET cleanup = $2 WHERE id = $1;

-- name: ScansWithExpiryDue :many
SELECT id, project_id FROM scans WHERE next_expiry <= now() AND NOT superseded AND NOT dormant;

-- name: ScansUnsettledOfBranch :many
SELECT id FROM scans WHERE project_id = $1 AND branch = $2 AND NOT superseded AND is_unsettled(project_id, next_expiry, copies_checked_at);

-- name: ScansUnsettledOfCommit :many
SELECT id FROM scans WHERE project_id = $1 AND commit = $2 AND commit <> '' AND is_unsettled(project_id, next_expiry, copies_checked_at);

-- name: ScansUnsettledAwake :many
SELECT id FROM scans WHERE project_id = $1 AND NOT superseded AND NOT dormant AND is_unsettled(project_id, next_expiry, copies_checked_at) ORDER BY id;

-- name: ProjectsWithQuietBranches :many
SELECT DISTINCT projects.id FROM scans JOIN projects ON projects.id = scans.project_id
WHERE NOT superseded AND NOT dormant AND release = '' AND branch <> default_branch AND finished_at < now() - @quiet::interval;

-- name: ScansMarkDormant :exec
UPDATE scans SET dormant = true
WHERE project_id = @project_id AND NOT superseded AND NOT dormant AND release = '' AND branch <> @default_branch AND finished_at < now() - @quiet::interval;

-- name: ScansWakeBranch :exec
UPDATE scans SET dormant = false WHERE project_id = $1 AND branch = $2 AND dormant;

-- A recheck counts once it has a result. Nobody waits for it.
-- name: ScansOfCommit :many
SELECT * FROM scans WHERE project_id = $1 AND commit = $2 AND commit <> '' AND (rechecks = 0 OR status IN ('completed', 'partial')) ORDER BY id;

-- name: ScansUnfinished :many
SELECT id, project_id, branch, release FROM scans WHERE project_id = ANY (@project_ids::bigint[]) AND finished_at IS NULL AND rechecks = 0;

-- name: ScansRecent :many
SELECT id, branch, commit, accepted_at, copies_checked_at FROM scans WHERE project_id = $1 AND published_at IS NOT NULL AND rechecks = 0 ORDER BY id DESC LIMIT @most;

-- Of the scans that stand for the default branch or a release, those that may hold copies of undone decisions.
-- name: ScansWatchedWithUndoneCopies :many
SELECT id FROM scans
WHERE project_id = @project_id AND NOT superseded AND NOT dormant AND (branch = @default_branch OR release <> '') AND undone_since(project_id, copies_checked_at)
ORDER BY id;

-- name: ScanDelete :exec
DELETE FROM scans WHERE id = $1;

