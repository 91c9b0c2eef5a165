package chaos

// checkEvidence compares each scan's rows with its input, and with the one transaction that may have written them.
func (w *world) checkEvidence() {
	type row struct {
		Scan                            int64
		Status                          string
		Published, Starved              bool
		Findings, Components, Artifacts int
		Digest                          string
	}
	rows, err := query[row](w, `SELECT id, status, published_at IS NOT NULL, `+starved+`, found.count,
			(SELECT count(*) FROM components WHERE scan_id = stored_under(scans.id, 'components')), (SELECT count(*) FROM artifacts WHERE scan_id = scans.id), found.digest
		FROM scans, LATERAL (
			SELECT count(*), md5(coalesce(string_agg(format('%s:%s:%s:%s;', path, line, severity, category), '' ORDER BY line), '')) AS digest
			FROM history.findings_of(scans.id)) AS found`)
	w.must(err)
	stored := map[int64]row{}
	for _, r := range rows {
		stored[r.Scan] = r
		w.count("findings published", r.Findings)
	}
	for _, s := range w.submissions {
		r := stored[s.scan]
		whole := r.Published && (r.Findings == s.findings || r.Starved && r.Findings == 0) && r.Components == s.components &&
			(s.digest == "" || r.Digest == s.digest) && (s.components == 0 || r.Artifacts == 1)
		absent := !r.Published && r.Findings+r.Components+r.Artifacts == 0
		if !map[string]bool{"completed": whole, "partial": whole, "failed": absent, "cancelled": whole || absent}[r.Status] {
			w.violate(wholeOrAbsent, "%+v has %+v", s, r)
		}
	}
	const publications = `SELECT (after->>'subject')::bigint AS scan, transaction FROM history.jobs
		WHERE after @> '{"checkpoint": {"scanner_persisted": true}}' AND NOT before @> '{"checkpoint": {"scanner_persisted": true}}'`
	w.forbid(wholeOrAbsent, `SELECT format('scan %s got %s outside its publication', scan, relation)
		FROM history.evidence LEFT JOIN (`+publications+`) AS publication USING (scan, transaction) WHERE publication.scan IS NULL`)
	w.forbid(wholeOrAbsent, `SELECT format('scan %s was published %s times', id, count(scan))
		FROM scans LEFT JOIN (`+publications+`) AS publication ON scan = id GROUP BY id HAVING count(scan) <> (published_at IS NOT NULL)::int`)
	w.forbid(wholeOrAbsent, `SELECT format('job %s changed its binding after the commit', job) FROM history.jobs
		WHERE before @> '{"checkpoint": {"scanner_persisted": true}}' AND after->'checkpoint' <> before->'checkpoint'`)
	w.forbid(wholeOrAbsent, `SELECT format('the SBOM of scan %s is not what its index says', scan_id) FROM artifacts
		WHERE digest IS DISTINCT FROM (SELECT encode(sha256(head || string_agg(data, '' ORDER BY position)), 'hex') FROM blob_chunks WHERE blob_id = artifacts.blob_id)`)
}
