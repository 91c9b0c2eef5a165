-- name: ComponentsCopy :copyfrom
INSERT INTO components (scan_id, ordinal, name, version, purl, type, licences, paths, checked) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: Components :many
SELECT * FROM components
WHERE scan_id = stored_under(@scan_id::bigint, 'components') AND ordinal >= @start
    AND (@text::text = '' OR strpos(lower(concat_ws(' ', name || '@' || version, purl, array_to_string(licences, ' '))), lower(@text)) > 0)
    AND (NOT @only_listed::boolean OR concat_ws('@', name, nullif(version, '')) = ANY (@listed::text[]))
ORDER BY ordinal LIMIT @most;

-- The SBOMs that stand for each default branch and each watched release. A project with none shows its latest of any branch.
-- name: ComponentUses :many
WITH visible AS MATERIALIZED (
    SELECT id, name, default_branch FROM projects WHERE @every::boolean OR projects.id = ANY (@project_ids::bigint[])
), standing AS MATERIALIZED (
    SELECT DISTINCT visible.id AS project_id, own.target, own.scan_id
    FROM visible JOIN LATERAL (
        SELECT parts.target, unnest(parts.scan_ids || parts.latest_scan_id) AS scan_id FROM parts
        WHERE parts.project_id = visible.id AND parts.scanner = @matcher AND NOT parts.failed AND parts.ref = ANY (ARRAY(
            SELECT 'refs/tags/' || releases.name FROM releases WHERE releases.project_id = visible.id AND retired_at IS NULL) || ('refs/heads/' || visible.default_branch))
    ) AS own ON true
), chosen AS (
    SELECT project_id, target, scan_id FROM standing
    UNION ALL
    SELECT visible.id, '', (SELECT max(parts.latest_scan_id) FROM parts WHERE parts.project_id = visible.id AND parts.scanner = @matcher AND starts_with(parts.ref, 'refs/heads/'))
    FROM visible WHERE visible.id NOT IN (SELECT project_id FROM standing)
)
SELECT visible.name AS project, chosen.target, scans.id AS scan_id, scans.branch, scans.release, scans.status, sqlc.embed(components)
FROM chosen JOIN visible ON visible.id = chosen.project_id JOIN scans ON scans.id = chosen.scan_id
JOIN components ON components.scan_id = stored_under(chosen.scan_id, 'components')
WHERE strpos(lower(components.name || '@' || components.version), lower(@text::text)) > 0
    OR (starts_with(ltrim(lower(components.version), 'v'), @version::text) AND CASE
        WHEN starts_with(@name::text, 'pkg:') THEN starts_with(translate(lower(replace(components.purl, '%40', '@')), '_.', '--'), @name::text)
        ELSE strpos(translate(lower(components.name), '_.', '--'), @name::text) > 0 END)
ORDER BY translate(lower(components.name), '_.', '--') <> @name::text, components.name, components.version, visible.name, scans.id DESC
LIMIT @most;

-- The projects whose default branch's latest scan of dependencies was incomplete, or whose source scan failed.
-- name: ComponentGaps :many
SELECT projects.name AS project, max(parts.latest_scan_id)::bigint AS scan_id
FROM projects JOIN parts ON parts.project_id = projects.id AND parts.ref = 'refs/heads/' || projects.default_branch
WHERE (@every::boolean OR projects.id = ANY (@project_ids::bigint[]))
    AND ((parts.failed AND parts.source) OR (parts.scanner = @matcher AND parts.whole_scan_id IS DISTINCT FROM parts.latest_scan_id))
GROUP BY projects.name ORDER BY projects.name;
