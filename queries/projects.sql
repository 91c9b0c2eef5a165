-- name: ProjectCreate :one
INSERT INTO projects (name, default_branch, policy, engines, folder, folder_host, default_branch_assumed)
VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *;

-- No unique index can keep names apart regardless of case, since older databases may hold both shop and Shop.
-- name: ProjectNamesLock :exec
SELECT pg_advisory_xact_lock(hashtext('vaglio project names'));

-- name: ProjectNamesInAnyCase :many
SELECT name FROM projects WHERE lower(name COLLATE "C") = lower(sqlc.arg(name)::text COLLATE "C");

-- name: ProjectByName :one
SELECT * FROM projects WHERE name = $1;

-- name: ProjectByID :one
SELECT * FROM projects WHERE id = $1;

-- name: ProjectByFolder :one
SELECT * FROM projects WHERE folder = $1 AND folder_host = $2 ORDER BY id LIMIT 1;

-- name: Projects :many
SELECT * FROM projects WHERE @every::boolean OR id = ANY (@ids::bigint[]) ORDER BY lower(name), id;

-- Whoever changes a scan's verdict or the project's history holds this, so those changes happen one at a time.
-- name: ProjectLockForScan :one
SELECT * FROM projects WHERE projects.id = (SELECT project_id FROM scans WHERE scans.id = $1) FOR NO KEY UPDATE;

-- name: ProjectShareForScan :one
SELECT * FROM projects WHERE projects.id = (SELECT project_id FROM scans WHERE scans.id = $1) FOR SHARE;

-- name: ProjectLock :one
SELECT * FROM projects WHERE id = $1 FOR NO KEY UPDATE;

-- This also keeps out new scans and jobs.
-- name: ProjectLockForDeletion :one
SELECT * FROM projects WHERE id = $1 FOR UPDATE;

-- name: ProjectSave :one
UPDATE projects SET revision = revision + 1, default_branch = $2, policy = $3, allow_reapply = $4,
    engines = $5, exclusions = $6, forge_url = $7, default_branch_assumed = $8, auto_reapply_by = $9, fix_days = $10
WHERE id = $1 RETURNING *;

-- name: ProjectSettleDefaultBranch :one
UPDATE projects SET default_branch_assumed = false, default_branch = $2, revision = revision + (default_branch <> $2)::integer
WHERE id = $1 RETURNING *;

-- name: ProjectDelete :exec
DELETE FROM projects WHERE id = $1;

-- name: ProjectsByID :many
SELECT * FROM projects WHERE id = ANY (@ids::bigint[]) ORDER BY id;
