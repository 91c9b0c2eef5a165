-- +goose Up

-- A scan whose rules or packages are exactly those of a scan that it is compared with does not store them again.
-- The rows stay under the id of the scan that stored them first, even when that scan is gone.
CREATE TABLE scan_lists (
    scan_id bigint NOT NULL REFERENCES scans ON DELETE CASCADE,
    -- The table that holds the rows.
    kind text NOT NULL CHECK (kind IN ('rules', 'components')),
    digest text NOT NULL,
    stored_under bigint NOT NULL,
    PRIMARY KEY (scan_id, kind)
);
CREATE INDEX scan_lists_stored ON scan_lists (stored_under, kind);

-- The scan_id of a scan's rows in rules or components. A scan that is not in scan_lists has rows of its own.
-- +goose StatementBegin
CREATE FUNCTION stored_under(of_scan bigint, of_kind text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT stored_under FROM scan_lists WHERE scan_id = of_scan AND kind = of_kind), of_scan);
END $$;
-- +goose StatementEnd

-- The triggers run once for a statement, so that deleting a project looks for each list's other users only once.
-- +goose StatementBegin
CREATE FUNCTION drop_unused_lists() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    list record;
BEGIN
    FOR list IN SELECT DISTINCT stored_under, kind FROM gone LOOP
        CONTINUE WHEN EXISTS (SELECT FROM scan_lists WHERE stored_under = list.stored_under AND kind = list.kind);
        IF list.kind = 'rules' THEN
            DELETE FROM rules WHERE scan_id = list.stored_under;
        ELSE
            DELETE FROM components WHERE scan_id = list.stored_under;
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER drop_unused AFTER DELETE ON scan_lists REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION drop_unused_lists();

-- An SBOM is its head, which names the commit, followed by its blob. Scans that share their components share the blob too.
ALTER TABLE artifacts ADD COLUMN head bytea NOT NULL DEFAULT '', DROP CONSTRAINT artifacts_blob_id_key;
CREATE INDEX artifacts_blob ON artifacts (blob_id);

-- +goose StatementBegin
CREATE FUNCTION drop_unused_blobs() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    released bigint;
BEGIN
    FOR released IN SELECT DISTINCT blob_id FROM gone LOOP
        DELETE FROM blobs WHERE id = released AND NOT EXISTS (SELECT FROM artifacts WHERE blob_id = released);
    END LOOP;
    RETURN NULL;
END $$;
-- +goose StatementEnd
DROP TRIGGER drop_content ON artifacts;
CREATE TRIGGER drop_unused AFTER DELETE ON artifacts REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION drop_unused_blobs();
