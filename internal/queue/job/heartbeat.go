package job

import (
	"context"
	"errors"
	"time"

	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

const progressInterval = 200 * time.Millisecond

// Report sets the stage and progress that the next heartbeat stores. A nil progress leaves the progress as it is.
func (l *Lease) Report(stage string, progress any) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.stage, l.progressChanged = stage, true
	if progress == nil {
		return
	}
	if encoded, err := l.worker.Limits.encode("progress", progress); err == nil {
		l.progress = encoded
	}
}

func (l *Lease) currentProgress() (stage string, progress []byte) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.stage, l.progress
}

// heartbeat renews the lease until ctx ends. It calls interrupt when the job is cancelled or past its deadline,
// and loseLease when this worker no longer owns the job.
func (l *Lease) heartbeat(ctx context.Context, interrupt, loseLease context.CancelCauseFunc) {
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
			if !l.takeProgressChanged() && time.Since(renewed) < min(length/4, 2*time.Second) {
				continue
			}
		}
		asked := time.Now()
		row, err := l.renew(ctx, renewed.Add(length))
		switch {
		case errors.Is(err, ErrLeaseLost), err != nil && time.Since(renewed) >= length:
			if l.releasing.Load() {
				// This worker is ending the lease itself. Calling loseLease now would interrupt that commit.
				select {
				case <-ctx.Done():
				case <-time.After(shutdownGrace): // Give up on the commit's reply.
				}
			}
			loseLease(ErrLeaseLost)
			return
		case err != nil:
			continue
		case row.Status == Cancelling:
			interrupt(ErrCancelled)
		case row.Overdue, time.Since(claimed) > l.worker.Limits.Deadline: // The deadline is stored only with the job's first step.
			interrupt(errDeadlineExceeded)
		}
		renewed = asked
	}
}

func (l *Lease) takeProgressChanged() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	progressChanged := l.progressChanged
	l.progressChanged = false
	return progressChanged
}

func (l *Lease) renew(ctx context.Context, expires time.Time) (db.JobRenewRow, error) {
	// A heartbeat in flight may finish after its job has, because pgx closes a connection whose query is cancelled.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), expires)
	defer cancel()
	stage, progress := l.currentProgress()
	row, err := db.New(l.worker.Heartbeats).JobRenew(ctx, db.JobRenewParams{
		ID: l.Job.ID, Worker: l.Job.Worker, Attempt: l.Job.Attempt, Claim: l.Job.Claim,
		Lease: l.worker.Limits.Lease, Stage: stage, Progress: progress,
	})
	return row, orLeaseLost(err)
}
