package chaos

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// invariant is a guarantee. scripts/mutants looks for these words.
type invariant string

const (
	endsOnce       invariant = "every accepted job ends once"
	wholeOrAbsent  invariant = "evidence is whole or absent"
	noStaleWrite   invariant = "no stale attempt writes"
	ackAfterCommit invariant = "no acknowledgement comes before its commit"
	decisionsKept  invariant = "every confirmed decision is there"
	noOverwrite    invariant = "no decision is overwritten unseen"
	summariesTrue  invariant = "summaries equal a recount"
	gatesTrue      invariant = "every gate equals its policy"
	alertsTrue     invariant = "alerts equal a recount"
	carriedRightly invariant = "decisions carry over as they should"
	takenBack      invariant = "what was taken back excuses nothing"
	watched        invariant = "every watched SBOM follows the advisories"
	nothingLost    invariant = "deletion and retention take nothing else"
	textGone       invariant = "what was deleted is gone"
	upgradesAlike  invariant = "an interrupted upgrade ends like any other"
	noMistake      invariant = "no statement fails by the product's own mistake"
	nothingLeft    invariant = "no input, spool file or process is left"
	neverEvicted   invariant = "no unacknowledged result is evicted"
	resumes        invariant = "an abandoned job resumes"
	keepsRunning   invariant = "no process dies of another's fault"
)

const clock = "15:04:05.000"

func (w *world) violate(broken invariant, format string, arguments ...any) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if text := fmt.Sprintf(format, arguments...); !slices.Contains(w.violations[broken], text) {
		w.violations[broken] = append(w.violations[broken], text)
	}
}

// lost says that further faults would only delay the report.
func (w *world) lost() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return len(w.violations) > 0 || w.t.Failed()
}

// forbid takes each row of the query, one text, for a violation.
func (w *world) forbid(broken invariant, statement string, arguments ...any) {
	w.t.Helper()
	rows, err := query[struct{ Text string }](w, statement, arguments...)
	w.must(err)
	for _, row := range rows {
		w.violate(broken, "%s", row.Text)
	}
}

// note adds to the list of faults that lies beside the processes' logs.
func (w *world) note(format string, arguments ...any) {
	if file, err := os.OpenFile(filepath.Join(w.logs, "faults.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		defer file.Close()
		fmt.Fprintln(file, time.Now().Format(clock), fmt.Sprintf(format, arguments...))
	}
}

// keepScans leaves every scan with its history beside a failed run's logs, since the database goes with the run.
func (w *world) keepScans() {
	if !w.lost() {
		return
	}
	scans, err := w.readScans("")
	if err != nil || w.readEvidence(scans) != nil {
		return
	}
	var lines bytes.Buffer
	for _, s := range scans {
		var entries []string
		for _, e := range s.entries {
			entries = append(entries, fmt.Sprint(e))
		}
		_ = json.NewEncoder(&lines).Encode(object{"scan": s, "publication": s.publication, "entries": entries})
	}
	_ = os.WriteFile(filepath.Join(w.logs, "scans.jsonl"), lines.Bytes(), 0o600)
}

func (w *world) report() {
	for _, what := range slices.Sorted(maps.Keys(w.counts)) {
		w.t.Logf("%7d  %s", w.counts[what], what)
	}
	for _, broken := range slices.Sorted(maps.Keys(w.violations)) {
		found := w.violations[broken]
		w.t.Errorf("violated: %s (%d times)\n%s", broken, len(found), strings.Join(found[:min(len(found), 5)], "\n"))
	}
}
