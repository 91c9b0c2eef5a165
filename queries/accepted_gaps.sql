-- name: AcceptedGaps :many
SELECT * FROM accepted_gaps WHERE project_id = $1 ORDER BY name;

-- A gap that is accepted already keeps its first reason.
-- name: AcceptedGapAdd :execrows
INSERT INTO accepted_gaps (project_id, name, reason, accepted_by) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING;

-- name: AcceptedGapDelete :execrows
DELETE FROM accepted_gaps WHERE project_id = $1 AND name = $2;
