// Package child is the side of an engine that runs in its own process, as `vaglio engine NAME`.
// It alone links the built-in engines.
package child

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/external"
	"vaglio/internal/scanner/engine/secrets"
	"vaglio/internal/scanner/engine/syft"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/sandbox"
)

type scanFunc func(context.Context, *task.Task, finding.Sink) (finding.Coverage, error)

var builtIns = map[string]scanFunc{
	task.Secrets: secrets.Scan,
	task.SBOM:    syft.Scan,
}

// Main runs the task that arrives on standard input and returns the exit code. The arguments only
// name the process for those who list it.
func Main([]string) int {
	var job task.Task
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 || gob.NewDecoder(os.Stdin).Decode(&job) != nil {
		fmt.Fprintln(os.Stderr, "vaglio engine is started by the scanner and has no use by hand.")
		return 2
	}
	// A write can be the first to learn that the parent has died. It must fail, not end this process alone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		endGroup()
	}()
	// The process is short-lived, and GOMEMLIMIT still holds it below its limit.
	debug.SetGCPercent(400)

	events := sender{gob.NewEncoder(os.Stdout)}
	os.Stdout = os.Stderr
	coverage, err := run(&job, events)
	if err != nil {
		coverage = task.Failure(fmt.Sprintf("It could not run: %v.", err), "Run the scan again. If it fails the same way, tell the server's operator.")
	}
	_ = events.Encode(task.Event{Coverage: &coverage})
	// What the engine left running must not depend on the parent living long enough to end it.
	endGroup()
	return 0
}

// endGroup kills every process that this one started, and this one, if it leads the group.
func endGroup() { _ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) }

func run(job *task.Task, events sender) (coverage finding.Coverage, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	scan := builtIns[job.Engine]
	policy := sandbox.Policy{Read: []string{job.Root}, Write: []string{job.Work}, Loopback: job.NeedsLoopback(), MaxFileBytes: uint64(job.MemoryBytes)}
	if job.Row != nil {
		if err := external.Prepare(job); err != nil {
			return coverage, err
		}
		scan, policy.Programs, policy.Unpacks = external.Scan, external.ProgramFiles(job), job.Row.SelfExtracting
		if !job.OnlyVersion {
			policy.Read = append(policy.Read, filepath.Dir(job.View))
		}
	}
	isolation, err := sandbox.Enter(policy)
	if errors.Is(err, sandbox.ErrLoopback) {
		return job.NoLoopback(err), nil
	} else if err != nil {
		return coverage, err
	}
	if err := events.Encode(task.Event{Isolation: append(isolation, "environment", "time", "memory")}); err != nil {
		return coverage, err
	}
	return scan(context.Background(), job, events)
}

// sender is the sink that writes to the parent. It does not buffer, so what was found survives a crash or a limit.
type sender struct{ *gob.Encoder }

func (s sender) Finding(draft *finding.Draft) error { return s.Encode(task.Event{Draft: draft}) }
func (s sender) Rule(rule finding.Rule) error       { return s.Encode(task.Event{Rule: &rule}) }
