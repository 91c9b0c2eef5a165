-- name: StandingRuleCreate :one
WITH original AS (
    INSERT INTO original_decisions (id, project_id, scan_id, branch, state, reason, expires_at, actor, decided_at)
    VALUES (nextval(pg_get_serial_sequence('decisions', 'id')), @project_id, 0, '', @state, @reason, @expires_at, @actor, clock_timestamp()) RETURNING id
)
INSERT INTO standing_rules (id, project_id, scanner, rule, path_pattern) SELECT original.id, @project_id, @scanner, @rule, @path_pattern FROM original RETURNING id;

-- name: StandingRules :many
SELECT sqlc.embed(standing_rules), sqlc.embed(original_decisions)
FROM standing_rules JOIN original_decisions ON original_decisions.id = standing_rules.id WHERE standing_rules.project_id = $1 ORDER BY standing_rules.id DESC;

-- name: StandingRuleDelete :one
DELETE FROM standing_rules WHERE project_id = $1 AND id = $2 RETURNING *;

-- name: StandingRuleCountHits :exec
UPDATE standing_rules SET hits = hits + $2, last_hit_at = clock_timestamp() WHERE id = $1;

-- name: ScansAwake :many
SELECT id, branch, release FROM scans WHERE project_id = $1 AND NOT superseded AND NOT dormant AND finished_at IS NOT NULL AND published_at IS NOT NULL ORDER BY id DESC;

-- name: ScanRecount :exec
UPDATE scans SET summary = $2, blocklist = $3 WHERE id = $1;
