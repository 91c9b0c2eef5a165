-- name: ScanListCreate :exec
INSERT INTO scan_lists (scan_id, kind, digest, stored_under) VALUES ($1, $2, $3, $4);

-- name: ScanListsLike :many
SELECT * FROM scan_lists WHERE scan_id = ANY (@scan_ids::bigint[]) AND kind = @kind AND digest = @digest ORDER BY scan_id DESC;
