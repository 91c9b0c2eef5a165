-- name: RuleText :one
SELECT title, help FROM rules WHERE scan_id = $1 AND scanner = $2 AND rule = $3;

-- name: Rules :many
SELECT * FROM rules WHERE scan_id = $1 ORDER BY scanner, rule;

-- name: RuleTitles :many
SELECT scanner, rule, title FROM rules WHERE scan_id = $1 AND title <> '';
