-- name: TableSizes :many
SELECT relname::text AS name, pg_total_relation_size(oid)::bigint AS bytes
FROM pg_catalog.pg_class WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = current_schema());

-- The table of blobs holds both, and the uploads that wait.
-- name: BlobSizes :one
SELECT coalesce((SELECT sum(size) FROM (SELECT max(artifacts.size) AS size FROM artifacts GROUP BY blob_id) AS each), 0)::bigint AS sboms,
    coalesce((SELECT sum(octet_length(data)) FROM blob_chunks WHERE blob_id IN (SELECT blob_id FROM advisory_packs)), 0)::bigint AS advisories;

-- name: ScanSizes :many
SELECT scans.id, coalesce((summary ->> 'total')::bigint, 0)::bigint AS findings,
    coalesce(artifacts.blob_id, 0)::bigint AS blob_id, coalesce(artifacts.size, 0)::bigint AS sbom_bytes
FROM scans LEFT JOIN artifacts ON artifacts.scan_id = scans.id WHERE project_id = $1;

-- name: AlertCount :one
SELECT count(*) FROM alerts WHERE project_id = $1;
