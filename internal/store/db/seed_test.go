package db

import (
	"fmt"
	"slices"
)

// seededTables are those that the seeds make large. A new table that grows with use belongs here, and in one of the seeds.
var seededTables = slices.Concat(bulkTables, []string{
	"scans", "jobs", "facets", "first_verdicts", "parts", "part_scans", "decisions", "original_decisions", "decided_identities",
	"advice", "webhook_deliveries", "audit_events", "sbom_watches", "undos",
})

var (
	// Project 1 is the small one. It has scan 1, with three findings. The other 19 projects are empty so far.
	seedSmallProject = `
		INSERT INTO projects (name, default_branch, policy, engines) SELECT 'project' || n, 'main', '{}', '{}' FROM generate_series(1, 20) AS n;
		INSERT INTO webhooks (project_id, sealed, public_url, set_by) SELECT id, '', '', 'admin' FROM projects ORDER BY id;` +
		scansBetween(1, 1) + evidence(1, 3)

	// Project 2 publishes scan 2, and every finding in it is decided.
	seedLargeScan = scansBetween(2, 2) + evidence(2, 25_000)

	// All projects but the small one get many scans.
	seedHistory = scansBetween(3, 20_000)
)

// scansBetween adds finished scans with those ids. Each has a job of the same id and a row in each table that grows with scans.
func scansBetween(first, last int) string {
	return fmt.Sprintf(`
		CREATE TEMPORARY TABLE added AS
		SELECT n AS id, CASE WHEN n <= 2 THEN n ELSE 2 + n %% 19 END AS project_id FROM generate_series(%d::bigint, %d) AS n;
		SET session_replication_role = replica; -- Skips foreign keys and notifications, for speed.
		INSERT INTO jobs (id, kind, project_id, subject, client, submitted_by, idempotency_key, command_digest, payload, turn, max_attempts, status, finished_at)
		OVERRIDING SYSTEM VALUE SELECT id, 'scan', project_id, id, 'ci', 'ci', id, '', '{}', 0, 3, 'completed', now() FROM added;
		INSERT INTO scans (id, project_id, job_id, input, label, branch, commit, status, findings_revision, cleanup, published_at, finished_at)
		SELECT id, project_id, id, 'report', '', CASE id %% 2 WHEN 1 THEN 'main' ELSE 'branch' || id END, id, 'completed', 2, 'done', now(), now() FROM added;
		INSERT INTO decisions (scan_id, scan_revision, kind, state, reason, actor, client, origin_actor, ordinals)
		SELECT id, 2, 'decision', 'ignore', 'Checked.', 'reviewer', 'user:1', '', '' FROM added;
		INSERT INTO original_decisions (id, project_id, scan_id, branch, state, reason, actor, decided_at)
		SELECT id, project_id, id, 'main', 'ignore', 'Checked.', 'reviewer', now() FROM added;
		INSERT INTO decided_identities (project_id, branch, decision_id, identities) SELECT project_id, 'main', id, uuid_send(md5('0')::uuid) FROM added;
		INSERT INTO undos (project_id, decided_at, undone_at, spread) SELECT project_id, now(), now(), true FROM added;
		INSERT INTO facets (scan_id, data) SELECT id, 'The index of the scan.' FROM added;
		INSERT INTO scan_lists (scan_id, kind, digest, stored_under) SELECT id, 'rules', md5(id::text), id FROM added;
		INSERT INTO first_verdicts (scan_id, project_id, branch, commit, verdict, policy) SELECT id, project_id, 'main', id, '{}', '{}' FROM added;
		INSERT INTO parts (id, project_id, ref, target, source, failed, scanner, latest_scan_id, scan_ids)
		OVERRIDING SYSTEM VALUE SELECT id, project_id, 'refs/heads/main', id, false, false, 'lint', id, ARRAY[id] FROM added;
		INSERT INTO part_scans (part_id, scan_id, whole) SELECT id, id, true FROM added;
		INSERT INTO sbom_watches (scan_id, generation, matches, exploited, packages) SELECT id, 1, '', '{}', 'npm left 1.0.0' FROM added;
		INSERT INTO advice (job_id, batch_id, scan_id, finding_id, finding_revision, url, model, instructions, text)
		SELECT id, id, id, id * 10000000, 1, '', '', '', '' FROM added;
		INSERT INTO webhook_deliveries (job_id, webhook_id, event) SELECT id, project_id, '{"type": "verdict.reached"}' FROM added;
		INSERT INTO audit_events (actor, client, action, project_id, project, detail)
		SELECT 'admin', 'user:1', 'project.save', project_id, 'project' || project_id, '' FROM added;
		RESET session_replication_role;
		DROP TABLE added;`, first, last)
}

// evidence gives a scan that many rows in each bulk table. The scan must have the same id as its project.
func evidence(scanID, rows int) string {
	return fmt.Sprintf(`
		CREATE TEMPORARY TABLE added AS
		SELECT %[1]d::bigint AS scan_id, %[1]d::bigint * 10000000 + n AS id, n FROM generate_series(0, %[2]d - 1) AS n;
		INSERT INTO findings (id, scan_id, fingerprint, line, start_column, end_line, snippet_line, twins, suppressed_in_source,
			severity, category, scanner, rule, path, message, snippet, metadata)
		SELECT id, scan_id, md5(n::text)::uuid, 1, 1, 1, 1, 0, false, 'high', 'code', 'lint', 'rule' || n, 'main.go', 'Some text.', '', '{}' FROM added;
		INSERT INTO finding_decisions (finding_id, decision_id, revision) SELECT id, scan_id, 2 FROM added;
		INSERT INTO rules (scan_id, scanner, rule, title, help) SELECT scan_id, 'lint', 'rule' || n, '', '' FROM added;
		INSERT INTO components (scan_id, ordinal, name, version, purl, type, licences, paths)
		SELECT scan_id, n, 'package' || n, '1', '', 'library', '{}', '{}' FROM added;
		INSERT INTO scan_identities (scan_id, first_key, entries) SELECT scan_id, md5(n::text)::uuid, '' FROM added;
		INSERT INTO identity_links (project_id, key, identity) SELECT scan_id, md5(n::text)::uuid, md5(n::text)::uuid FROM added;
		INSERT INTO alerts (id, project_id, identity, first_seen_at, row_id, revision, line, severity, regression, status, closed_because,
			on_default_branch, state, category, rule, path, package, message, metadata, scanners, targets, members)
		SELECT id, scan_id, md5(n::text)::uuid, now(), id, 1, 1, 1, false, 'open', '', 'present', 'open', 'code', 'rule' || n, 'main.go', '', '', '{}', '{}', '{}', '' FROM added;
		INSERT INTO alert_identities (project_id, identity, alert_id) SELECT scan_id, md5('other' || n)::uuid, id FROM added;
		INSERT INTO alert_events (alert_id, happened_at, scan_id, kind, actor, detail) SELECT id, now(), scan_id, 'reopened', 'system', '' FROM added;
		DROP TABLE added;`, scanID, rows)
}
