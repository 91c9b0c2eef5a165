-- A job's age is counted from when it became due, so a delay before a retry does not count.
-- name: MetricsOfQueue :many
SELECT kind, status, count(*) AS jobs,
    greatest(extract(epoch FROM clock_timestamp() - min(available_at)), 0)::float8 AS due_for
FROM jobs WHERE finished_at IS NULL GROUP BY kind, status;
