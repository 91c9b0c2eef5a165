package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
	"vaglio/internal/scanner/sandbox"
)

var (
	errTime   = errors.New("time limit")
	errMemory = errors.New("memory limit")
	errOutput = errors.New("output limit")
)

const (
	watchEvery = 100 * time.Millisecond
	// fileCost is what an empty file takes, so that a flood of those counts too.
	fileCost = 4096
)

// watch returns the limit that the process group broke, or nil when ctx ends.
func watch(ctx context.Context, group int, job *task.Task) error {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if sandbox.GroupExceeds(group, job.MemoryBytes) {
			return errMemory
		}
		if overflows(job) {
			return errOutput
		}
	}
}

// overflows holds output to the memory limit, which is what it costs on a tmpfs.
func overflows(job *task.Task) bool {
	left := job.MemoryBytes
	_ = filepath.WalkDir(job.Work, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				left -= max(info.Size(), fileCost)
			}
		}
		if left <= 0 {
			return fs.SkipAll
		}
		return nil
	})
	return left <= 0
}

// awaitEnd waits a little for killed processes to be gone, so that none writes to a folder that is being removed.
func awaitEnd(group int) {
	for end := time.Now().Add(2 * time.Second); sandbox.GroupExceeds(group, 0) && time.Now().Before(end); {
		time.Sleep(2 * time.Millisecond)
	}
}

func overLimit(cause error, job *task.Task, timeout time.Duration) finding.Coverage {
	const orExclude = ", or exclude large or generated folders in the project's settings."
	if errors.Is(cause, errTime) {
		coverage := task.Failure(fmt.Sprintf("It was stopped at its time limit of %v.", timeout), "Raise --engine-timeout"+orExclude)
		coverage.Outcome = finding.TimedOut
		return coverage
	}
	return task.Failure(fmt.Sprintf("It was stopped at its %v of %d MiB.", cause, job.MemoryBytes>>20), "Raise --engine-memory"+orExclude)
}
