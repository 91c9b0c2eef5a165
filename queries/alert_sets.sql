-- name: AlertSetsTake :many
DELETE FROM alert_sets WHERE project_id = @project_id AND digest = ANY (@digests::uuid[]) RETURNING digest, ordinals;

-- name: AlertSetsCopy :copyfrom
INSERT INTO alert_sets (project_id, digest, scan_id, first_seen_at, due_at, ended_at, expires_at, owner_id, severity, gate_severity, doubtful,
    status, state, category, scanners, targets, ordinals, always_blocked)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18);

-- name: AlertSets :many
SELECT * FROM alert_sets WHERE project_id = ANY (@project_ids::bigint[]);

-- name: ProjectAlertsChanged :one
UPDATE projects SET alerts_revision = alerts_revision + 1,
    first_due_at = (SELECT min(due_at) FROM alert_sets WHERE project_id = projects.id AND gate_severity >= 0)
WHERE id = $1 RETURNING alerts_revision;

-- name: ProjectAlertRevisions :many
SELECT id, name, alerts_revision FROM projects WHERE @every::boolean OR id = ANY (@ids::bigint[]) ORDER BY id;

-- name: ProjectAlertRevisionsSum :one
SELECT coalesce(sum(alerts_revision), 0)::bigint FROM projects WHERE @every::boolean OR id = ANY (@ids::bigint[]);

-- name: AlertLabels :many
SELECT project_id, id, (CASE WHEN @by_package::boolean THEN package ELSE rule END)::text AS label
FROM alerts WHERE project_id = ANY (@project_ids::bigint[]);

-- The text is compared with what the pages show of an alert, and with nothing else.
-- name: AlertIDsFound :many
WITH titled AS MATERIALIZED (
    SELECT DISTINCT parts.project_id, titles.rule
    FROM parts CROSS JOIN unnest(parts.scan_ids) AS standing
    JOIN LATERAL (SELECT rule, title FROM rules WHERE scan_id = stored_under(standing, 'rules') AND scanner = parts.scanner OFFSET 0) AS titles ON true
    WHERE parts.project_id = ANY (@project_ids::bigint[]) AND strpos(lower(titles.title), lower(@text)) > 0
), reasoned AS MATERIALIZED (
    SELECT original.project_id, encode(substring(decided.identities FROM start FOR 16), 'hex')::uuid AS identity
    FROM original_decisions AS original
    JOIN LATERAL (SELECT identities || ''::bytea AS identities FROM decided_identities WHERE decision_id = original.id AND branch = original.branch OFFSET 0) AS decided ON true
    CROSS JOIN generate_series(1, length(decided.identities), 16) AS start
    WHERE original.project_id = ANY (@project_ids::bigint[]) AND original.undone_at IS NULL AND strpos(lower(original.reason), lower(@text)) > 0
)
SELECT alerts.project_id, alerts.id
FROM alerts LEFT JOIN LATERAL (SELECT line, message, snippet, metadata FROM findings WHERE findings.id = alerts.row_id LIMIT 1) AS found ON true
WHERE alerts.project_id = ANY (@project_ids::bigint[]) AND (
    strpos(lower(concat_ws(E'\n', alerts.rule, alerts.package, array_to_string(alerts.advisories, E'\n'), alerts.ticket_url,
        alerts.path || ':' || coalesce(found.line, alerts.line), coalesce(found.message, alerts.message), found.snippet)), lower(@text)) > 0
    -- A SARIF message's link, such as [this value](1), is shown as its text alone.
    OR strpos(coalesce(found.message, alerts.message), '](') > 0
        AND strpos(lower(regexp_replace(coalesce(found.message, alerts.message), '\[([^][\n]+)\]\(\d+\)', '\1', 'g')), lower(@text)) > 0
    OR @cwe::text <> '' AND coalesce(found.metadata, alerts.metadata) ~ ('"cwe":\[([0-9]+,)*' || @cwe || '[],]')
    OR (alerts.project_id, alerts.rule) IN (SELECT * FROM titled)
    OR (alerts.project_id, alerts.identity) IN (SELECT * FROM reasoned)
)
UNION ALL
SELECT other.project_id, other.alert_id FROM reasoned JOIN alert_identities AS other USING (project_id, identity);

-- name: AlertAdvisories :many
SELECT project_id, id, rule, advisories FROM alerts WHERE project_id = ANY (@project_ids::bigint[]) AND category = 'vulnerability';
