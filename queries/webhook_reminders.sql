-- The sets of open alerts that are overdue or, if expiring is true, whose acceptance ends within the notice.
-- Each comes with the alerts that the webhook has already been told of, for the same scan and deadline.
-- name: WebhookRemindersDue :many
SELECT due.scan_id, due.severity, due.deadline::timestamptz AS deadline, due.ordinals, told.ordinals AS told
FROM (
    SELECT scan_id, severity, ordinals, CASE WHEN @expiring::boolean THEN expires_at ELSE due_at END AS deadline
    FROM alert_sets
    WHERE project_id = @project_id AND status = 'open' AND severity <= @least_severe::smallint AND CASE WHEN @expiring::boolean
        THEN expires_at BETWEEN now() AND now() + @notice::interval
        ELSE due_at < now() AND state = ANY (@counted_states::text[]) END
) AS due
LEFT JOIN webhook_reminders AS told
    ON told.webhook_id = @webhook_id AND told.event = @event AND told.deadline = due.deadline AND told.scan_id = due.scan_id;

-- name: WebhookRemindersSave :exec
INSERT INTO webhook_reminders (webhook_id, event, deadline, scan_id, ordinals)
SELECT @webhook_id, @event, unnest(@deadlines::timestamptz[]), unnest(@scan_ids::bigint[]), unnest(@ordinals::bytea[])
ON CONFLICT (webhook_id, event, deadline, scan_id) DO UPDATE SET ordinals = excluded.ordinals;
