package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A transaction that waits for a lock keeps its connection. If any number could wait for one project, a slow change there
// would use up the pool and stall every other project. So they wait in line inside the process, and only the first two
// take a connection: one to work, and one to be ready when the lock is free.
const connectionsPerLine = 2

type lineKey struct {
	pool      *pgxpool.Pool
	projectID int64
	// Submissions do not take the project's lock, so they must not queue behind those who do.
	submissions bool
}

type line struct {
	places chan struct{}
	users  int
}

var (
	linesMutex sync.Mutex
	lines      = map[lineKey]*line{}
)

// InProjectTx is InTx for work that locks a project.
func InProjectTx(ctx context.Context, pool *pgxpool.Pool, projectID int64, work func(pgx.Tx) error) error {
	return InProjectsTx(ctx, pool, []int64{projectID}, work)
}

// InProjectsTx is InTx for work that locks several projects. Their ids must be sorted, or two such could wait for each other.
func InProjectsTx(ctx context.Context, pool *pgxpool.Pool, projectIDs []int64, work func(pgx.Tx) error) error {
	if len(projectIDs) == 0 {
		return InTx(ctx, pool, work)
	}
	return InProjectLine(ctx, pool, projectIDs[0], func() error { return InProjectsTx(ctx, pool, projectIDs[1:], work) })
}

// InProjectLine waits for its turn as InProjectTx does, for work that begins its own transaction.
func InProjectLine(ctx context.Context, pool *pgxpool.Pool, projectID int64, work func() error) error {
	return inLine(ctx, lineKey{pool: pool, projectID: projectID}, work)
}

// InSubmissionTx is InTx for work that adds a scan to a project, which has to wait while the project is being deleted.
func InSubmissionTx(ctx context.Context, pool *pgxpool.Pool, projectID int64, work func(pgx.Tx) error) error {
	return inLine(ctx, lineKey{pool, projectID, true}, func() error { return InTx(ctx, pool, work) })
}

func inLine(ctx context.Context, key lineKey, work func() error) error {
	places := join(key)
	defer leave(key)
	select {
	case places <- struct{}{}:
		defer func() { <-places }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func join(key lineKey) chan struct{} {
	linesMutex.Lock()
	defer linesMutex.Unlock()
	if lines[key] == nil {
		lines[key] = &line{places: make(chan struct{}, connectionsPerLine)}
	}
	lines[key].users++
	return lines[key].places
}

func leave(key lineKey) {
	linesMutex.Lock()
	defer linesMutex.Unlock()
	if lines[key].users--; lines[key].users == 0 {
		delete(lines, key)
	}
}
