-- +goose Up

ALTER TABLE original_decisions ADD COLUMN undone_by text NOT NULL DEFAULT '';

-- Each time that decisions were undone or a rule was removed. Any number of scans may hold copies of those,
-- so the undo leaves most of them alone, and each finds out here when it is next read.
CREATE TABLE undos (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- When the first of the undone decisions had been made.
    decided_at timestamptz NOT NULL,
    undone_at timestamptz NOT NULL,
    -- True once the scans that are not dormant have lost their copies.
    spread boolean NOT NULL DEFAULT false
);
CREATE INDEX undos_project ON undos (project_id, undone_at, decided_at);
CREATE INDEX undos_unspread ON undos (id) WHERE NOT spread;

-- When the originals of the scan's copies were last known to hold. It is null in a scan without copies.
ALTER TABLE scans ADD COLUMN copies_checked_at timestamptz;
UPDATE scans SET copies_checked_at = (SELECT max(decided_at) FROM decisions) WHERE id IN (SELECT scan_id FROM decisions WHERE kind = 'reapplied');

-- True if a decision that held at that moment has been undone since.
-- +goose StatementBegin
CREATE FUNCTION undone_since(of_project bigint, moment timestamptz) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM undos WHERE project_id = of_project AND undone_at > moment AND decided_at <= moment);
END $$;
-- +goose StatementEnd

-- True if some of a scan's decisions may have ended since it was last changed.
-- +goose StatementBegin
CREATE FUNCTION is_unsettled(of_project bigint, next_expiry timestamptz, copies_checked_at timestamptz) RETURNS boolean LANGUAGE sql AS $$
    SELECT coalesce(next_expiry <= clock_timestamp(), false) OR copies_checked_at IS NOT NULL AND undone_since(of_project, copies_checked_at)
$$;
-- +goose StatementEnd
