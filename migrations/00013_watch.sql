-- +goose Up

-- A recheck is a scan that matches the SBOM of an earlier one against newer advisories.
ALTER TABLE scans
    -- The submitted scan whose SBOM it is, or 0. A recheck never names another recheck.
    ADD COLUMN rechecks bigint NOT NULL DEFAULT 0,
    -- When that scan was accepted. It is null in other scans.
    ADD COLUMN reported_at timestamptz;
CREATE INDEX scans_rechecks ON scans (rechecks) WHERE rechecks <> 0;

-- What tells whether new advisory data would change an SBOM's findings, without reading the SBOM.
CREATE TABLE sbom_watches (
    scan_id bigint PRIMARY KEY REFERENCES scans ON DELETE CASCADE,
    -- The latest generation that is known to give the scan's findings.
    generation bigint NOT NULL,
    -- A digest of what the matcher found, or empty if that is not known, and the rules that were known to be exploited.
    matches text NOT NULL,
    exploited text[] NOT NULL,
    -- The packages to look up, one a line. It is null until the SBOM is watched.
    packages text
) WITH (fillfactor = 80);

INSERT INTO sbom_watches (scan_id, generation, matches, exploited)
SELECT scans.id, coalesce((SELECT max((row ->> 'generation')::bigint) FROM jsonb_array_elements(scans.coverage) AS row), 0), '', '{}'
FROM scans JOIN artifacts ON artifacts.scan_id = scans.id;

-- The digest of the KEV list under which the standing was last counted. It is kept up only while the policy fails on known exploitation.
ALTER TABLE projects ADD COLUMN kev_digest text NOT NULL DEFAULT '';

CREATE INDEX jobs_watch ON jobs (id) WHERE kind = 'watch';
