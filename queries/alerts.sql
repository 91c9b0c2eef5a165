-- name: AlertsDelete :exec
DELETE FROM alerts WHERE id = ANY (@ids::bigint[]);

-- name: AlertsByID :many
SELECT * FROM alerts WHERE id = ANY (@ids::bigint[]) ORDER BY id;

-- name: ProjectHasAlerts :one
SELECT EXISTS (SELECT FROM alerts WHERE project_id = $1);

-- name: AlertIDsOfIdentities :many
SELECT wanted.identity::uuid, found.id
FROM (SELECT unnest(@identities::uuid[]) AS identity) AS wanted
JOIN LATERAL (
    SELECT alerts.id FROM alerts WHERE alerts.project_id = @project_id AND alerts.identity = wanted.identity
    UNION ALL SELECT alert_id FROM alert_identities AS other WHERE other.project_id = @project_id AND other.identity = wanted.identity
    LIMIT 1
) AS found ON true;

-- The alerts that a finding of another scanner may join: those on advisories, and open ones on secrets in those files.
-- "+ 0" keeps the planner from getting the order by reading every project's alerts through the primary key.
-- name: AlertIDsShareable :many
SELECT id FROM alerts
WHERE project_id = $1 AND (advisories IS NOT NULL OR category = 'secret' AND status = 'open' AND path IN (SELECT unnest(@secret_paths::text[])))
ORDER BY id + 0;

-- name: AlertSubjects :many
SELECT alerts.id, alerts.category, alerts.path, alerts.package, alerts.advisories,
    coalesce(text.line, 0)::integer AS line, coalesce(text.metadata, '{}')::text AS metadata
FROM alerts LEFT JOIN LATERAL (SELECT findings.line, findings.metadata FROM findings WHERE alerts.category = 'secret' AND findings.id = alerts.row_id LIMIT 1) AS text ON true
WHERE alerts.id = ANY (@ids::bigint[]) ORDER BY alerts.id;

-- name: AlertIdentitiesCopy :copyfrom
INSERT INTO alert_identities (project_id, identity, alert_id) VALUES ($1, $2, $3);

-- name: AlertIdentities :many
SELECT identity FROM alert_identities WHERE alert_id = $1;

-- name: AlertEventsCopy :copyfrom
INSERT INTO alert_events (alert_id, happened_at, scan_id, kind, actor, detail) VALUES ($1, $2, $3, $4, $5, $6);

-- name: AlertEvents :many
SELECT alert_events.*, coalesce(first_verdicts.commit, '')::text AS commit
FROM alert_events LEFT JOIN first_verdicts ON first_verdicts.scan_id = alert_events.scan_id WHERE alert_id = $1 ORDER BY id;

-- name: AlertsInFull :many
SELECT sqlc.embed(alerts), (SELECT name FROM projects WHERE projects.id = alerts.project_id)::text AS project,
    coalesce(text.line, alerts.line)::integer AS line, coalesce(text.message, alerts.message)::text AS message,
    coalesce(text.metadata, alerts.metadata)::text AS metadata,
    coalesce((SELECT commit FROM first_verdicts WHERE scan_id = alerts.id / 10000000), '')::text AS first_commit
FROM alerts LEFT JOIN LATERAL (SELECT findings.line, findings.message, findings.metadata FROM findings WHERE findings.id = alerts.row_id LIMIT 1) AS text ON true
WHERE alerts.id = ANY (@ids::bigint[]) ORDER BY alerts.severity, alerts.id;

-- name: AlertIDsEverOnDefault :many
SELECT id FROM alerts WHERE id = ANY (@ids::bigint[]) AND on_default_branch <> '' ORDER BY id;

-- name: AlertForgetText :exec
WITH forgotten AS (
    UPDATE alerts SET path = '', package = '', line = 0, message = '', metadata = '{}', advisories = NULL WHERE alerts.id = $1 AND row_id IS NULL RETURNING project_id
)
UPDATE projects SET alerts_revision = alerts_revision + 1 WHERE projects.id IN (SELECT project_id FROM forgotten);

-- name: AlertIDsWithSecret :many
SELECT alerts.project_id, alerts.id
FROM alerts LEFT JOIN LATERAL (SELECT metadata FROM findings WHERE findings.id = alerts.row_id LIMIT 1) AS found ON true
WHERE alerts.project_id = ANY (@project_ids::bigint[]) AND alerts.category = 'secret'
    AND strpos(coalesce(found.metadata, alerts.metadata), '"secret_id":' || to_json(@secret_id::text)::text) > 0
ORDER BY alerts.id;
