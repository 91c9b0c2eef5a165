package engine

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/sandbox"
)

const remedyRunAgain = "Run the scan again. If it fails the same way, exclude the file that causes it, or turn the engine off in the project's settings."

// runChild runs one task in a process group of its own and leaves none of that group behind.
func runChild(ctx context.Context, job *task.Task, timeout time.Duration, emit func(*task.Event)) finding.Coverage {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	deadline := time.AfterFunc(timeout, func() { stop(errTime) })
	defer deadline.Stop()

	var stderr task.Tail
	child, input, output, err := start(job, &stderr)
	if err != nil && job.NeedsLoopback() {
		return job.NoLoopback(err)
	} else if err != nil {
		return task.Failure(job.Presentable(fmt.Sprintf("Its process could not be started: %v.", err)), remedyRunAgain)
	}
	var helpers sync.WaitGroup
	helpers.Go(func() { _ = gob.NewEncoder(input).Encode(job) })
	helpers.Go(func() {
		stop(watch(ctx, child.Process.Pid, job))
		// The leader is reaped only after this, so the group's id cannot have passed to another.
		_ = syscall.Kill(-child.Process.Pid, syscall.SIGKILL)
		_ = output.Close()
	})

	coverage := receive(output, emit)
	if overflows(job) {
		stop(errOutput)
	}
	stop(nil)
	helpers.Wait()
	_ = child.Wait()
	awaitEnd(child.Process.Pid)

	switch cause := context.Cause(ctx); {
	case errors.Is(cause, errOutput), coverage == nil && (errors.Is(cause, errTime) || errors.Is(cause, errMemory)):
		return overLimit(cause, job, timeout)
	case coverage == nil:
		return task.Failure(job.Presentable(stderr.Explain(fmt.Sprintf("Its process ended without a result (%v).", child.ProcessState))), remedyRunAgain)
	}
	coverage.EachText(job.Presentable)
	return *coverage
}

func start(job *task.Task, stderr io.Writer) (child *exec.Cmd, input io.Writer, output io.ReadCloser, err error) {
	if err := os.MkdirAll(job.Work, 0o700); err != nil {
		return nil, nil, nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, nil, err
	}
	child = exec.Command(self, "engine", job.Engine)
	if runtime.GOOS == "linux" {
		// This stays the running binary when an upgrade or `go run` has replaced or removed the file.
		child.Path = "/proc/self/exe"
	}
	child.Dir, child.Stderr, child.WaitDelay = job.Work, stderr, time.Second
	child.Env = []string{"TMPDIR=" + job.Work, "LANG=C.UTF-8", "NO_COLOR=1", fmt.Sprint("GOMEMLIMIT=", job.MemoryBytes/4*3)}
	// A session of its own also parts the child from the terminal.
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if job.NeedsLoopback() {
		sandbox.OwnNetwork(child.SysProcAttr)
	}
	if input, err = child.StdinPipe(); err != nil {
		return nil, nil, nil, err
	}
	if output, err = child.StdoutPipe(); err != nil {
		return nil, nil, nil, err
	}
	return child, input, output, child.Start()
}

// receive passes events on until the coverage arrives. It returns nil if the stream ends first.
func receive(output io.Reader, emit func(*task.Event)) *finding.Coverage {
	events := gob.NewDecoder(bufio.NewReaderSize(output, 64<<10))
	for {
		var event task.Event
		if err := events.Decode(&event); err != nil {
			return nil
		}
		if event.Coverage != nil {
			return event.Coverage
		}
		emit(&event)
	}
}
