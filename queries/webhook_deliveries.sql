-- name: WebhookDeliveryCreate :exec
INSERT INTO webhook_deliveries (job_id, webhook_id, event) VALUES ($1, $2, $3);

-- name: WebhookDeliveryOfJob :one
SELECT event, sqlc.embed(webhooks) FROM webhook_deliveries JOIN webhooks ON webhooks.id = webhook_id WHERE job_id = $1;

-- name: WebhookDeliveries :many
SELECT event, sqlc.embed(jobs) FROM webhook_deliveries JOIN jobs ON jobs.id = job_id
WHERE webhook_id = $1 ORDER BY job_id DESC LIMIT $2;

-- name: AlertsInBrief :many
SELECT alerts.id, alerts.rule, alerts.path, alerts.package, alerts.due_at, alerts.expires_at,
    coalesce((SELECT findings.line FROM findings WHERE findings.id = alerts.row_id), alerts.line)::integer AS line,
    coalesce((SELECT users.name FROM users WHERE users.id = alerts.owner_id), '')::text AS owner
FROM alerts WHERE alerts.id = ANY (@ids::bigint[]);
