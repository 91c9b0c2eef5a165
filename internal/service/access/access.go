// Package access looks things up on an actor's behalf. What the actor may not see gets the same
// answer as what does not exist, so that nobody learns of a project from an error.
package access

import (
	"context"
	"errors"
	"regexp"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// The answers for what is missing or hidden.
var (
	ErrNoScan    = fault.NotFound.New("There is no such scan.")
	ErrNoFinding = fault.NotFound.New("There is no such finding.")
)

// ProjectName matches the names that a project can have.
var ProjectName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Check takes the outcome of reading something of a project, and requires the role in that project.
// It returns notFound if there was no row or the actor may not see the project.
func Check(actor auth.Actor, projectID int64, role auth.Role, readErr, notFound error) error {
	if readErr == nil {
		readErr = actor.Require(projectID, role)
	}
	if errors.Is(readErr, pgx.ErrNoRows) || errors.Is(readErr, auth.ErrNoProject) {
		return notFound
	}
	return readErr
}

// Describe returns what a client may know of a request's error. A request that overlaps the deletion of what it works
// on misses a row, or cannot refer to it. It gets the status that it would have got a moment later.
func Describe(err error) *fault.Error {
	problem := fault.From(err)
	if problem.Code == fault.Internal && (errors.Is(err, pgx.ErrNoRows) || postgres.IsMissingReference(err)) {
		return fault.NotFound.New("What this request works on was deleted meanwhile.")
	}
	return problem
}

// Project returns the project with that name if the actor has the role in it.
func Project(ctx context.Context, queries *db.Queries, actor auth.Actor, name string, role auth.Role) (db.Project, error) {
	if !ProjectName.MatchString(name) {
		return db.Project{}, auth.ErrNoProject
	}
	row, err := queries.ProjectByName(ctx, name)
	return row, Check(actor, row.ID, role, err, auth.ErrNoProject)
}
