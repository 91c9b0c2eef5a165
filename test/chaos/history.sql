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
CREATE TRIGGER history AFTER UPDATE ON projects FOR EACH ROW EXECUTE FUNCTION history.policy();

-- A scan's findings under their own ids, read from its layout without the product's code. Rows that it stored but does not list come too.
CREATE FUNCTION history.findings_of(scan bigint) RETURNS SETOF findings LANGUAGE plpgsql STABLE AS $$
DECLARE
    layout bytea := (SELECT facets.layout FROM facets WHERE scan_id = scan);
    place integer := 1;
    pair bigint[];
    number bigint;
    first_row bigint := 0;
    next_id bigint := scan * 10000000;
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
        RETURN QUERY SELECT next_id + id - first_row, scan, fingerprint, line, start_column, end_line, snippet_line, twins, suppressed_in_source,
            severity, category, scanner, rule, path, message, snippet, metadata FROM findings WHERE id >= first_row AND id < first_row + pair[1];
        next_id := next_id + pair[1];
    END LOOP;
    RETURN QUERY SELECT * FROM findings WHERE id >= next_id AND id < (scan + 1) * 10000000;
END $$;
