-- name: UndoCreate :exec
INSERT INTO undos (project_id, decided_at, undone_at)
SELECT original.project_id, min(original.decided_at), max(original.undone_at) FROM original_decisions AS original
WHERE original.id = ANY (@original_ids::bigint[]) GROUP BY original.project_id;

-- name: UndosUnspread :many
SELECT project_id, array_agg(id)::bigint[] AS ids FROM undos WHERE NOT spread GROUP BY project_id;

-- name: UndosMarkSpread :exec
UPDATE undos SET spread = true WHERE id = ANY (@ids::bigint[]);
