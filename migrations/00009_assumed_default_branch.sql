-- +goose Up

-- True while nobody has chosen the default branch and the project has no scan. The first
-- submission may then replace it with the repository's own.
ALTER TABLE projects ADD COLUMN default_branch_assumed boolean NOT NULL DEFAULT false;

UPDATE projects SET default_branch_assumed = true
WHERE default_branch = 'main' AND revision = 1 AND NOT EXISTS (SELECT FROM scans WHERE scans.project_id = projects.id);
