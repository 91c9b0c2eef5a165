-- name: AlertSetChangesAdd :exec
WITH forgotten AS (DELETE FROM alert_set_changes AS old WHERE old.project_id = @project_id AND old.revision <= @forgotten::bigint)
INSERT INTO alert_set_changes (project_id, revision, digests) VALUES (@project_id, @revision::bigint, @digests::uuid[]);

-- name: AlertSetChanges :many
SELECT revision, digests FROM alert_set_changes WHERE project_id = $1 AND revision > $2 ORDER BY revision;

-- The sets that those changes left. The revision tells whether the caller's list of changes is still complete.
-- name: AlertSetsChanged :many
SELECT sqlc.embed(alert_sets), (SELECT max(revision) FROM alert_set_changes WHERE alert_set_changes.project_id = @project_id)::bigint AS revision
FROM alert_sets WHERE alert_sets.project_id = @project_id AND digest = ANY (@digests::uuid[]);
