-- name: AuditEventAppend :exec
INSERT INTO audit_events (actor, client, action, project_id, project, detail) VALUES ($1, $2, $3, $4, $5, $6);

-- An action matches by its full name or by the part before the dot: "token" finds "token.create".
-- name: AuditEvents :many
SELECT * FROM audit_events
WHERE id < @before
    AND (@project_id::bigint = 0 OR project_id = @project_id)
    AND (@project::text = '' OR lower(project) = lower(@project))
    AND (@action::text IN ('', action, split_part(action, '.', 1)))
    AND (@actor::text = '' OR lower(@actor) IN (lower(actor), lower(split_part(actor, ' (token ', 1))))
ORDER BY id DESC LIMIT @page_size;
