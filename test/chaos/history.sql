-- What the checker reads. A row here commits with the write that it records, or not at all.
CREATE SCHEMA history;

CREATE TABLE history.jobs (
    position bigint GENERATED ALWAYS AS IDENTITY,
    transaction xid8 NOT NULL DEFAULT pg_current_xact_id(),
    -- The test puts each process's name into its database URL.
    writer text NOT NULL DEFAULT current_setting('chaos.process'),
    tag text NOT NULL DEFAULT current_setting('application_name'),
    asked_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    written_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    job bigint NOT NULL,
    before jsonb NOT NULL,
    after jsonb NOT NULL
);
CREATE INDEX ON history.jobs (job);
CREATE FUNCTION history.job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.jobs (job, before, after)
    VALUES (NEW.id, to_jsonb(OLD) - '{payload,history,progress}'::text[], to_jsonb(NEW) - '{payload,history,progress}'::text[]);
    RETURN NULL;
END $$;
CREATE TRIGGER history AFTER UPDATE ON jobs FOR EACH ROW EXECUTE FUNCTION history.job();

-- Every statement that adds evidence.
CREATE TABLE history.evidence (
    transaction xid8 NOT NULL DEFAULT pg_current_xact_id(),
    scan bigint NOT NULL,
    relation text NOT NULL
);
CREATE FUNCTION history.evidence() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.evidence (scan, relation) SELECT DISTINCT scan_id, TG_TABLE_NAME FROM added;
    RETURN NULL;
END $$;
CREATE TRIGGER history AFTER INSERT ON findings REFERENCING NEW TABLE AS added EXECUTE FUNCTION history.evidence();
CREATE TRIGGER history AFTER INSERT ON rules REFERENCING NEW TABLE AS added EXECUTE FUNCTION history.evidence();
CREATE TRIGGER history AFTER INSERT ON components REFERENCING NEW TABLE AS added EXECUTE FUNCTION history.evidence();
CREATE TRIGGER history AFTER INSERT ON artifacts REFERENCING NEW TABLE AS added EXECUTE FUNCTION history.evidence();
CREATE TRIGGER history AFTER INSERT ON facets REFERENCING NEW TABLE AS added EXECUTE FUNCTION history.evidence();

CREATE TABLE history.policies (project text NOT NULL, revision bigint NOT NULL, policy jsonb NOT NULL);
CREATE FUNCTION history.policy() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.policies VALUES (NEW.name, NEW.revision, NEW.policy);
    RETURN NULL;
END $$;
CREATE TRIGGER history AFTER UPDATE ON projects FOR EACH ROW WHEN (NEW.revision <> OLD.revision OR NEW.policy <> OLD.policy) EXECUTE FUNCTION history.policy();

-- A scan's findings by ordinal, read from its layout without the product's code.
-- A row that is missing comes as nulls. Rows that it stored past the layout's end come too.
CREATE FUNCTION history.findings_of(scan bigint) RETURNS TABLE (ordinal bigint, stored findings)
LANGUAGE plpgsql STABLE SET enable_seqscan = off AS $$
DECLARE
    layout bytea := (SELECT facets.layout FROM facets WHERE scan_id = scan);
    place integer := 1;
    pair bigint[];
    number bigint;
    first_row bigint := 0;
    listed bigint := 0;
BEGIN
    WHILE place < length(layout) LOOP
        pair := '{}';
        FOR n IN 1..2 LOOP
            number := 0;
            FOR shift IN 0..63 BY 7 LOOP
                number := number | ((get_byte(layout, place) & 127)::bigint << shift);
                place := place + 1;
                EXIT WHEN get_byte(layout, place - 1) < 128;
            END LOOP;
            pair := pair || number;
        END LOOP;
        first_row := first_row + ((pair[2] >> 1) # -(pair[2] & 1));
        RETURN QUERY SELECT listed + n, (SELECT findings FROM findings WHERE id = first_row + n) FROM generate_series(0, pair[1] - 1) AS n;
        listed := listed + pair[1];
    END LOOP;
    RETURN QUERY SELECT id % 10000000, findings FROM findings WHERE id >= scan * 10000000 + listed AND id < (scan + 1) * 10000000;
END $$;

CREATE FUNCTION history.components_of(scan bigint) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT name FROM components
        WHERE scan_id = coalesce((SELECT stored_under FROM scan_lists WHERE scan_id = scan AND kind = 'components'), scan) ORDER BY name)
$$;

-- What each scan held when its publication committed.
CREATE TABLE history.publications (
    scan bigint PRIMARY KEY,
    findings json NOT NULL,
    components text[] NOT NULL,
    artifacts integer NOT NULL,
    generation bigint NOT NULL,
    is_whole_recheck boolean NOT NULL
);
CREATE FUNCTION history.publication() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO history.publications
    SELECT NEW.id,
        coalesce(json_agg(json_build_object('row', id, 'fingerprint', fingerprint, 'scanner', scanner, 'rule', rule, 'severity', severity,
            'category', category, 'path', path, 'line', line, 'message', message, 'package', nullif(metadata, '')::json ->> 'package') ORDER BY ordinal), '[]'),
        history.components_of(NEW.id),
        (SELECT count(*) FROM artifacts WHERE artifacts.scan_id = NEW.id),
        (SELECT coalesce(max((covered ->> 'generation')::bigint), 0) FROM scans, jsonb_array_elements(coverage) AS covered WHERE scans.id = NEW.id),
        NEW.rechecks <> 0 AND NEW.coverage @> '[{"outcome": "completed"}]'
    FROM (SELECT ordinal, (stored).* FROM history.findings_of(NEW.id)) AS found;
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER history_publication AFTER UPDATE ON scans DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
    WHEN (OLD.published_at IS NULL AND NEW.published_at IS NOT NULL) EXECUTE FUNCTION history.publication();

-- When each scan really ended, and at which revision. The test makes scans look older, and notes that in aged_at.
CREATE TABLE history.endings (scan bigint PRIMARY KEY, revision bigint NOT NULL, ended_at timestamptz NOT NULL, aged_at timestamptz);
CREATE FUNCTION history.ending() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.endings VALUES (NEW.id, NEW.findings_revision, clock_timestamp());
    RETURN NULL;
END $$;
CREATE TRIGGER history_ending AFTER UPDATE ON scans FOR EACH ROW
    WHEN (OLD.finished_at IS NULL AND NEW.finished_at IS NOT NULL) EXECUTE FUNCTION history.ending();

-- When retention took which branches for dead, as it told the audit log.
CREATE TABLE history.retirements (project_id bigint NOT NULL, branches text NOT NULL, retired_at timestamptz NOT NULL);
CREATE FUNCTION history.retirement() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.retirements VALUES (NEW.project_id, NEW.detail, NEW.happened_at);
    RETURN NULL;
END $$;
CREATE TRIGGER history AFTER INSERT ON audit_events FOR EACH ROW WHEN (NEW.action = 'retention.branches') EXECUTE FUNCTION history.retirement();

CREATE TABLE history.removed_rows (id bigint NOT NULL, removed_at timestamptz NOT NULL DEFAULT clock_timestamp());
CREATE FUNCTION history.removed_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO history.removed_rows SELECT id FROM removed;
    RETURN NULL;
END $$;
CREATE TRIGGER history_removal AFTER DELETE ON findings REFERENCING OLD TABLE AS removed EXECUTE FUNCTION history.removed_rows();

-- history.copy_rows makes a table that gets a copy of every row that the event touches, with when, by whom and in which transaction.
CREATE FUNCTION history.copy_rows(source text, event text, copies text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        CREATE TABLE IF NOT EXISTS history.%3$I (LIKE %1$I,
            copied_at timestamptz NOT NULL DEFAULT clock_timestamp(),
            writer text NOT NULL DEFAULT coalesce(current_setting('chaos.process', true), ''),
            transaction xid8 NOT NULL DEFAULT pg_current_xact_id());
        CREATE OR REPLACE FUNCTION history.%3$I() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO history.%3$I SELECT * FROM touched; RETURN NULL; END';
        CREATE TRIGGER history_%2$s AFTER %2$s ON %1$I REFERENCING %4$s TABLE AS touched EXECUTE FUNCTION history.%3$I()
    $sql$, source, event, copies, CASE event WHEN 'DELETE' THEN 'OLD' ELSE 'NEW' END);
END $$;

SELECT history.copy_rows(source, event, copies) FROM (VALUES
    ('scans', 'DELETE', 'deleted_scans'),
    ('jobs', 'DELETE', 'deleted_jobs'),
    ('projects', 'INSERT', 'projects'),
    ('decisions', 'INSERT', 'decisions'),
    ('original_decisions', 'INSERT', 'original_decisions'),
    ('original_decisions', 'UPDATE', 'original_decisions'),
    ('standing_rules', 'INSERT', 'standing_rules'),
    ('first_verdicts', 'INSERT', 'first_verdicts'),
    ('alerts', 'INSERT', 'alerts'),
    ('alerts', 'UPDATE', 'alerts'),
    ('alert_events', 'INSERT', 'alert_events'),
    ('advisory_generations', 'INSERT', 'advisory_generations')
) AS wanted (source, event, copies);
CREATE INDEX ON history.deleted_scans (project_id);
CREATE INDEX ON history.deleted_scans (job_id);
CREATE INDEX ON history.decisions (scan_id);
CREATE INDEX ON history.alerts (id);

CREATE VIEW history.all_scans AS
    SELECT *, NULL::timestamptz AS deleted_at, '' AS deleted_by, NULL::xid8 AS deleted_in FROM scans UNION ALL SELECT * FROM history.deleted_scans;
CREATE VIEW history.all_jobs AS
    SELECT *, NULL::timestamptz AS deleted_at, '' AS deleted_by, NULL::xid8 AS deleted_in FROM jobs UNION ALL SELECT * FROM history.deleted_jobs;
