-- +goose Up

-- A project can have several webhooks. The one that it had is now called "default", and keeps its events and its body.
ALTER TABLE webhook_deliveries DROP CONSTRAINT webhook_deliveries_project_id_fkey;
ALTER TABLE webhooks
    DROP CONSTRAINT webhooks_pkey,
    ADD COLUMN id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ADD COLUMN name text NOT NULL DEFAULT 'default',
    ADD COLUMN format text NOT NULL DEFAULT 'vaglio',
    ADD COLUMN events text[] NOT NULL DEFAULT '{verdict.reached,verdict.changed}',
    -- Events about alerts leave out those below this severity.
    ADD COLUMN min_severity text NOT NULL DEFAULT 'info',
    ADD UNIQUE (project_id, name);

-- A delivery's job now belongs to its project.
ALTER TABLE jobs DISABLE TRIGGER final_is_final;
UPDATE jobs SET project_id = webhook_deliveries.project_id FROM webhook_deliveries WHERE job_id = jobs.id;
ALTER TABLE jobs ENABLE TRIGGER final_is_final;

ALTER TABLE webhook_deliveries ADD COLUMN webhook_id bigint;
UPDATE webhook_deliveries SET webhook_id = webhooks.id FROM webhooks WHERE webhooks.project_id = webhook_deliveries.project_id;
ALTER TABLE webhook_deliveries DROP COLUMN project_id;
ALTER TABLE webhook_deliveries ALTER COLUMN webhook_id SET NOT NULL;
ALTER TABLE webhook_deliveries ADD FOREIGN KEY (webhook_id) REFERENCES webhooks ON DELETE CASCADE;
CREATE INDEX webhook_deliveries_webhook ON webhook_deliveries (webhook_id, job_id);

-- The alerts whose due date or expiry a webhook has been told of, so that it is not told again.
CREATE TABLE webhook_reminders (
    webhook_id bigint NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    event text NOT NULL,
    -- The due date, or the end of the acceptance.
    deadline timestamptz NOT NULL,
    scan_id bigint NOT NULL,
    -- A Roaring bitmap. With scan_id, each ordinal gives an alert's id.
    ordinals bytea NOT NULL,
    PRIMARY KEY (webhook_id, event, deadline, scan_id)
);

-- With these, a new job finds its turn without reading the other unfinished jobs.
CREATE INDEX jobs_active_in_project ON jobs (project_id, kind, turn) WHERE finished_at IS NULL;
CREATE INDEX jobs_unclaimed ON jobs (kind, turn) WHERE finished_at IS NULL AND claim = 0;
