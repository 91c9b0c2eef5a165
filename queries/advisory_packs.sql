-- name: AdvisoryPackCreate :one
INSERT INTO advisory_packs (ecosystem, blob_id, digest, size, records, packages, newest) VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING *;

-- name: AdvisoryPackByDigest :one
SELECT * FROM advisory_packs WHERE digest = $1 ORDER BY id DESC LIMIT 1;

-- name: AdvisoryPacksDeleteUnused :exec
DELETE FROM advisory_packs WHERE NOT EXISTS (SELECT FROM advisory_members WHERE pack_id = advisory_packs.id);

-- name: AdvisoryPackByID :one
SELECT * FROM advisory_packs WHERE id = $1;
