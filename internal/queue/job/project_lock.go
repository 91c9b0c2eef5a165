package job

import (
	"context"
	"fmt"
	"time"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const (
	// firstTry is how long a job keeps its slot while it waits for a lock, and laterTry how long it then keeps a connection at a time.
	firstTry, laterTry = 500 * time.Millisecond, 5 * time.Second
	// maxWaitingConnections bounds the connections of a worker's jobs that have given up their slots.
	maxWaitingConnections = 4
)

// InProjectTx is InTx with the lock of the job's project, for the job's last step. It may run work more than once.
// A long change of one project must not stall the others. So a job that does not get the lock soon gives up its slot,
// and from then on takes turns with other such jobs at a few connections.
func (l *Lease) InProjectTx(ctx context.Context, work func(tx *db.Queries, project db.Project) error) error {
	err := l.tryProjectTx(ctx, firstTry, work)
	for postgres.IsLockTimeout(err) {
		l.freeSlot()
		err = postgres.InProjectLine(ctx, l.worker.Pool, *l.Job.ProjectID, func() error {
			if err := l.worker.waitingConnections.Acquire(ctx, 1); err != nil {
				return err
			}
			defer l.worker.waitingConnections.Release(1)
			return l.tryProjectTx(ctx, laterTry, work)
		})
	}
	return err
}

func (l *Lease) tryProjectTx(ctx context.Context, patience time.Duration, work func(tx *db.Queries, project db.Project) error) error {
	return l.inTx(ctx, fmt.Sprint("; SET LOCAL lock_timeout = ", patience.Milliseconds()), func(tx *db.Queries) error {
		project, err := tx.ProjectLock(ctx, *l.Job.ProjectID)
		if err != nil {
			return err
		}
		return work(tx, project)
	})
}
