// Package roster records which workers are alive and what their scanners can do,
// so that a web process on any host can tell.
package roster

import (
	"context"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/store/db"
)

// Interval is how often a worker announces itself. It counts as gone after a minute of silence.
const Interval = 10 * time.Second

// Worker is a worker's latest report of itself.
type Worker struct {
	Name string `json:"name"`
	Host string `json:"host"`
	// Roots are the folders that its host's operator allows to be scanned.
	Roots   []string        `json:"roots"`
	Scanner protocol.Health `json:"scanner"`
	SeenAt  time.Time       `json:"seen_at"`
}

// Announce records the worker as alive.
func Announce(ctx context.Context, queries *db.Queries, worker Worker) error {
	health, err := json.Marshal(worker.Scanner)
	if err != nil {
		return err
	}
	return queries.WorkerSeen(ctx, db.WorkerSeenParams{Name: worker.Name, Host: worker.Host, Roots: append([]string{}, worker.Roots...), Scanner: health})
}

// Alive lists the workers that were heard from lately.
func Alive(ctx context.Context, queries *db.Queries) ([]Worker, error) {
	rows, err := queries.WorkersAlive(ctx)
	workers := make([]Worker, len(rows))
	for i, row := range rows {
		workers[i] = Worker{Name: row.Name, Host: row.Host, Roots: row.Roots, SeenAt: row.SeenAt}
		if err := json.Unmarshal(row.Scanner, &workers[i].Scanner); err != nil {
			return nil, err
		}
	}
	return workers, err
}

// Engines returns the names of the engines that any of the workers knows, built-in ones and presets included.
func Engines(workers []Worker) ([]string, error) {
	table, err := engine.LoadTable("")
	names := table.Names()
	for _, worker := range workers {
		for _, name := range worker.Scanner.Known {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names, err
}

// InstalledEverywhere returns the engines that all of the workers have, since any of them may take a scan.
func InstalledEverywhere(workers []Worker) []string {
	var names []string
	for _, worker := range workers {
		if installed := worker.Scanner.Installed; names == nil {
			names = slices.Clone(installed)
		} else if len(installed) > 0 {
			names = slices.DeleteFunc(names, func(name string) bool { return !slices.Contains(installed, name) })
		}
	}
	if len(names) == 0 {
		return engine.Table{}.Names()
	}
	return names
}
