package chaos

import (
	"crypto/md5"
	"fmt"
	"slices"
)

func byID(scans []*scan) map[int64]*scan {
	index := make(map[int64]*scan, len(scans))
	for _, s := range scans {
		index[s.ID] = s
	}
	return index
}

func (s *scan) digest() string {
	digest := md5.New()
	for _, f := range slices.SortedFunc(slices.Values(s.publication.Findings), func(a, b published) int { return a.Line - b.Line }) {
		fmt.Fprintf(digest, digestLine, f.Path, f.Line, f.Severity, f.Category, f.Message)
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// matches lists the matcher's findings as matchesOf does.
func (s *scan) matches() (matches []string) {
	for _, f := range s.publication.Findings {
		if f.Scanner == matcher {
			matches = append(matches, fmt.Sprint(f.Rule, " ", f.Package, " ", f.Severity))
		}
	}
	slices.Sort(matches)
	return matches
}

// isWhole reports whether the scan published exactly what its input holds.
func (s *scan) isWhole(in input, editions map[int64]int) bool {
	p := s.publication
	switch {
	case s.Revision == 0 || !slices.Equal(p.Components, in.components):
		return false
	case s.Starved && len(p.Findings) == 0:
		return true
	case in.components != nil:
		return p.Artifacts == 1 && slices.Equal(s.matches(), matchesOf(editions[p.Generation], in.components))
	}
	return len(p.Findings) == in.findings && (in.digest == "" || s.digest() == in.digest)
}

// checkEvidence compares each scan's publication with its input, and with the one transaction that may have written it.
func (w *world) checkEvidence(scans []*scan) {
	inputs, editions := map[int64]input{}, w.editions()
	for _, s := range w.submissions {
		inputs[s.scan] = s.input
	}
	for _, s := range scans {
		in, known := inputs[s.ID]
		if s.Rechecks != 0 {
			in, known = inputs[s.Rechecks]
			w.count("rechecks", 1)
		}
		whole, absent := s.isWhole(in, editions), s.Revision == 0
		if known && !map[string]bool{"completed": whole, "partial": whole, "failed": absent, "cancelled": whole || absent}[s.Status] {
			w.violate(wholeOrAbsent, "scan %d is %s with %+v, and its input was %+v", s.ID, s.Status, s.publication, in)
		}
		w.count("findings published", len(s.publication.Findings))
		for _, f := range s.publication.Findings {
			if f.Row/ordinals != s.ID {
				w.count("findings that share a row", 1)
			}
		}
	}
	const publications = `SELECT (after->>'subject')::bigint AS scan, transaction FROM history.jobs
		WHERE after @> '{"checkpoint": {"scanner_persisted": true}}' AND NOT before @> '{"checkpoint": {"scanner_persisted": true}}'`
	w.forbid(wholeOrAbsent, `SELECT format('scan %s got %s outside its publication', scan, relation)
		FROM history.evidence LEFT JOIN (`+publications+`) AS publication USING (scan, transaction) WHERE publication.scan IS NULL`)
	w.forbid(wholeOrAbsent, `SELECT format('scan %s was published %s times', id, count(scan))
		FROM history.all_scans LEFT JOIN (`+publications+`) AS publication ON scan = id GROUP BY id, published_at
		HAVING count(scan) <> (published_at IS NOT NULL)::int`)
	w.forbid(wholeOrAbsent, `SELECT format('job %s changed its binding after the commit', job) FROM history.jobs
		WHERE before @> '{"checkpoint": {"scanner_persisted": true}}' AND after->'checkpoint' <> before->'checkpoint'`)
	w.forbid(wholeOrAbsent, `SELECT format('the SBOM of scan %s is not what its index says', scan_id) FROM artifacts
		WHERE digest IS DISTINCT FROM (SELECT encode(sha256(head || string_agg(data, '' ORDER BY position)), 'hex') FROM blob_chunks WHERE blob_id = artifacts.blob_id)`)
	w.forbid(wholeOrAbsent, `SELECT format('scan %s has lost its components, its SBOM or its rules', id) FROM scans JOIN history.publications ON scan = id
		WHERE publications.components <> history.components_of(id)
			OR publications.artifacts <> (SELECT count(*) FROM artifacts WHERE scan_id = scans.id)
			OR json_array_length(findings) > 0 AND NOT EXISTS (
				SELECT FROM rules WHERE scan_id = coalesce((SELECT stored_under FROM scan_lists WHERE scan_id = scans.id AND kind = 'rules'), scans.id))`)
}
