// Package roster records which workers are alive and what their scanners can do,
// so that a web process on any host can tell.
package roster

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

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
