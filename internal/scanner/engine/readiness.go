package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

// retryAfter spaces the tests of an engine that failed. Its cause may have been mended where no file shows it.
const retryAfter = time.Hour

// Readiness tests each external engine once per program and settings, and keeps the results in a folder.
type Readiness struct {
	table  Table
	folder string

	mutex   sync.Mutex
	records map[string]*testRecord
}

// testRecord is what is known of one engine.
type testRecord struct {
	// Key identifies the program and settings that it is about.
	Key string `json:"key"`
	// Noticed is when they were first seen, and Tested when their first test ended, if it has.
	Noticed time.Time    `json:"noticed"`
	Tested  time.Time    `json:"tested"`
	Result  canaryResult `json:"result"`
	// lastRun is not stored, so a restart tries a failed engine again.
	lastRun time.Time
}

// OpenReadiness reads the results that an earlier scanner left in folder. It starts no process.
func OpenReadiness(table Table, folder string) (*Readiness, error) {
	r := &Readiness{table: table, folder: folder, records: map[string]*testRecord{}}
	for _, row := range table.rows {
		record := &testRecord{}
		// A record that is absent or damaged only costs another test.
		if stored, err := os.ReadFile(r.fileOf(&row)); err != nil || json.Unmarshal(stored, record) != nil {
			record = &testRecord{}
		}
		r.records[row.Name] = record
	}
	return r, os.MkdirAll(folder, 0o700)
}

func (r *Readiness) fileOf(row *task.Row) string { return filepath.Join(r.folder, row.Name+".json") }

// recordOf returns what is known of the engine as it is installed now.
func (r *Readiness) recordOf(row *task.Row, program string) testRecord {
	key := keyOf(row, program)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	record := r.records[row.Name]
	if record.Key != key {
		*record = testRecord{Key: key, Noticed: time.Now()}
	}
	return *record
}

// keyOf changes with the row, and when the program or a path that it reads is replaced.
func keyOf(row *task.Row, program string) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%#v", *row)
	for _, path := range append([]string{program}, row.Read...) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// TestDue tests the installed engines that have no result yet, and those whose failure is due for
// another try. It takes one at a time, to leave the other processors to scans.
func (r *Readiness) TestDue(ctx context.Context) error {
	var failures error
	for i := range r.table.rows {
		row := &r.table.rows[i]
		program, err := locate(row)
		if err != nil {
			continue
		}
		record := r.recordOf(row, program)
		if record.Tested.IsZero() || record.Result.Problem != "" && time.Since(record.lastRun) > retryAfter {
			failures = errors.Join(failures, r.test(ctx, row, program, record))
		}
	}
	return failures
}

func (r *Readiness) test(ctx context.Context, row *task.Row, program string, record testRecord) error {
	scratch := filepath.Join(r.folder, "scratch")
	// The record is stored before the test as well, so that a restart does not forget since when the engine was in doubt.
	if err := errors.Join(r.store(row, record), os.RemoveAll(scratch), os.Mkdir(scratch, 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if record.Result = runCanary(ctx, *row, program, scratch); ctx.Err() != nil {
		return ctx.Err()
	}
	record.lastRun = time.Now()
	record.Tested = cmp.Or(record.Tested, record.lastRun)

	r.mutex.Lock()
	if current := r.records[row.Name]; current.Key == record.Key {
		*current = record
	}
	r.mutex.Unlock()
	return r.store(row, record)
}

func (r *Readiness) store(row *task.Row, record testRecord) error {
	encoded, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return os.WriteFile(r.fileOf(row), encoded, 0o600)
}

// qualify keeps an engine that is known to overlook flaws from making a scan complete. Its findings still count.
func (r *Readiness) qualify(coverage finding.Coverage, row *task.Row, program string) finding.Coverage {
	if len(row.Canary) == 0 || coverage.Outcome != finding.Covered && coverage.Outcome != finding.Partial {
		return coverage
	}
	switch record := r.recordOf(row, program); {
	case record.Tested.IsZero():
		coverage.Unchecked = append(coverage.Unchecked, "Whether this installation has all its checks: its canary had not finished yet")
	case record.Result.Missed:
		coverage.Outcome, coverage.Problems = finding.Partial, append(coverage.Problems, record.Result.Problem)
		coverage.Remedy = joinSentences(coverage.Remedy, remedyInstall(row))
	}
	return coverage
}
