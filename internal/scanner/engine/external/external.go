// Package external runs an installed scanner as its row describes, and reads its report.
package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/language"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/report"
	"vaglio/internal/scanner/sandbox"
)

const (
	remedyCheck = "Check that the program runs on this source by hand and that its version is one that docs/engines.md names, or turn the engine off in the project's settings."
	remedyFiles = "Mend the files that it names, or exclude them in the project's settings."
	reportName  = "report"
	stderrName  = "stderr"
)

// Scan runs the task's program on the view that Prepare built.
func Scan(ctx context.Context, job *task.Task, sink finding.Sink) (finding.Coverage, error) {
	words := job.Row.Command[1:]
	if job.OnlyVersion {
		words = job.Row.Version
	}
	state, err := execute(job, words)
	if err != nil {
		return finding.Coverage{}, err
	}
	said, err := readComplaints(job)
	if err != nil {
		return finding.Coverage{}, err
	}
	if job.OnlyVersion && state.Success() {
		return readVersion(job)
	}

	var coverage finding.Coverage
	if !job.OnlyVersion {
		coverage = readReport(ctx, job, sink)
	}
	// A program that failed may still have reported something, and that is kept.
	if job.OnlyVersion || !slices.Contains(job.Row.ExitCodes, state.ExitCode()) {
		failure := task.Failure(said.tail.Explain(fmt.Sprintf("The program ended with %v.", state)), remedyCheck)
		if coverage.Outcome != finding.Failed {
			failure.Problems = append(failure.Problems, coverage.Problems...)
		}
		return failure, nil
	}
	if coverage.Outcome == finding.Failed {
		coverage.Problems[0] = said.tail.Explain(coverage.Problems[0])
		return coverage, nil
	}
	if said.unreadable.Count > 0 {
		coverage.Outcome, coverage.Problems = finding.Partial, append(coverage.Problems, said.unreadable.Describe("It could not read"))
	}
	if coverage.Outcome == finding.Partial {
		coverage.Remedy = remedyFiles
	}
	if coverage.Outcome != finding.NotApplicable {
		coverage.Files, coverage.Unchecked = len(job.Files), append(coverage.Unchecked, job.Row.Unchecked...)
	}
	return coverage, nil
}

// execute sends both of the program's streams to files, where the limit on output applies.
func execute(job *task.Task, words []string) (*os.ProcessState, error) {
	reportPath := filepath.Join(job.Work, reportName)
	fill := strings.NewReplacer("{source}/..", filepath.Dir(job.View), "{source}", job.View, "{work}", job.Work, "{report}", reportPath)
	command := exec.Command(job.Program)
	for _, word := range words {
		command.Args = append(command.Args, fill.Replace(word))
	}
	stderr, err := os.Create(filepath.Join(job.Work, stderrName))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	stdout := stderr
	if !slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "{report}") }) {
		if stdout, err = os.Create(reportPath); err != nil {
			return nil, err
		}
		defer stdout.Close()
	}
	command.Stdout, command.Stderr = stdout, stderr
	command.Env, command.SysProcAttr = environment(job, fill), sandbox.Tethered()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := command.Run(); command.ProcessState == nil {
		return nil, err
	}
	return command.ProcessState, nil
}

// openOutput opens what the program wrote, which need not be the plain file that it should be.
func openOutput(job *task.Task, name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(job.Work, name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
}

func readVersion(job *task.Task) (finding.Coverage, error) {
	var text []byte
	for _, name := range [...]string{reportName, stderrName} {
		file, err := openOutput(job, name)
		if err != nil {
			return finding.Coverage{}, err
		}
		start, _ := io.ReadAll(io.LimitReader(file, 4096))
		text = append(text, start...)
		_ = file.Close()
	}
	return finding.Coverage{Outcome: finding.Covered, Version: string(regexp.MustCompile(`\d+(\.\d+)+`).Find(text))}, nil
}

func readReport(ctx context.Context, job *task.Task, sink finding.Sink) finding.Coverage {
	file, err := openOutput(job, reportName)
	if errors.Is(err, os.ErrNotExist) {
		return task.Failure("The program wrote no report.", remedyCheck)
	}
	var outcome report.Outcome
	if err == nil {
		defer file.Close()
		outcome, err = report.Read(ctx, file, report.Options{
			Format: job.Row.Format, AllowEmpty: job.Row.AllowEmpty, Root: job.View,
			MaxBytes: job.MemoryBytes, MaxSBOMBytes: job.MemoryBytes, TempDir: job.Work,
		}, &finisher{job: job, sink: sink})
	}
	if err != nil {
		return task.Failure(fmt.Sprintf("Its report could not be read: %v", err), remedyCheck)
	}
	if outcome.SBOM != nil {
		return task.Failure("Its report is an SBOM, not a list of findings.", remedyCheck)
	}
	// An engine without file patterns is always run, and only its report can say that it did not apply.
	if outcome.NoFiles && len(outcome.Coverage) == 1 && len(job.Row.Files) == 0 {
		return finding.Coverage{Outcome: finding.NotApplicable, Version: outcome.Coverage[0].Version}
	}
	coverage := finding.Coverage{Outcome: finding.Covered, Languages: language.Add(nil, job.Row.Languages...)}
	for _, part := range outcome.Coverage {
		if !part.Outcome.Whole() {
			coverage.Outcome = finding.Partial
		}
		coverage.Version, coverage.Languages = cmp.Or(coverage.Version, part.Version), language.Add(coverage.Languages, part.Languages...)
		coverage.Problems, coverage.Unchecked = append(coverage.Problems, part.Problems...), append(coverage.Unchecked, part.Unchecked...)
	}
	return coverage
}
