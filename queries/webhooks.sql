-- name: WebhookSave :exec
INSERT INTO webhooks (project_id, name, sealed, format, events, min_severity, public_url, set_by) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (project_id, name) DO UPDATE SET sealed = excluded.sealed, format = excluded.format, events = excluded.events,
    min_severity = excluded.min_severity, public_url = excluded.public_url, set_by = excluded.set_by, set_at = clock_timestamp();

-- name: WebhookByName :one
SELECT * FROM webhooks WHERE project_id = $1 AND name = $2;

-- name: Webhooks :many
SELECT * FROM webhooks WHERE project_id = $1 ORDER BY name;

-- name: WebhooksWanting :many
SELECT * FROM webhooks WHERE project_id = @project_id AND @event::text = ANY (events) ORDER BY id;

-- A project whose old scans are still being replayed does not have its present alerts yet.
-- name: ProjectsWantingEvent :many
SELECT projects.id FROM projects
WHERE NOT history_pending AND projects.id IN (SELECT project_id FROM webhooks WHERE @event::text = ANY (events)) ORDER BY projects.id;

-- name: WebhookDelete :execrows
DELETE FROM webhooks WHERE project_id = $1 AND name = $2;
