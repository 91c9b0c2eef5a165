package advisory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/queue/job"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// WatchKind is the kind of the jobs that compare the standing SBOMs with the active generation, and StageComparing their one stage.
const (
	WatchKind      = "watch"
	StageComparing = "comparing"
)

// watchPause is how long a comparison or a recheck that failed or was cancelled waits for its next try.
const watchPause = 10 * time.Minute

// WatchProgress is how far such a job has come. Changed counts the SBOMs that it has had rechecked.
type WatchProgress struct {
	Generation int64 `json:"generation"`
	Done       int   `json:"done"`
	Total      int   `json:"total"`
	Changed    int   `json:"changed"`
}

// Watching is the state of the latest comparison.
type Watching struct {
	JobID  int64  `json:"job_id"`
	Status string `json:"status"`
	WatchProgress
	// Rechecking counts the rechecks that have not finished.
	Rechecking int64 `json:"rechecking"`
}

// Busy reports whether there is more to come.
func (w *Watching) Busy() bool {
	return w != nil && (w.Rechecking > 0 || w.Status == job.Queued || w.Status == job.Leased || w.Status == job.Running)
}

func (w *Watching) String() string {
	text := fmt.Sprintf("Compared %s of %s watched SBOMs with generation %d, which changes the findings of %s.",
		humanize.Comma(int64(w.Done)), humanize.Comma(int64(w.Total)), w.Generation, humanize.Comma(int64(w.Changed)))
	switch {
	case w.Status == job.Failed || w.Status == job.Cancelled:
		return fmt.Sprintf("Job %d, which compares the watched SBOMs with new data, did not finish. It is tried again within ten minutes.", w.JobID)
	case w.Generation == 0:
		return "About to compare the watched SBOMs with the new data."
	case w.Rechecking > 0:
		return text + " Rechecks under way: " + humanize.Comma(w.Rechecking) + "."
	}
	return text
}

func watching(ctx context.Context, queries *db.Queries) (*Watching, error) {
	row, err := queries.WatchLatestJob(ctx)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	w := &Watching{JobID: row.ID, Status: row.Status}
	_ = json.Unmarshal(row.Progress, &w.WatchProgress) // It is only shown.
	w.Rechecking, err = queries.RechecksUnfinished(ctx)
	return w, err
}

// WatchesDue returns the standing scans whose SBOMs are still to be compared with the generation.
func WatchesDue(ctx context.Context, queries *db.Queries, generation int64) ([]int64, error) {
	if generation == 0 {
		return nil, nil
	}
	return queries.WatchesDue(ctx, osv.Scanner, generation, watchPause)
}

// ScheduleWatch queues a comparison if an SBOM is due for one. Asking by the clock covers more than activations: a rollback,
// a scan that began with the former data, and an SBOM that stands again after a deletion.
func (s *Service) ScheduleWatch(ctx context.Context) error {
	queries := db.New(s.Pool)
	active, _, err := inUse(ctx, queries)
	if err != nil {
		return err
	}
	if due, err := WatchesDue(ctx, queries, active.id()); err != nil || len(due) == 0 {
		return err
	}
	return s.locked(ctx, func(tx *db.Queries) error {
		switch latest, err := tx.WatchLatestJob(ctx); {
		case errors.Is(err, pgx.ErrNoRows):
		case err != nil, latest.FinishedAt == nil:
			return err
		case latest.Status != job.Completed && time.Since(*latest.FinishedAt) < watchPause:
			return nil
		}
		system := auth.System()
		_, _, err := s.JobLimits.Accept(ctx, tx, job.Request{Kind: WatchKind, Client: system.Client, By: system.Name, Command: WatchKind, Payload: struct{}{}})
		return err
	})
}
