-- name: ComponentsCopy :copyfrom
INSERT INTO components (scan_id, ordinal, name, version, purl, type, licences, paths, checked) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: Components :many
SELECT * FROM components
WHERE scan_id = $1 AND ordinal >= @start
    AND (@text::text = '' OR strpos(lower(concat_ws(' ', name || '@' || version, purl, array_to_string(licences, ' '))), lower(@text)) > 0)
    AND (NOT @only_listed::boolean OR concat_ws('@', name, nullif(version, '')) = ANY (@listed::text[]))
ORDER BY ordinal LIMIT @most;

-- Each project's latest scan that has an SBOM, preferring the default branch.
-- name: ComponentUses :many
SELECT projects.name AS project, latest.branch, latest.status, sqlc.embed(components)
FROM projects
JOIN LATERAL (
    SELECT scans.id, scans.branch, scans.status FROM scans JOIN artifacts ON artifacts.scan_id = scans.id
    WHERE scans.project_id = projects.id ORDER BY scans.branch = projects.default_branch DESC, scans.id DESC LIMIT 1
) AS latest ON true
JOIN components ON components.scan_id = latest.id
WHERE (@every::boolean OR projects.id = ANY (@project_ids::bigint[]))
    AND strpos(lower(components.name || '@' || components.version), lower(@text::text)) > 0
ORDER BY lower(components.name) <> lower(@text::text), components.name, components.version, projects.name
LIMIT @most;
