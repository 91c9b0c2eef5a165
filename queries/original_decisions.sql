-- A copy whose original was deleted with its scan, by an earlier version, serves as the original.
-- name: OriginalDecisionsCreate :batchexec
WITH original AS (
    INSERT INTO original_decisions (id, project_id, scan_id, branch, state, reason, expires_at, actor, decided_at)
    SELECT decisions.id, @project_id, coalesce(origin_scan_id, decisions.scan_id), @branch, decisions.state, decisions.reason, decisions.expires_at,
        coalesce(nullif(origin_actor, ''), decisions.actor), decisions.decided_at
    FROM decisions WHERE decisions.id = @id
)
INSERT INTO decided_identities (project_id, branch, decision_id, identities) VALUES (@project_id, @branch, @id, @identities);

-- name: OriginalDecisionsUndo :exec
UPDATE original_decisions SET undone_at = coalesce(sqlc.narg(undone_at)::timestamptz, clock_timestamp()), undone_by = @undone_by WHERE id = ANY (@ids::bigint[]);

-- name: OriginalDecisions :many
SELECT * FROM original_decisions WHERE id = ANY (@ids::bigint[]);

-- name: DecidedIdentitiesOnBranches :many
SELECT original.id, original.scan_id, original.state, original.expires_at, decided.identities
FROM decided_identities AS decided
JOIN LATERAL (SELECT * FROM original_decisions WHERE original_decisions.id = decided.decision_id LIMIT 1) AS original ON true
WHERE decided.project_id = @project_id AND decided.branch = ANY (@branches::text[]) AND original.undone_at IS NULL
ORDER BY original.id;

-- The decisions made on further branches, with what of each already holds on this one.
-- name: DecidedIdentitiesElsewhere :many
SELECT decided.decision_id, decided.identities, coalesce((SELECT here.identities FROM decided_identities AS here
    WHERE here.project_id = @project_id AND here.branch = @branch AND here.decision_id = decided.decision_id), '')::bytea AS here
FROM decided_identities AS decided
JOIN LATERAL (SELECT * FROM original_decisions WHERE original_decisions.id = decided.decision_id LIMIT 1) AS original ON true
WHERE decided.project_id = @project_id AND decided.branch NOT IN ('', @branch, @default_branch::text)
    AND decided.branch = original.branch AND original.undone_at IS NULL;

-- name: DecidedIdentitiesAdd :exec
INSERT INTO decided_identities (project_id, branch, decision_id, identities) VALUES ($1, $2, $3, $4)
ON CONFLICT (project_id, branch, decision_id) DO UPDATE SET identities = decided_identities.identities || excluded.identities;

-- name: DecidedIdentitiesCopyBranch :exec
INSERT INTO decided_identities (project_id, branch, decision_id, identities)
SELECT old.project_id, @to_branch, old.decision_id, old.identities FROM decided_identities AS old WHERE old.project_id = @project_id AND old.branch = @from_branch
ON CONFLICT DO NOTHING;

-- Every decision on any of the identities, on any branch.
-- name: OriginalDecisionsOn :many
SELECT original.* FROM decided_identities AS decided JOIN original_decisions AS original ON original.id = decided.decision_id
WHERE decided.project_id = @project_id AND decided.branch = original.branch
    AND EXISTS (SELECT FROM unnest(@identities::uuid[]) AS wanted WHERE position(uuid_send(wanted) IN decided.identities) > 0)
ORDER BY original.id;

-- name: DecidedIdentitiesFromScan :many
SELECT decided.identities FROM original_decisions AS original JOIN decided_identities AS decided ON decided.decision_id = original.id
WHERE original.scan_id = $1;

-- name: ProjectHasFixedDecisions :one
SELECT EXISTS (SELECT FROM original_decisions WHERE project_id = $1 AND state = 'fixed');
