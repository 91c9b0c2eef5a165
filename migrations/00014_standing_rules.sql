-- +goose Up

-- A maintainer's rule. Its state, reason, expiry and author are in original_decisions, with 0 as the scan,
-- so the findings that it decides get copies like those of any other decision. Removing it marks that row undone.
CREATE TABLE standing_rules (
    id bigint PRIMARY KEY REFERENCES original_decisions ON DELETE CASCADE,
    project_id bigint NOT NULL,
    scanner text NOT NULL,
    rule text NOT NULL,
    path_pattern text NOT NULL,
    hits bigint NOT NULL DEFAULT 0,
    last_hit_at timestamptz
);
CREATE INDEX standing_rules_project ON standing_rules (project_id);

-- Names the policy's always-block list, and the KEV list, under which the summary was counted. It is empty for none.
ALTER TABLE scans ADD COLUMN blocklist text NOT NULL DEFAULT '';

-- True if the alert counts for the default branch's gate, and the policy always blocks it.
ALTER TABLE alerts ADD COLUMN always_blocked boolean NOT NULL DEFAULT false;
ALTER TABLE alert_sets ADD COLUMN always_blocked boolean NOT NULL DEFAULT false;
