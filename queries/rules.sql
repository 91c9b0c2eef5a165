-- name: RuleText :one
SELECT title, help FROM rules WHERE scan_id = stored_under(@scan_id::bigint, 'rules') AND scanner = @scanner AND rule = @rule;

-- name: Rules :many
SELECT * FROM rules WHERE scan_id = stored_under(@scan_id::bigint, 'rules') ORDER BY scanner, rule;

-- name: RuleTitles :many
SELECT scanner, rule, title FROM rules WHERE scan_id = stored_under(@scan_id::bigint, 'rules') AND title <> '';
