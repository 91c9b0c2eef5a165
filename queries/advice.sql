-- Deleting a scan or one of its findings takes a lock that conflicts with this one.
-- name: AdviceShareScan :one
SELECT id FROM scans WHERE id = $1 FOR SHARE;

-- name: AdviceCreate :exec
INSERT INTO advice (job_id, batch_id, scan_id, finding_id, finding_revision, url, model, instructions, text, rule, path, line)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12);

-- name: AdviceDeleteOn :exec
DELETE FROM advice WHERE scan_id = $1 AND finding_id = $2;

-- name: AdviceOfJob :one
SELECT sqlc.embed(advice), sqlc.embed(projects)
FROM advice JOIN scans ON scans.id = advice.scan_id JOIN projects ON projects.id = scans.project_id WHERE advice.job_id = $1;

-- name: AdviceCountDelivery :exec
UPDATE advice SET deliveries = $2 WHERE job_id = $1;

-- name: AdviceAnswer :exec
UPDATE advice SET verdict = $2, confidence = $3, reasoning = $4, fix = $5, answered_at = clock_timestamp() WHERE job_id = $1;

-- name: AdviceLatest :one
SELECT job_id, finding_revision, model, verdict, confidence, reasoning, fix, answered_at
FROM advice WHERE scan_id = $1 AND finding_id = $2 AND answered_at IS NOT NULL ORDER BY job_id DESC LIMIT 1;

-- name: AdviceVerdicts :many
SELECT DISTINCT ON (finding_id) finding_id, verdict
FROM advice WHERE scan_id = $1 AND answered_at IS NOT NULL ORDER BY finding_id DESC, job_id DESC;

-- name: AdviceLastJob :one
SELECT job_id FROM advice WHERE scan_id = $1 AND finding_id = $2 ORDER BY job_id DESC LIMIT 1;

-- name: AdviceJobsOfBatch :many
SELECT job_id FROM advice WHERE batch_id = $1;

-- name: AdviceJobs :many
SELECT sqlc.embed(jobs), projects.name AS project, advice.batch_id, advice.finding_id, advice.rule, advice.path, advice.line,
    advice.url, advice.model, advice.deliveries, advice.verdict
FROM advice JOIN jobs ON jobs.id = advice.job_id JOIN projects ON projects.id = jobs.project_id
WHERE advice.job_id = ANY (@job_ids::bigint[]) ORDER BY advice.job_id;
