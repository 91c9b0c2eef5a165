package chaos

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/test/harness"
)

// checkLeftovers ends the run. Files are looked for first, because a scanner that stops removes them.
func (w *world) checkLeftovers() {
	// A result whose job went to another host is left to the spool's time limit.
	var files []string
	if !harness.Eventually(func() bool { files = w.workingFiles(); return len(files) == 0 }) {
		w.violate(nothingLeft, "%s", strings.Join(files, ", "))
	}

	// What a killed web process had stored of an upload goes after an hour, which passes here at once.
	w.tally("abandoned uploads", `blobs WHERE NOT linked`)
	w.exec(`UPDATE blobs SET touched_at = touched_at - interval '1 hour' WHERE NOT linked`)
	w.workers[0].stop()
	w.workers[0].restart()
	w.await(`SELECT WHERE NOT EXISTS (SELECT FROM blobs WHERE NOT linked)`)
	w.forbid(nothingLeft, `SELECT format('blob %s is neither an SBOM nor advisory data', id) FROM blobs
		WHERE id NOT IN (SELECT blob_id FROM artifacts UNION SELECT blob_id FROM advisory_packs)`)
	// That start has also finished what a killed worker's retention had begun.
	w.checkWhatWasDeletedIsGone()

	for _, n := range w.nodes() {
		n.stop()
	}
	var survivors []harness.Relative
	var err error
	if !harness.Eventually(func() bool { survivors, err = harness.Survivors(w.bereaved); return len(survivors) == 0 }) {
		w.violate(nothingLeft, "%+v", survivors)
	}
	w.must(err)
	w.count("child processes seen to end", len(w.bereaved))
}

// workingFiles lists the spooled results and the source code on every host.
func (w *world) workingFiles() (files []string) {
	for _, n := range w.nodes() {
		_ = filepath.WalkDir(n.folder(), func(path string, entry fs.DirEntry, err error) error {
			// A scanner keeps advisory data, and the canary's result of each engine that is installed on this machine.
			if err == nil && entry.Type().IsRegular() && !slices.Contains([]string{"canaries", "advisories"}, filepath.Base(filepath.Dir(path))) {
				files = append(files, path)
			}
			return nil
		})
	}
	return files
}
