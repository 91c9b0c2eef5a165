-- name: Findings :many
SELECT * FROM findings WHERE id = ANY (@ids::bigint[]) ORDER BY id;

-- The C collation lowers ASCII only, and quickly. The caller lowers the text the same way.
-- name: FindingsContaining :many
SELECT found.id FROM (SELECT unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) AS run
JOIN LATERAL (
    SELECT findings.id FROM findings WHERE findings.id BETWEEN run.first AND run.last
        AND strpos(lower((message || E'\n' || snippet || E'\n' || path || E'\n' || rule || E'\n' || metadata) COLLATE "C"), @text::text) > 0
    OFFSET 0
) AS found ON true;

-- name: FindingsMatching :many
SELECT found.id FROM (SELECT unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) AS run
JOIN LATERAL (
    SELECT findings.id FROM findings WHERE findings.id BETWEEN run.first AND run.last
        AND (message || E'\n' || snippet || E'\n' || path || E'\n' || rule || E'\n' || metadata) ~ @pattern::text
    OFFSET 0
) AS found ON true;

-- name: FindingsDelete :exec
DELETE FROM findings WHERE id = ANY (@ids::bigint[]);

-- name: ReleasedRowsAdd :exec
INSERT INTO released_rows (project_id, row_ids) VALUES ($1, $2);

-- name: ReleasedRowsTake :many
DELETE FROM released_rows WHERE project_id = $1 RETURNING row_ids;

-- name: ProjectsWithReleasedRows :many
SELECT DISTINCT project_id FROM released_rows;

-- name: FindingsOnLines :many
SELECT id FROM findings WHERE id = ANY (@ids::bigint[]) AND line <= @last AND greatest(line, end_line) >= @first::integer;
