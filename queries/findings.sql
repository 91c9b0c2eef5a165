-- name: Findings :many
SELECT * FROM findings WHERE id = ANY (@ids::bigint[]) ORDER BY id;

-- The C collation lowers ASCII only, and quickly. The caller lowers the text the same way.
-- Both searches read a message as the pages show it too, without SARIF's links to places.
-- Metadata is parsed only where its text has a hit, to tell its values from its keys and from what no page shows.
-- name: FindingsContaining :many
SELECT found.id FROM (SELECT unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) AS run
JOIN LATERAL (
    SELECT findings.id FROM findings WHERE findings.id BETWEEN run.first AND run.last
        AND (strpos(lower((CASE WHEN strpos(message, '](') > 0 THEN regexp_replace(message, '\[([^][\n]+)\]\(\d+\)', '\1', 'g') || E'\n' ELSE '' END
            || message || E'\n' || snippet || E'\n' || path || CASE WHEN line > 0 THEN ':' || line ELSE '' END || E'\n' || rule) COLLATE "C"), @text::text) > 0
            OR strpos(lower(metadata COLLATE "C"), @text::text) > 0 AND EXISTS (
                SELECT FROM jsonb_path_query(metadata::jsonb - '{line_hash,purl,secret_id,secret_look,secret_reason}'::text[], 'strict $.**') AS shown
                WHERE jsonb_typeof(shown) = 'string' AND strpos(lower((shown #>> '{}') COLLATE "C"), @text::text) > 0))
    OFFSET 0
) AS found ON true;

-- name: FindingsMatching :many
SELECT found.id FROM (SELECT unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) AS run
JOIN LATERAL (
    SELECT findings.id FROM findings WHERE findings.id BETWEEN run.first AND run.last
        AND ((CASE WHEN strpos(message, '](') > 0 THEN regexp_replace(message, '\[([^][\n]+)\]\(\d+\)', '\1', 'g') || E'\n' ELSE '' END
            || message || E'\n' || snippet || E'\n' || path || CASE WHEN line > 0 THEN ':' || line ELSE '' END || E'\n' || rule) ~ @pattern::text
            OR metadata ~ @pattern::text AND EXISTS (
                SELECT FROM jsonb_path_query(metadata::jsonb - '{line_hash,purl,secret_id,secret_look,secret_reason}'::text[], 'strict $.**') AS shown
                WHERE jsonb_typeof(shown) = 'string' AND (shown #>> '{}') ~ @pattern::text))
    OFFSET 0
) AS found ON true;

-- name: FindingsDelete :exec
DELETE FROM findings WHERE id = ANY (@ids::bigint[]);

-- name: FindingsDeleteRanges :exec
DELETE FROM findings USING (SELECT unnest(@firsts::bigint[]) AS first, unnest(@lasts::bigint[]) AS last) AS run WHERE findings.id BETWEEN run.first AND run.last;

-- name: ReleasedRowsAdd :exec
INSERT INTO released_rows (project_id, row_ids) VALUES ($1, $2);

-- name: ReleasedRowsTake :many
DELETE FROM released_rows WHERE project_id = $1 RETURNING row_ids;

-- name: ProjectsWithReleasedRows :many
SELECT DISTINCT project_id FROM released_rows;

-- name: FindingsOnLines :many
SELECT id FROM findings WHERE id = ANY (@ids::bigint[]) AND line <= @last AND greatest(line, end_line) >= @first::integer;
