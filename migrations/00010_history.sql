-- +goose Up

-- auto_reapply_by is the maintainer who asked for reapplying after every scan, or empty.
ALTER TABLE projects
    ADD COLUMN auto_reapply_by text NOT NULL DEFAULT '',
    ADD COLUMN history_pending boolean NOT NULL DEFAULT false;

-- Fingerprints from before and after this moment cannot be compared.
ALTER TABLE instance ADD COLUMN key_replaced_at timestamptz;

ALTER TABLE scans
    -- The target that the submitter named. It is null in scans from before targets existed.
    ADD COLUMN target text,
    -- Every scan that "new" was judged against. baselines names only one for each scanner.
    ADD COLUMN baseline_scans bigint[] NOT NULL DEFAULT '{}',
    ADD COLUMN release text NOT NULL DEFAULT '',
    -- True once the scan is in no standing. Its verdict is then brought up to date only when it is read.
    ADD COLUMN superseded boolean NOT NULL DEFAULT false,
    -- True once it has stood for weeks on a branch that is not the default one, as after a merge. It is then treated in the same way.
    ADD COLUMN dormant boolean NOT NULL DEFAULT false,
    -- How many of its baselines' findings the scan no longer has, and the ids of the first ones.
    ADD COLUMN fixed integer NOT NULL DEFAULT 0,
    ADD COLUMN fixed_findings bigint[] NOT NULL DEFAULT '{}';
UPDATE scans SET target = '' WHERE published_at IS NULL AND finished_at IS NULL;
CREATE INDEX scans_commit ON scans (project_id, commit, id) WHERE commit <> '';
CREATE INDEX scans_unfinished ON scans (project_id) WHERE finished_at IS NULL;
CREATE INDEX scans_standing ON scans (project_id, branch) WHERE NOT superseded;
CREATE INDEX scans_awake ON scans (project_id, id) WHERE NOT superseded AND NOT dormant;
DROP INDEX scans_expiry;
CREATE INDEX scans_expiry ON scans (next_expiry) WHERE next_expiry IS NOT NULL AND NOT superseded AND NOT dormant;

-- What CI was told, and under which policy. It outlives the scan.
CREATE TABLE first_verdicts (
    scan_id bigint PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    branch text NOT NULL,
    commit text NOT NULL,
    verdict jsonb NOT NULL,
    policy jsonb NOT NULL,
    reached_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX first_verdicts_project ON first_verdicts (project_id, scan_id);
CREATE TRIGGER immutable BEFORE UPDATE ON first_verdicts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();
-- Earlier versions kept only the current verdict.
INSERT INTO first_verdicts
SELECT scans.id, project_id, branch, commit, gate, policy, finished_at
FROM scans JOIN projects ON projects.id = project_id WHERE finished_at IS NOT NULL;

-- From here on a row of findings is stored by the first scan that has it, and later scans with the
-- very same finding refer to it. The layout says which row each ordinal has. Where it is null, every finding has its own.
ALTER TABLE facets ADD COLUMN layout bytea;
ALTER TABLE findings DROP CONSTRAINT findings_scan_id_fingerprint_key;

-- Rows of findings that deleted scans used. They go as soon as no other scan is known to use them.
CREATE TABLE released_rows (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    row_ids bytea NOT NULL
);
CREATE INDEX released_rows_project ON released_rows (project_id);

ALTER TABLE advice ADD COLUMN rule text NOT NULL DEFAULT '', ADD COLUMN path text NOT NULL DEFAULT '', ADD COLUMN line integer NOT NULL DEFAULT 0;
UPDATE advice SET rule = findings.rule, path = findings.path, line = findings.line FROM findings WHERE findings.id = finding_id;

-- The key and identity of each of a scan's findings, sorted by key and cut into chunks. One chunk
-- answers for one key, and a rescan reads them all far faster than it could read the findings.
CREATE TABLE scan_identities (
    scan_id bigint NOT NULL REFERENCES scans ON DELETE CASCADE,
    first_key uuid NOT NULL,
    entries bytea NOT NULL,
    PRIMARY KEY (scan_id, first_key)
) WITH (toast_tuple_target = 8160);
ALTER TABLE scan_identities ALTER COLUMN entries SET STORAGE PLAIN;

-- A key that was recognised as an earlier finding's, as after a rename.
CREATE TABLE identity_links (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    key uuid NOT NULL,
    identity uuid NOT NULL,
    PRIMARY KEY (project_id, key)
);

-- Each decision that a person made, once. It has the id of its row in decisions, and outlives that row's scan.
CREATE TABLE original_decisions (
    id bigint PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    scan_id bigint NOT NULL,
    branch text NOT NULL,
    state text NOT NULL,
    reason text NOT NULL,
    expires_at timestamptz,
    actor text NOT NULL,
    decided_at timestamptz NOT NULL,
    undone_at timestamptz
);
CREATE INDEX original_decisions_project ON original_decisions (project_id, state);
CREATE INDEX original_decisions_scan ON original_decisions (scan_id);

-- The findings for which a decision holds on a branch: on its own, and on those that it came along to.
CREATE TABLE decided_identities (
    project_id bigint NOT NULL,
    branch text NOT NULL,
    decision_id bigint NOT NULL REFERENCES original_decisions ON DELETE CASCADE,
    -- Sixteen bytes each.
    identities bytea NOT NULL,
    PRIMARY KEY (project_id, branch, decision_id)
);
ALTER TABLE decided_identities ALTER COLUMN identities SET STORAGE EXTERNAL;
CREATE INDEX decided_identities_decision ON decided_identities (decision_id);

-- A reapplied row now stands for all copies with one state and expiry, and says which original each finding's copy points to.
-- Such copies have no rows in finding_decisions.
ALTER TABLE decisions ADD COLUMN copies bytea, ALTER COLUMN origin_actor SET DEFAULT '',
    DROP CONSTRAINT decisions_check2, DROP CONSTRAINT decisions_check4,
    ADD CONSTRAINT decisions_reason CHECK (state IN ('open', 'needs_review') OR btrim(reason) <> '' OR copies IS NOT NULL) NOT VALID,
    ADD CONSTRAINT decisions_origin CHECK ((origin_scan_id IS NOT NULL OR copies IS NOT NULL) = (kind = 'reapplied')) NOT VALID;
CREATE INDEX decisions_copies ON decisions (scan_id) WHERE copies IS NOT NULL;
CREATE INDEX decisions_deletions ON decisions (scan_id) WHERE kind = 'deletion';
DROP INDEX decisions_fixed, decisions_latest;

-- +goose StatementBegin
CREATE OR REPLACE FUNCTION drop_evidence() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    DELETE FROM finding_decisions WHERE finding_id BETWEEN OLD.id * 10000000 AND OLD.id * 10000000 + 9999999;
    -- Rows that are in scan_lists may be shared, and drop_unused_lists sees to them.
    IF NOT EXISTS (SELECT FROM scan_lists WHERE scan_id = OLD.id AND kind = 'rules') THEN
        DELETE FROM rules WHERE scan_id = OLD.id;
    END IF;
    IF NOT EXISTS (SELECT FROM scan_lists WHERE scan_id = OLD.id AND kind = 'components') THEN
        DELETE FROM components WHERE scan_id = OLD.id;
    END IF;
    RETURN OLD;
END $$;
-- +goose StatementEnd
DROP FUNCTION restore_standing;
DROP TABLE standing_decisions;

CREATE TABLE releases (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    name text NOT NULL,
    created_at timestamptz NOT NULL,
    retired_at timestamptz,
    PRIMARY KEY (project_id, name)
);

-- One part of a standing: what one scanner reports on one target of a branch or a release.
CREATE TABLE parts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    -- refs/heads/BRANCH or refs/tags/RELEASE.
    ref text NOT NULL,
    target text NOT NULL,
    -- Source scans and uploaded reports never displace each other.
    source boolean NOT NULL,
    -- A scan that published nothing has no scanners. It is a part of its own, with the upload's name as scanner, until it is made up for.
    failed boolean NOT NULL,
    scanner text NOT NULL,
    latest_scan_id bigint NOT NULL DEFAULT 0,
    -- The latest scan that covered the part wholly, or 0.
    whole_scan_id bigint NOT NULL DEFAULT 0,
    -- The scans whose findings stand, the latest first: that one, and the incomplete ones since that add something.
    scan_ids bigint[] NOT NULL DEFAULT '{}',
    UNIQUE (project_id, ref, target, source, failed, scanner)
) WITH (fillfactor = 70);

-- Every attempt at a part, from which the part is worked out again when a scan is deleted.
CREATE TABLE part_scans (
    part_id bigint NOT NULL REFERENCES parts ON DELETE CASCADE,
    scan_id bigint NOT NULL REFERENCES scans ON DELETE CASCADE,
    whole boolean NOT NULL,
    PRIMARY KEY (part_id, scan_id)
);
CREATE INDEX part_scans_scan ON part_scans (scan_id);

-- An alert has the id of the finding that opened it, which also names that scan.
-- A foreign key would slow every first scan; drop_alerts does its work.
CREATE TABLE alerts (
    id bigint PRIMARY KEY,
    project_id bigint NOT NULL,
    -- That of its first finding. alert_identities has any others.
    identity uuid NOT NULL,
    first_seen_at timestamptz NOT NULL,
    -- When it was resolved or closed.
    ended_at timestamptz,
    -- While it is open, the row of findings that has its text. When it ends, it keeps line, message and metadata itself.
    row_id bigint,
    revision integer NOT NULL,
    line integer NOT NULL,
    -- 0 is critical and 4 is info.
    severity smallint NOT NULL,
    regression boolean NOT NULL,
    -- open, resolved or closed. A closed alert left the standing without being fixed, for the cause in closed_because.
    status text NOT NULL,
    closed_because text NOT NULL,
    -- What became of it on the default branch: empty if that never had it, else present, fixed or removed.
    on_default_branch text NOT NULL,
    state text NOT NULL,
    category text NOT NULL,
    rule text NOT NULL,
    path text NOT NULL,
    package text NOT NULL,
    message text NOT NULL,
    metadata text NOT NULL,
    scanners text[] NOT NULL,
    targets text[] NOT NULL,
    -- The advisory's ids and aliases, from all its scanners.
    advisories text[],
    -- Its current findings: for each the part, identity, key, row, severity and state.
    members bytea NOT NULL,
    UNIQUE (project_id, identity)
);

CREATE TABLE alert_identities (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    identity uuid NOT NULL,
    alert_id bigint NOT NULL,
    PRIMARY KEY (project_id, identity)
);
CREATE INDEX alert_identities_alert ON alert_identities (alert_id);

-- What happened to an alert after its first sighting. Decisions are in original_decisions.
CREATE TABLE alert_events (
    id bigint GENERATED ALWAYS AS IDENTITY,
    alert_id bigint NOT NULL,
    happened_at timestamptz NOT NULL,
    -- The scan that showed it, or 0.
    scan_id bigint NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    detail text NOT NULL,
    PRIMARY KEY (alert_id, id)
);
CREATE TRIGGER append_only BEFORE UPDATE ON alert_events FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- +goose StatementBegin
CREATE FUNCTION drop_alerts() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH gone AS (DELETE FROM alerts WHERE project_id = OLD.id RETURNING id)
    DELETE FROM alert_events WHERE alert_id IN (SELECT id FROM gone);
    RETURN OLD;
END $$;
-- +goose StatementEnd
CREATE TRIGGER drop_alerts BEFORE DELETE ON projects FOR EACH ROW EXECUTE FUNCTION drop_alerts();

-- How many alerts count for the default branch's gate, so that judging it reads none of them.
CREATE TABLE gate_counts (
    project_id bigint PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    counts jsonb NOT NULL
) WITH (fillfactor = 50);

-- Scans from before this migration, whose identities, decisions and standing are still to be worked out.
-- That can take long, so it happens after the start.
CREATE TABLE history_backlog (
    project_id bigint NOT NULL,
    scan_id bigint NOT NULL REFERENCES scans ON DELETE CASCADE,
    PRIMARY KEY (project_id, scan_id)
);
CREATE INDEX history_backlog_scan ON history_backlog (scan_id);
INSERT INTO history_backlog SELECT project_id, id FROM scans WHERE published_at IS NOT NULL OR finished_at IS NOT NULL;
UPDATE projects SET history_pending = true WHERE id IN (SELECT project_id FROM history_backlog);
CREATE INDEX projects_history_pending ON projects (id) WHERE history_pending;
