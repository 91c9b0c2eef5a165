-- Repeats the finished scans of the project "shop" in the release's schema, so that replaying them takes several transactions.
DO $$
BEGIN
    CREATE TEMPORARY TABLE repeated ON COMMIT DROP AS
    SELECT scans.id, job_id FROM scans JOIN projects ON projects.id = project_id WHERE name = 'shop' AND finished_at IS NOT NULL;
    FOR step IN 1000..6000 BY 1000 LOOP
        INSERT INTO jobs OVERRIDING SYSTEM VALUE
        SELECT copy.* FROM jobs, jsonb_populate_record(jobs, jsonb_build_object('id', id + step, 'subject', subject + step, 'idempotency_key', NULL)) AS copy
        WHERE jobs.id IN (SELECT job_id FROM repeated);
        INSERT INTO scans
        SELECT copy.* FROM scans, jsonb_populate_record(scans, jsonb_build_object('id', id + step, 'job_id', job_id + step)) AS copy
        WHERE scans.id IN (SELECT id FROM repeated);
        INSERT INTO facets SELECT scan_id + step, data FROM facets WHERE scan_id IN (SELECT id FROM repeated);
        INSERT INTO findings
        SELECT copy.* FROM findings, jsonb_populate_record(findings, jsonb_build_object('id', id + step::bigint * 10000000, 'scan_id', scan_id + step)) AS copy
        WHERE findings.scan_id IN (SELECT id FROM repeated);
        INSERT INTO decisions OVERRIDING SYSTEM VALUE
        SELECT copy.* FROM decisions, jsonb_populate_record(decisions, jsonb_build_object('id', id + step, 'scan_id', scan_id + step, 'origin_scan_id', origin_scan_id + step)) AS copy
        WHERE decisions.scan_id IN (SELECT id FROM repeated);
        INSERT INTO finding_decisions
        SELECT finding_id + step::bigint * 10000000, decision_id + step, revision FROM finding_decisions WHERE finding_id / 10000000 IN (SELECT id FROM repeated);
    END LOOP;
END $$;

-- No job runs, so that two upgrades have nothing to differ in but the upgrade.
UPDATE jobs SET available_at = '2120-01-01Z' WHERE finished_at IS NULL;
CREATE FUNCTION hold_job() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.available_at := '2120-01-01Z'; RETURN NEW; END $$;
CREATE TRIGGER hold BEFORE INSERT ON jobs FOR EACH ROW EXECUTE FUNCTION hold_job();
