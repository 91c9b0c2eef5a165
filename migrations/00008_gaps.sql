-- +goose Up

-- The gaps in dependency checking that a maintainer accepted for later scans. The audit log has their history.
CREATE TABLE accepted_gaps (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    reason text NOT NULL,
    accepted_by text NOT NULL,
    accepted_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (project_id, name)
);

-- Whether the package was compared with current advisory data. It is null in scans from before this was recorded.
ALTER TABLE components ADD COLUMN checked boolean;
