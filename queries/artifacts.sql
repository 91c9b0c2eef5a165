-- name: ArtifactCreate :exec
INSERT INTO artifacts (scan_id, kind, blob_id, size, digest, provenance, head) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: Artifact :one
SELECT * FROM artifacts WHERE scan_id = $1 AND kind = $2;
