-- name: DecisionsCreate :batchone
INSERT INTO decisions (scan_id, scan_revision, kind, state, reason, expires_at, actor, client, undone_revision, ordinals, copies)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11) RETURNING id;

-- name: DecisionsBetween :many
SELECT id, kind, state, expires_at, ordinals, copies, actor, undone_revision, origin_scan_id, decided_at, scan_revision
FROM decisions WHERE scan_id = $1 AND scan_revision > @after AND scan_revision <= @upto ORDER BY scan_revision, id;

-- A copy that an earlier version wrote names only the scan and the author of its original, which is looked up by those.
-- undone_id is the first decision that an undo took back.
-- name: Decisions :many
SELECT id, scan_id, kind, state, reason, expires_at, actor, decided_at,
    coalesce((SELECT max(original.id) FROM original_decisions AS original
        WHERE decisions.origin_scan_id IS NOT NULL AND original.scan_id = decisions.origin_scan_id AND original.id <= decisions.id
            AND (original.actor, original.state, original.reason) = (decisions.origin_actor, decisions.state, decisions.reason)), 0)::bigint AS original_id,
    coalesce((SELECT min(undone.id) FROM decisions AS undone
        WHERE decisions.kind = 'undo' AND undone.scan_id = decisions.scan_id AND undone.scan_revision = decisions.undone_revision), 0)::bigint AS undone_id,
    origin_actor, origin_scan_id
FROM decisions WHERE decisions.id = ANY (@ids::bigint[]);

-- name: DecisionsWithCopies :many
SELECT id, scan_id, copies FROM decisions WHERE scan_id = ANY (@scan_ids::bigint[]) AND copies IS NOT NULL ORDER BY id;

-- name: DecisionsDeleting :many
SELECT scan_id, ordinals FROM decisions WHERE scan_id = ANY (@scan_ids::bigint[]) AND kind = 'deletion';

-- name: DecisionsRecent :many
WITH recent AS (
    SELECT DISTINCT own.scan_revision FROM decisions AS own
    WHERE own.scan_id = @scan_id AND own.actor = @actor AND own.kind IN ('decision', 'reapplied') ORDER BY own.scan_revision DESC LIMIT @most
)
SELECT made.scan_revision, made.kind, made.state, made.ordinals, made.decided_at
FROM decisions AS made JOIN recent ON recent.scan_revision = made.scan_revision WHERE made.scan_id = @scan_id ORDER BY made.id DESC;

-- name: DecisionsUndoing :many
SELECT undone_revision, ordinals FROM decisions WHERE scan_id = $1 AND scan_revision > @after AND undone_revision IS NOT NULL;

-- name: DecisionReasons :many
SELECT id, reason, ordinals FROM decisions WHERE scan_id = $1 AND scan_revision <= @upto ORDER BY scan_revision, id;

-- name: DecisionsCopiedByEarlierVersion :many
SELECT ordinals FROM decisions WHERE scan_id = $1 AND origin_scan_id IS NOT NULL;
