package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/source"
)

const (
	defaultTimeout = 10 * time.Minute
	defaultMemory  = 4 << 30

	orDisable = "turn the engine off in the project's settings."
)

// Request asks for one scan.
type Request struct {
	Snapshot source.Snapshot
	// Scratch is a private folder outside the snapshot. Scan leaves nothing in it but the SBOM.
	Scratch string
	// Engines are the names to run. "dependencies" stands for the SBOM that it needs and gets no coverage here.
	Engines []string
	// Timeout and MemoryBytes apply to each engine with all its processes. Zero is 10 minutes and 4 GiB.
	Timeout     time.Duration
	MemoryBytes int64
	// Readiness, if set, adds to an engine's coverage what its canary showed.
	Readiness *Readiness
	// Progress, if set, gets a copy of the coverage as it changes. It is never called beside itself or the sink.
	Progress func([]finding.Coverage)
}

// Outcome is what a scan leaves besides its findings.
type Outcome struct {
	Coverage []finding.Coverage
	// SBOMPath is the raw CycloneDX JSON file, or "" when there is none.
	SBOMPath    string
	SyftVersion string
}

// Scan runs the engines side by side and sends what they find to sink. An engine's failure is part
// of the coverage; the error is only ever the context's or the sink's.
func (t Table) Scan(parent context.Context, request Request, sink finding.Sink) (Outcome, error) {
	ctx, stop := context.WithCancel(parent)
	defer stop()
	names := distinct(request.Engines)
	results := newCollector(names, sink, request.Progress, stop)

	treeLanguages := language.In(request.Snapshot.Files)

	var running sync.WaitGroup
	for i, name := range names {
		running.Go(func() {
			started := time.Now()
			coverage := t.run(ctx, name, request, func(event *task.Event) { results.event(i, event) })
			coverage.Millis, coverage.TreeLanguages = time.Since(started).Milliseconds(), treeLanguages
			results.finish(i, withSnapshotGaps(coverage, request.Snapshot, i == 0))
		})
	}
	running.Wait()

	sbom := filepath.Join(request.Scratch, task.SBOMFile)
	if err := cmp.Or(results.err, parent.Err()); err != nil {
		_ = os.Remove(sbom)
		return Outcome{}, err
	}
	outcome := Outcome{Coverage: results.coverage}
	if i := slices.Index(names, task.SBOM); i >= 0 {
		if _, err := os.Lstat(sbom); err == nil {
			outcome.SBOMPath, outcome.SyftVersion = sbom, outcome.Coverage[i].Version
		}
	}
	return outcome, nil
}

func distinct(requested []string) []string {
	var names []string
	for _, name := range requested {
		if name == matcherName {
			name = task.SBOM
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// run takes one engine from its name to its coverage.
func (t Table) run(ctx context.Context, name string, request Request, emit func(*task.Event)) finding.Coverage {
	job := task.Task{
		Engine: name, Row: t.row(name), Files: request.Snapshot.Files, Exclusions: request.Snapshot.Exclusions,
		MemoryBytes: cmp.Or(request.MemoryBytes, defaultMemory),
	}
	builtIn := slices.IndexFunc(builtIns, func(b builtIn) bool { return b.name == name })
	if builtIn < 0 {
		if reason, runs := prepareExternal(&job); !runs {
			return reason
		}
	}
	folder, err := placeFolders(&job, request)
	if err != nil {
		return task.Failure(job.Presentable(fmt.Sprintf("Its scratch folder could not be made: %v.", err)), "Check the space and permissions of the scanner's folder.")
	}
	defer os.RemoveAll(folder)

	coverage := runChild(ctx, &job, cmp.Or(request.Timeout, defaultTimeout), emit)
	switch {
	case builtIn >= 0:
		coverage.Version = builtIns[builtIn].version()
	case coverage.Version == "" && coverage.Outcome != finding.TimedOut:
		coverage.Version, _ = versionOf(ctx, job.Row, job.Program, folder)
	}
	if builtIn < 0 && request.Readiness != nil {
		coverage = request.Readiness.qualify(coverage, job.Row, job.Program)
	}
	if name == task.SBOM && (coverage.Outcome.Whole() || coverage.Outcome == finding.Partial) {
		if err := os.Rename(filepath.Join(job.Work, task.SBOMFile), filepath.Join(request.Scratch, task.SBOMFile)); err != nil {
			return task.Failure("It left no SBOM.", remedyRunAgain)
		}
	}
	return coverage
}

// prepareExternal finds the program, or returns the coverage of an engine that will not run.
func prepareExternal(job *task.Task) (reason finding.Coverage, runs bool) {
	if job.Row == nil {
		return finding.Coverage{
			Outcome: finding.Missing, Problems: []string{"This server knows no engine of that name."},
			Remedy: "Add it to the file that --engines names, or " + orDisable,
		}, false
	}
	if len(job.Row.Files) > 0 && !slices.ContainsFunc(job.Files, func(name string) bool { return source.Match(job.Row.Files, name) }) {
		return finding.Coverage{Outcome: finding.NotApplicable}, false
	}
	var err error
	if job.Program, err = locate(job.Row); err != nil {
		return finding.Coverage{Outcome: finding.Missing, Problems: []string{notInstalled(err)}, Remedy: remedyInstall(job.Row)}, false
	}
	return reason, true
}

func remedyInstall(row *task.Row) string {
	return "Install it on the scanner's host (" + cmp.Or(row.Install, "see its own documentation") + "), or " + orDisable
}

func joinSentences(first, second string) string { return strings.TrimSpace(first + " " + second) }

// placeFolders uses real paths, since those are what programs print.
func placeFolders(job *task.Task, request Request) (folder string, err error) {
	if job.Root, err = filepath.EvalSymlinks(request.Snapshot.Dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(request.Scratch, 0o700); err != nil {
		return "", err
	}
	scratch, err := filepath.Abs(request.Scratch)
	if err == nil {
		scratch, err = filepath.EvalSymlinks(scratch)
	}
	if err != nil {
		return "", err
	}
	folder, err = os.MkdirTemp(scratch, "engine-")
	// The view repeats the folder's random name, by which it is known in whatever form a program prints its path.
	job.Work, job.View = filepath.Join(folder, "work"), filepath.Join(folder, "view", filepath.Base(folder))
	return folder, err
}

// withSnapshotGaps adds what never reached the snapshot. No engine saw an unreadable or absent file,
// so none is whole; what was left out by design is said once, on the first row.
func withSnapshotGaps(coverage finding.Coverage, snapshot source.Snapshot, first bool) finding.Coverage {
	if first {
		coverage.Unchecked = append(coverage.Unchecked, snapshot.Unchecked()...)
	}
	lacks := func(paths source.Paths, label, remedy string) {
		if paths.Count > 0 && (coverage.Outcome.Whole() || coverage.Outcome == finding.Partial) {
			coverage.Outcome = finding.Partial
			coverage.Problems = append(coverage.Problems, paths.Describe(label))
			coverage.Remedy = joinSentences(coverage.Remedy, remedy)
		}
	}
	lacks(snapshot.Unreadable, "Could not be read from the source", "Make those paths readable, or exclude them in the project's settings.")
	lacks(snapshot.Absent, "Tracked by Git, but left out by a sparse checkout",
		"Check out everything (git sparse-checkout disable), or exclude those folders in the project's settings.")
	lacks(snapshot.UnreadArchives, "The source holds no code, but archives that are not opened",
		"Unpack them and scan their content, or exclude them in the project's settings.")
	lacks(snapshot.UnreadReports, "The source holds no code, but reports that were not read",
		"Submit them as reports, without the other files, or exclude them in the project's settings.")
	return coverage
}
