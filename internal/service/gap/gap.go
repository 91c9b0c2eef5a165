// Package gap keeps the gaps in dependency checking that a project's maintainers have accepted.
// A scan takes the list as it is when the scan is submitted, so a change here repairs no earlier scan.
package gap

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/access"
	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// MaxAccepted bounds a project's list, which takes 15 bytes a gap in each scan's payload.
const MaxAccepted = 200

// Accepted is a gap that no longer makes a project's scans partial.
type Accepted struct {
	Name       string    `json:"name"`
	Reason     string    `json:"reason"`
	AcceptedBy string    `json:"accepted_by"`
	AcceptedAt time.Time `json:"accepted_at"`
}

// Service holds the use cases.
type Service struct {
	Pool      *pgxpool.Pool
	MaxReason safetext.ReasonLimit
}

// List returns the project's accepted gaps, by name.
func (s *Service) List(ctx context.Context, actor auth.Actor, projectName string) ([]Accepted, error) {
	queries := db.New(s.Pool)
	project, err := access.Project(ctx, queries, actor, projectName, auth.Viewer)
	if err != nil {
		return nil, err
	}
	return list(ctx, queries, project.ID)
}

func list(ctx context.Context, queries *db.Queries, projectID int64) ([]Accepted, error) {
	rows, err := queries.AcceptedGaps(ctx, projectID)
	accepted := make([]Accepted, len(rows))
	for i, row := range rows {
		accepted[i] = Accepted{row.Name, row.Reason, row.AcceptedBy, row.AcceptedAt}
	}
	return accepted, err
}

// Accept accepts all of the named gaps for later scans, or none. It returns the project's whole list.
func (s *Service) Accept(ctx context.Context, actor auth.Actor, projectName string, names []string, reason string) (accepted []Accepted, err error) {
	err = s.change(ctx, actor, projectName, func(tx *db.Queries, project db.Project) error {
		if err := checkNames(names); err != nil {
			return err
		}
		if reason, err = s.MaxReason.Required(reason); err != nil {
			return err
		}
		for _, name := range names {
			added, err := tx.AcceptedGapAdd(ctx, db.AcceptedGapAddParams{ProjectID: project.ID, Name: name, Reason: reason, AcceptedBy: actor.Name})
			if err == nil && added > 0 {
				err = audit.Record(ctx, tx, actor.Did("gap.accept", &project, "%s: %s", name, reason))
			}
			if err != nil {
				return err
			}
		}
		if accepted, err = list(ctx, tx, project.ID); len(accepted) > MaxAccepted {
			return errTooMany
		}
		return err
	})
	return accepted, err
}

// Withdraw takes an acceptance back, so that the gap makes later scans partial again.
func (s *Service) Withdraw(ctx context.Context, actor auth.Actor, projectName, name string) error {
	return s.change(ctx, actor, projectName, func(tx *db.Queries, project db.Project) error {
		if err := checkNames([]string{name}); err != nil {
			return err
		}
		deleted, err := tx.AcceptedGapDelete(ctx, project.ID, name)
		if err != nil {
			return err
		}
		if deleted == 0 {
			return fault.NotFound.New("The project has no accepted gap named %s.", name)
		}
		return audit.Record(ctx, tx, actor.Did("gap.withdraw", &project, "%s", name))
	})
}

// change runs a maintainer's work under the project's lock, which keeps the list within its bound in a race.
func (s *Service) change(ctx context.Context, actor auth.Actor, projectName string, work func(*db.Queries, db.Project) error) error {
	found, err := access.Project(ctx, db.New(s.Pool), actor, projectName, auth.Maintainer)
	if err != nil {
		return err
	}
	return postgres.InProjectTx(ctx, s.Pool, found.ID, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		project, err := tx.ProjectLock(ctx, found.ID)
		if err := access.Check(actor, found.ID, auth.Maintainer, err, auth.ErrNoProject); err != nil {
			return err
		}
		return work(tx, project)
	})
}

var errTooMany = fault.InvalidRequest.New(
	"A project can accept at most %d gaps. Accept those of a whole folder under one name, such as no_lock_file:examples/*.", MaxAccepted)

func checkNames(names []string) error {
	if len(names) == 0 {
		return fault.InvalidRequest.New("Choose at least one gap.")
	}
	if len(names) > MaxAccepted {
		return errTooMany
	}
	for _, name := range names {
		kind, subject := finding.SplitGapName(name)
		if !slices.Contains(finding.GapKinds, kind) || subject == "" || safetext.Fit(name, finding.MaxGapName) != name {
			return fault.InvalidRequest.New(
				"%.100q is not the name of a gap. Take it from a scan's coverage, as in no_lock_file:web/package.json. Missing data and failed engines cannot be accepted.", name)
		}
	}
	return nil
}
