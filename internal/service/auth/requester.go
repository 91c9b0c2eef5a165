package auth

import (
	"context"
	"strconv"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/db"
)

// StillHas reports whether the account or token behind an Actor.Client has the role in the project now.
// Queued work asks this before it acts in someone's name. The operator and the system never lose their rights.
func StillHas(ctx context.Context, q *db.Queries, client string, projectID int64, role Role) (bool, error) {
	lookUp := map[string]func(context.Context, *db.Queries, int64) (Actor, error){"user": actorOfUser, "token": actorOfToken}
	kind, number, _ := strings.Cut(client, ":")
	if lookUp[kind] == nil {
		return true, nil
	}
	id, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		return false, err
	}
	actor, err := lookUp[kind](ctx, q, id)
	if fault.Is(err, fault.Unauthenticated) {
		return false, nil
	}
	return actor.Can(projectID, role), err
}

func actorOfUser(ctx context.Context, q *db.Queries, id int64) (Actor, error) {
	user, err := q.UserByID(ctx, id)
	if err != nil {
		return Actor{}, replaceNoRows(err, errSessionEnded)
	}
	return sessionActor(ctx, q, id, user.SessionEpoch)
}

func actorOfToken(ctx context.Context, q *db.Queries, id int64) (Actor, error) {
	token, err := q.TokenByID(ctx, id)
	if err != nil {
		return Actor{}, replaceNoRows(err, errTokenInvalid)
	}
	return tokenActor(ctx, q, token.Digest)
}
