package job

import (
	"context"
	"errors"
	"time"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const progressInterval = 200 * time.Millisecond

// Report shows the stage and progress with the next heartbeat. A nil progress keeps the last.
func (l *Lease) Report(stage string, progress any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stage, l.unsent = stage, true
	if progress == nil {
		return
	}
	if encoded, err := l.worker.Limits.encode("progress", progress); err == nil {
		l.progress = encoded
	}
}

func (l *Lease) reported() (stage string, progress []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.stage, l.progress
}

// keep renews the lease until ctx ends. It calls interrupt when the work should stop, and lose when the job is gone.
func (l *Lease) keep(ctx context.Context, interrupt, lose context.CancelCauseFunc) {
	cancelled, release := l.worker.Notifier.Subscribe(postgres.Topic("cancel", l.Job.ID))
	defer release()
	length := l.worker.Limits.Lease
	ticker := time.NewTicker(min(progressInterval, length/4))
	defer ticker.Stop()
	claimed := time.Now()
	for renewed := claimed; ; {
		select {
		case <-ctx.Done():
			return
		case <-cancelled:
		case <-ticker.C:
			if !l.takeUnsent() && time.Since(renewed) < min(length/4, 2*time.Second) {
				continue
			}
		}
		asked := time.Now()
		row, err := l.renew(ctx, renewed.Add(length))
		switch {
		case errors.Is(err, ErrLeaseLost), err != nil && time.Since(renewed) >= length:
			if l.leaving.Load() {
				select {
				case <-ctx.Done():
				case <-time.After(shutdownGrace): // The commit's reply is not coming.
				}
			}
			lose(ErrLeaseLost)
			return
		case err != nil:
			continue
		case row.Status == Cancelling:
			interrupt(ErrCancelled)
		case row.Overdue, time.Since(claimed) > l.worker.Limits.Deadline: // Work that took no step has no stored deadline.
			interrupt(errOverdue)
		}
		renewed = asked
	}
}

func (l *Lease) takeUnsent() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	unsent := l.unsent
	l.unsent = false
	return unsent
}

func (l *Lease) renew(ctx context.Context, expires time.Time) (db.JobRenewRow, error) {
	// A heartbeat outlives its job by a moment, because breaking it off would cost a connection.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), expires)
	defer cancel()
	stage, progress := l.reported()
	row, err := db.New(l.worker.Heartbeats).JobRenew(ctx, db.JobRenewParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		Lease: l.worker.Limits.Lease, Stage: stage, Progress: progress,
	})
	return row, owned(err)
}
