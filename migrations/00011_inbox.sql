-- +goose Up

ALTER TABLE projects
    -- Days to fix an alert, by severity. A severity that is absent has no due date.
    ADD COLUMN fix_days jsonb NOT NULL DEFAULT '{"critical": 7, "high": 30, "medium": 90, "low": 180}',
    -- Grows with every change of the project's alerts, which tells readers that their copy of alert_sets is outdated.
    ADD COLUMN alerts_revision bigint NOT NULL DEFAULT 0,
    -- The earliest due date among the alerts that count for the default branch's gate.
    ADD COLUMN first_due_at timestamptz;

ALTER TABLE alerts
    -- The project's alerts_revision at which the alert got its present revision.
    ADD COLUMN changed_in bigint NOT NULL DEFAULT 0,
    -- A row of users, or 0 for nobody. It stays when that user loses access to the project.
    ADD COLUMN owner_id bigint NOT NULL DEFAULT 0,
    ADD COLUMN due_at timestamptz,
    -- When the first of the decisions on its findings ends.
    ADD COLUMN expires_at timestamptz,
    -- The severity with which it counts for the default branch's gate, or -1 if it does not count.
    ADD COLUMN gate_severity smallint NOT NULL DEFAULT -1,
    -- True if a person set due_at. Otherwise it follows from first_seen_at and the project's fix_days.
    ADD COLUMN own_due_date boolean NOT NULL DEFAULT false,
    -- True for a secret that "any secret fails" does not count.
    ADD COLUMN doubtful boolean NOT NULL DEFAULT false,
    ADD COLUMN ticket_url text NOT NULL DEFAULT '';

-- The index of alerts. Each row lists those alerts of one scan that agree in everything that can be filtered, sorted
-- or charted. A first scan therefore writes a few rows here, where a B-tree would need an entry for each alert.
CREATE TABLE alert_sets (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- A digest of the columns from scan_id to targets.
    digest uuid NOT NULL,
    scan_id bigint NOT NULL,
    first_seen_at timestamptz NOT NULL,
    due_at timestamptz,
    ended_at timestamptz,
    expires_at timestamptz,
    owner_id bigint NOT NULL,
    severity smallint NOT NULL,
    gate_severity smallint NOT NULL,
    doubtful boolean NOT NULL,
    status text NOT NULL,
    state text NOT NULL,
    category text NOT NULL,
    -- Names, separated by U+001F.
    scanners text NOT NULL,
    targets text NOT NULL,
    -- A Roaring bitmap. With scan_id, each ordinal gives an alert's id.
    ordinals bytea NOT NULL,
    PRIMARY KEY (project_id, digest)
);
CREATE INDEX alert_sets_due ON alert_sets (project_id, due_at) WHERE gate_severity >= 0;

-- Which sets the latest revisions changed, so that a reader need not read all of a project's sets again.
CREATE TABLE alert_set_changes (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    revision bigint NOT NULL,
    digests uuid[] NOT NULL,
    PRIMARY KEY (project_id, revision)
);

-- A decision on alerts, with the revisions that it gave their scans, so that it can be undone as a whole.
CREATE TABLE alert_decisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    client text NOT NULL,
    -- A digest of the request, by which a repeat of it is recognised. It is null if the request had no key.
    request bytea,
    decided_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    undone_at timestamptz,
    state text NOT NULL,
    alerts integer NOT NULL,
    first_alert_id bigint NOT NULL,
    -- These three have one entry for each scan.
    project_ids bigint[] NOT NULL,
    scan_ids bigint[] NOT NULL,
    scan_revisions bigint[] NOT NULL,
    UNIQUE (client, request)
);
CREATE INDEX alert_decisions_client ON alert_decisions (client, id);
