-- name: BlobCreate :one
WITH blob AS (INSERT INTO blobs (linked) VALUES (@linked) RETURNING id)
INSERT INTO blob_chunks (blob_id, position, data) SELECT id, 0, @data FROM blob RETURNING blob_id;

-- If the blob was deleted as abandoned in the meantime, this inserts nothing.
-- name: BlobAppend :execrows
WITH blob AS (UPDATE blobs SET linked = @linked, touched_at = clock_timestamp() WHERE id = @id RETURNING id)
INSERT INTO blob_chunks (blob_id, position, data) SELECT id, @position, @data FROM blob;

-- name: BlobChunk :one
SELECT data FROM blob_chunks WHERE blob_id = $1 AND position = $2;

-- name: BlobDiscard :exec
DELETE FROM blobs WHERE id = $1 AND NOT linked;

-- name: BlobsSweep :execrows
DELETE FROM blobs WHERE NOT linked AND touched_at < clock_timestamp() - @idle::interval;
