-- +goose Up

-- The branches that have not reported for that long, while the default branch has gone on.
-- +goose StatementBegin
CREATE FUNCTION dead_refs(of_project bigint, quiet interval) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    SELECT parts.ref
    FROM parts JOIN projects ON projects.id = parts.project_id JOIN scans AS latest ON latest.id = parts.latest_scan_id
    WHERE parts.project_id = of_project AND starts_with(parts.ref, 'refs/heads/') AND parts.ref <> 'refs/heads/' || projects.default_branch
        AND parts.ref NOT IN (SELECT 'refs/heads/' || branch FROM scans WHERE project_id = of_project AND finished_at IS NULL)
    GROUP BY parts.ref
    HAVING max(latest.finished_at) < now() - quiet AND max(latest.id) < (
        SELECT max(id) FROM scans WHERE project_id = of_project AND branch = (SELECT default_branch FROM projects WHERE id = of_project) AND rechecks = 0)
$$;
-- +goose StatementEnd
