-- name: AlertIDsOfProject :many
SELECT id FROM alerts WHERE project_id = $1;

-- name: AlertProjects :many
SELECT id, project_id FROM alerts WHERE id = ANY (@ids::bigint[]);

-- name: AlertSaveHandover :exec
UPDATE alerts SET revision = $2, changed_in = $3, owner_id = $4, due_at = $5, own_due_date = $6, ticket_url = $7 WHERE id = $1;

-- name: AlertEventCreate :exec
INSERT INTO alert_events (alert_id, happened_at, scan_id, kind, actor, detail) VALUES ($1, clock_timestamp(), 0, $2, $3, $4);

-- name: AlertEventJustMade :one
SELECT EXISTS (SELECT FROM alert_events WHERE alert_id = $1 AND kind = $2 AND actor = $3 AND detail = $4 AND happened_at > clock_timestamp() - interval '1 minute');

-- name: AlertOwners :many
SELECT id, name, disabled, (admin OR provider_admin OR provider_every_role <> '')::boolean AS in_every_project,
    ARRAY(SELECT project_id FROM members WHERE user_id = users.id)::bigint[] AS project_ids
FROM users WHERE id = ANY (@ids::bigint[]);

-- name: AlertOwnerChoices :many
SELECT id, name FROM users
WHERE NOT disabled AND (admin OR provider_admin OR provider_every_role <> '' OR id IN (SELECT user_id FROM members WHERE project_id = $1))
ORDER BY lower(name COLLATE "C");

-- name: AlertDecisionCreate :one
INSERT INTO alert_decisions (client, request, state, alerts, first_alert_id, project_ids, scan_ids, scan_revisions)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *;

-- name: AlertDecision :one
SELECT * FROM alert_decisions WHERE id = $1 AND client = $2;

-- name: AlertDecisionByRequest :one
SELECT * FROM alert_decisions WHERE client = $1 AND request = $2;

-- name: AlertDecisionsRecent :many
SELECT * FROM alert_decisions WHERE client = $1 ORDER BY id DESC LIMIT @most;

-- name: AlertDecisionMarkUndone :one
UPDATE alert_decisions SET undone_at = clock_timestamp() WHERE id = $1 AND undone_at IS NULL RETURNING *;

-- name: FirstVerdicts :many
SELECT * FROM first_verdicts WHERE scan_id = ANY (@scan_ids::bigint[]) ORDER BY scan_id;

-- name: PartReportsOfDefaultBranches :many
SELECT parts.project_id, parts.target, parts.source, parts.failed, parts.scanner, parts.latest_scan_id, parts.whole_scan_id,
    (SELECT coalesce(nullif(rechecks, 0), scans.id) FROM scans WHERE scans.id = parts.latest_scan_id)::bigint AS submitted_scan_id,
    (SELECT coalesce(scans.reported_at, accepted_at) FROM scans WHERE scans.id = parts.latest_scan_id)::timestamptz AS reported_at
FROM projects JOIN parts ON parts.project_id = projects.id AND parts.ref = 'refs/heads/' || projects.default_branch
WHERE @every::boolean OR projects.id = ANY (@ids::bigint[]);

-- name: ProjectsRequiringScanners :many
SELECT id, coalesce(policy -> 'required_scanners' <> '[]', false)::boolean AS requires FROM projects WHERE @every::boolean OR id = ANY (@ids::bigint[]);
