package advisory

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// finish ends the job in the transaction that activates its generation, or else removes what it stored.
func (b *Builder) finish(ctx context.Context, lease *job.Lease, cause error) error {
	return lease.InTx(ctx, func(tx *db.Queries) error {
		if err := tx.AdvisoryGenerationsLock(ctx); err != nil {
			return err
		}
		outcome := cause
		if outcome == nil {
			if outcome = activate(ctx, tx, lease); outcome != nil && !fault.Is(outcome, fault.AdvisoryRegression) {
				return outcome
			}
		}
		if _, err := lease.Finish(ctx, tx, outcome); err != nil {
			return err
		}
		if err := auditIfFailed(ctx, tx, lease.Job.ID); err != nil {
			return err
		}
		return deleteUnused(ctx, tx, b.JobLimits)
	})
}

func auditIfFailed(ctx context.Context, tx *db.Queries, jobID int64) error {
	row, err := tx.JobByID(ctx, jobID)
	if err != nil || row.Status != job.Failed {
		return err
	}
	actor := auth.Actor{Client: row.Client, Name: row.SubmittedBy}
	return audit.Record(ctx, tx, actor.Did("advisories.fail", nil, "The %s in job %d failed with %s.", describeJob(row).Origin, row.ID, row.ErrorCode))
}

// activate follows a protected step, so no cancel request can come between it and the job's end.
// It refuses data that is worse than what is active now, before it writes anything.
func activate(ctx context.Context, tx *db.Queries, lease *job.Lease) error {
	var asked payload
	var progress Progress
	row, err := tx.JobByID(ctx, lease.Job.ID)
	if err != nil {
		return err
	}
	if row.FinishedAt != nil {
		return job.ErrLeaseLost // An earlier try committed, unknown to this worker.
	}
	if err := errors.Join(lease.Payload(&asked), json.Unmarshal(row.Progress, &progress)); err != nil {
		return err
	}
	members, err := tx.AdvisoryMembersOfJob(ctx, row.ID)
	if err != nil {
		return err
	}
	active, previous, err := inUse(ctx, tx)
	if err != nil {
		return err
	}
	built := members[0].GenerationID
	if asked.Origin == OriginUpdate {
		if members, err = withoutOvertaken(ctx, tx, members, active); err != nil {
			return err
		}
	}
	if progress.Regression, err = findRegression(ctx, tx, members, active); err != nil {
		return err
	}
	if worse := progress.Regression; worse != nil && worse.Confirmation != asked.Confirm {
		lease.Report(StageActivating, progress)
		return fault.AdvisoryRegression.New("Nothing was activated, because scans could then miss vulnerabilities. To use exactly this data anyway, repeat the %s with --confirm %s (in the API, ?confirm=%[2]s). %s",
			asked.Origin, worse.Confirmation, worse)
	}
	progress.Generation, progress.Changed = built, nil
	for _, member := range members {
		if former, _ := active.find(member.Ecosystem); former.AdvisoryPack.ID != member.PackID {
			progress.Changed = append(progress.Changed, member.Ecosystem)
		}
	}
	// An ecosystem that the job did not bring keeps its pack, and that its age.
	for _, former := range active {
		former.AdvisoryMember.GenerationID = progress.Generation
		if err := tx.AdvisoryMemberAdd(ctx, db.AdvisoryMemberAddParams(former.AdvisoryMember)); err != nil {
			return err
		}
	}
	changes := []change{{previous.id(), roleRetired}, {active.id(), rolePrevious}}
	if len(progress.Changed) == 0 && len(previous) > 0 {
		// A day without news must not cost the data that a rollback would return to.
		changes = []change{{active.id(), roleRetired}}
	}
	if err := assign(ctx, tx, append(changes, change{progress.Generation, roleActive})...); err != nil {
		return err
	}
	lease.Report(StageActivating, progress)
	actor := auth.Actor{Client: row.Client, Name: row.SubmittedBy}
	return audit.Record(ctx, tx, actor.Did("advisories."+asked.Origin, nil, "Job %d activated generation %d. New data: %s.%s",
		row.ID, progress.Generation, cmp.Or(strings.Join(progress.Changed, ", "), "none"), progress.confirmed()))
}

// withoutOvertaken drops the exports that another job downloaded later and has activated already, as for a waiting scan.
func withoutOvertaken(ctx context.Context, tx *db.Queries, members []db.AdvisoryMember, active generation) (kept []db.AdvisoryMember, err error) {
	for _, member := range members {
		former, _ := active.find(member.Ecosystem)
		if former.AdvisoryMember.Source != member.Source || !former.AdvisoryMember.FetchedAt.After(member.FetchedAt) {
			kept = append(kept, member)
		} else if err := tx.AdvisoryMemberDelete(ctx, member.GenerationID, member.Ecosystem); err != nil {
			return nil, err
		}
	}
	return kept, nil
}

type change struct {
	generation int64
	role       string
}

// assign makes the changes in order, since no two generations may share a role in use even for a moment.
func assign(ctx context.Context, tx *db.Queries, changes ...change) error {
	for _, c := range changes {
		if err := tx.AdvisoryGenerationSetRole(ctx, c.generation, c.role); err != nil {
			return err
		}
	}
	return nil
}

// deleteUnused spares a retired generation until every run that may have chosen it is past its deadline.
func deleteUnused(ctx context.Context, tx *db.Queries, limits job.Limits) error {
	if err := tx.AdvisoryGenerationsDeleteUnused(ctx, limits.Deadline); err != nil {
		return err
	}
	return tx.AdvisoryPacksDeleteUnused(ctx)
}
