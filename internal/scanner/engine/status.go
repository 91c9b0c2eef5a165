package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

// Status says whether an engine can run on this host.
type Status struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version,omitempty"`
	BuiltIn bool   `json:"built_in"`
	Ready   bool   `json:"ready"`
	// Install says how to get the engine.
	Install string `json:"install,omitempty"`
	// Problem says why it is not ready.
	Problem string `json:"problem,omitempty"`
}

const versionTimeout = 30 * time.Second

// versions remembers what each program answered, by its path, size and time of change.
var versions sync.Map

// Status lists every engine. An external one is ready when it tells its version from inside the
// sandbox, which the first call asks of each installed program; later calls use that answer.
func (t Table) Status(ctx context.Context) []Status {
	list := make([]Status, len(builtIns)+len(t.rows))
	for i, engine := range builtIns {
		list[i] = Status{Name: engine.name, Title: engine.title, Version: engine.version(), BuiltIn: true, Ready: true}
	}
	var asking sync.WaitGroup
	for i := range t.rows {
		row, status := &t.rows[i], &list[len(builtIns)+i]
		*status = Status{Name: row.Name, Title: row.Title, Install: row.Install}
		asking.Go(func() {
			program, err := locate(row)
			if err == nil {
				status.Version, err = versionOf(ctx, row, program, os.TempDir())
			}
			if status.Ready = err == nil; err != nil {
				status.Problem = err.Error()
			}
		})
	}
	asking.Wait()
	return list
}

func versionOf(ctx context.Context, row *task.Row, program, scratch string) (string, error) {
	info, err := os.Stat(program)
	if err != nil || len(row.Version) == 0 {
		return "", err
	}
	key := fmt.Sprint(program, row.Version, info.Size(), info.ModTime())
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
		return "", fmt.Errorf("it does not start in the sandbox: %s", coverage.Problems[0])
	}
	versions.Store(key, coverage.Version)
	return coverage.Version, nil
}
