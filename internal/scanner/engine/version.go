package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

const versionTimeout = 30 * time.Second

// versions remembers what each program answered, by keyOf.
var versions sync.Map

// versionOf asks the program for its version, inside the sandbox.
func versionOf(ctx context.Context, row *task.Row, program, scratch string) (string, error) {
	if len(row.Version) == 0 {
		return "", nil
	}
	key := keyOf(row, program)
	if known, ok := versions.Load(key); ok {
		return known.(string), nil
	}
	folder, err := os.MkdirTemp(scratch, "vaglio-version-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(folder)
	job := task.Task{Engine: row.Name, Row: row, Program: program, OnlyVersion: true, Work: filepath.Join(folder, "work"), MemoryBytes: defaultMemory}
	coverage := runChild(ctx, &job, versionTimeout, func(*task.Event) {})
	if coverage.Outcome != finding.Covered {
		return "", errors.New(coverage.Problems[0])
	}
	versions.Store(key, coverage.Version)
	return coverage.Version, nil
}
