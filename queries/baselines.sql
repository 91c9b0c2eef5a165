-- name: BaselinesKept :many
SELECT id FROM scans WHERE id = ANY (@ids::bigint[]);

-- How many scans judged what is new against this one.
-- name: BaselineUses :one
SELECT count(*) FROM scans WHERE project_id = @project_id AND id > @scan_id::bigint
    AND @scan_id::bigint IN (SELECT baseline.value::bigint FROM jsonb_each_text(scans.baselines) AS baseline);
