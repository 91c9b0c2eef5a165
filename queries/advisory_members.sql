-- One statement reads both generations, so that it never sees half an activation.
-- name: AdvisoryMembersInUse :many
SELECT sqlc.embed(advisory_generations), sqlc.embed(advisory_members), sqlc.embed(advisory_packs)
FROM advisory_generations
JOIN advisory_members ON advisory_members.generation_id = advisory_generations.id
JOIN advisory_packs ON advisory_packs.id = advisory_members.pack_id
WHERE advisory_generations.role IN ('active', 'previous') ORDER BY advisory_members.ecosystem;

-- name: AdvisoryMembersOfJob :many
SELECT advisory_members.* FROM advisory_members JOIN advisory_generations ON advisory_generations.id = generation_id
WHERE job_id = $1 ORDER BY ecosystem;

-- name: AdvisoryMemberAdd :exec
INSERT INTO advisory_members (generation_id, ecosystem, pack_id, fetched_at, source, etag, last_modified)
VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING;

-- name: AdvisoryMemberDelete :exec
DELETE FROM advisory_members WHERE generation_id = $1 AND ecosystem = $2;
