package advisory

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// An update is due this long after the last was asked for, and sooner when that one failed.
const (
	updateInterval = 24 * time.Hour
	retryInterval  = time.Hour
)

// Service holds the use cases, which are for admins.
type Service struct {
	Pool      *pgxpool.Pool
	JobLimits job.Limits
	MaxUpload int64
}

// Options go with a request for an update or an import.
type Options struct {
	// Key is the idempotency key.
	Key string
	// Confirm is the code from a refusal of older or smaller data, to activate that data all the same.
	Confirm string
}

// command is what a repeat under the same key must equal.
func (o Options) command(base any) any {
	if o.Confirm == "" {
		return base
	}
	return []any{base, o.Confirm}
}

func (s *Service) locked(ctx context.Context, work func(tx *db.Queries) error) error {
	return postgres.InTx(ctx, s.Pool, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		if err := tx.AdvisoryGenerationsLock(ctx); err != nil {
			return err
		}
		return work(tx)
	})
}

// Update accepts a job that downloads what has changed, or returns the one that is doing so.
func (s *Service) Update(ctx context.Context, actor auth.Actor, options Options) (Job, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Job{}, err
	}
	request := job.Request{
		Client: actor.Client, By: actor.Name, Key: options.Key, Command: options.command(OriginUpdate),
		Payload: payload{Origin: OriginUpdate, Confirm: options.Confirm},
	}
	return s.queueUpdate(ctx, request, func(db.AdvisoryLatestUpdateRow) bool { return true })
}

// Schedule queues an update if one is due. However many workers call it, one does.
// One that is starting tries again at once after a failure, whose cause the operator may just have mended.
func (s *Service) Schedule(ctx context.Context, starting bool) error {
	system := auth.System()
	request := job.Request{Client: system.Client, By: system.Name, Command: OriginUpdate, Payload: payload{Origin: OriginUpdate, Scheduled: true}}
	_, err := s.queueUpdate(ctx, request, func(latest db.AdvisoryLatestUpdateRow) bool {
		// Refused data would only be downloaded and refused again an hour later.
		retry := latest.Age >= retryInterval && latest.Job.ErrorCode != string(fault.AdvisoryRegression)
		return latest.Age >= updateInterval || latest.Job.Status == job.Failed && (starting || retry)
	})
	return err
}

func (s *Service) queueUpdate(ctx context.Context, request job.Request, due func(db.AdvisoryLatestUpdateRow) bool) (Job, error) {
	var row db.Job
	request.Kind = Kind
	err := s.locked(ctx, func(tx *db.Queries) error {
		latest, err := tx.AdvisoryLatestUpdate(ctx)
		if errors.Is(err, pgx.ErrNoRows) || err == nil && (latest.Job.FinishedAt != nil || latest.Job.Status == job.Cancelling) && due(latest) {
			latest.Job, _, err = s.JobLimits.Accept(ctx, tx, request)
		}
		row = latest.Job
		return err
	})
	return describeJob(row), err
}

// Rollback makes the previous generation active, and the active one previous. Unless from
// is 0 it must be the active one, so that a repeated request does not undo the first.
func (s *Service) Rollback(ctx context.Context, actor auth.Actor, from int64) (Status, error) {
	if err := actor.RequireAdmin(); err != nil {
		return Status{}, err
	}
	err := s.locked(ctx, func(tx *db.Queries) error {
		active, previous, err := inUse(ctx, tx)
		switch {
		case err != nil:
			return err
		case len(previous) == 0:
			return fault.NothingToRollBack.New("There is no previous generation of advisory data.")
		case from != 0 && from != active.id():
			return fault.RevisionConflict.New("Generation %d is active now, not %d. Nothing was rolled back.", active.id(), from).At(active.id())
		}
		if err := assign(ctx, tx, change{active.id(), roleRetired}, change{previous.id(), roleActive}, change{active.id(), rolePrevious}); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Did("advisories.rollback", nil, "From generation %d to %d.", active.id(), previous.id()))
	})
	if err != nil {
		return Status{}, err
	}
	return s.Status(ctx, actor)
}

// Sweep deletes the generations and packs that nothing can use any more.
func (s *Service) Sweep(ctx context.Context) error {
	return s.locked(ctx, func(tx *db.Queries) error { return deleteUnused(ctx, tx, s.JobLimits) })
}
