-- name: Facets :one
SELECT data, layout FROM facets WHERE scan_id = $1;

-- Which rows of findings a project's scans use, the latest scans first.
-- A scan from before layouts has none. It uses its own rows, up to the last that exists.
-- name: Layouts :many
SELECT scans.id, facets.layout,
    CASE WHEN facets.layout IS NULL THEN coalesce((
        SELECT max(findings.id) % 10000000 + 1 FROM findings WHERE findings.id BETWEEN scans.id * 10000000 AND scans.id * 10000000 + 9999999), 0) ELSE 0 END::integer AS own_rows,
    ARRAY(SELECT ordinals FROM decisions WHERE decisions.scan_id = scans.id AND kind = 'deletion')::bytea[] AS deleted
FROM scans JOIN facets ON facets.scan_id = scans.id
WHERE scans.project_id = $1 AND scans.id < @before ORDER BY scans.id DESC LIMIT @most;

-- name: LayoutsOf :many
SELECT scan_id, layout FROM facets WHERE scan_id = ANY (@scan_ids::bigint[]);
