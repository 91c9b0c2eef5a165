package auth

import (
	"context"
	"strconv"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// TokenPrefix starts every token, so that people and secret scanners can tell one.
const TokenPrefix = "vaglio_"

var (
	errTokenInvalid = fault.Unauthenticated.New("The token is unknown or was revoked. Create another.")
	errNoToken      = fault.NotFound.New("There is no such token.")
)

// Token describes a token, without its secret.
type Token struct {
	ID   int64  `json:"id"`
	Name string `json:"name"`
	// Owner is empty for the operator's tokens.
	Owner string `json:"owner,omitzero"`
	// Role and Project limit what the token may do. It never has more rights than its owner has now.
	Role       Role       `json:"role"`
	Project    string     `json:"project,omitzero"`
	CreatedAt  time.Time  `json:"created_at"`
	ExpiresAt  *time.Time `json:"expires_at,omitzero"`
	LastUsedAt *time.Time `json:"last_used_at,omitzero"`
}

// ActorForToken returns a token's rights as they are now, and notes its use, in one query.
func (s *Service) ActorForToken(ctx context.Context, secret string) (Actor, error) {
	if !strings.HasPrefix(secret, TokenPrefix) {
		return Actor{}, fault.Unauthenticated.New("This is not a Vaglio token: those start with %s.", TokenPrefix)
	}
	return tokenActor(ctx, s.q, digest(secret))
}

func tokenActor(ctx context.Context, q *db.Queries, secretDigest []byte) (Actor, error) {
	row, err := q.TokenUse(ctx, secretDigest)
	if err != nil {
		return Actor{}, replaceNoRows(err, errTokenInvalid)
	}
	if row.Expired {
		return Actor{}, fault.Unauthenticated.New("The token has expired. Create another.")
	}
	actor := Actor{Admin: true, Name: "token " + row.Name}
	if row.OwnerID != nil {
		actor = Actor{
			Name: row.Owner + " (token " + row.Name + ")", UserID: *row.OwnerID,
			Admin: row.Admin, roleInEveryProject: Role(row.ProviderEveryRole), roles: highestRoles(row.ProjectIds, row.Roles),
		}
	}
	actor.Client, actor.TokenID = "token:"+strconv.FormatInt(row.ID, 10), row.ID
	return actor.limitedTo(Role(row.Role), row.ProjectID), nil
}

// limitedTo reduces the actor's rights to a token's role and project.
func (a Actor) limitedTo(limit Role, projectID *int64) Actor {
	if limit == Admin {
		return a
	}
	scoped := a
	scoped.Admin, scoped.roleInEveryProject, scoped.roles = false, "", map[int64]Role{}
	switch {
	case projectID != nil:
		scoped.roles[*projectID] = lower(a.RoleIn(*projectID), limit)
	case a.Admin:
		scoped.roleInEveryProject = limit
	default:
		scoped.roleInEveryProject = lower(a.roleInEveryProject, limit)
		for id, role := range a.roles {
			scoped.roles[id] = lower(role, limit)
		}
	}
	return scoped
}

// Tokens lists tokens, newest first: all for an admin, a person's own, or a token and those that it made.
func (s *Service) Tokens(ctx context.Context, actor Actor) ([]Token, error) {
	rows, err := s.q.Tokens(ctx, tokensVisibleTo(actor, nil))
	tokens := make([]Token, len(rows))
	for i, row := range rows {
		tokens[i] = tokenOf(row)
	}
	return tokens, err
}

// RevokeToken ends a token that Tokens lists for the actor, and every token and link made with it.
func (s *Service) RevokeToken(ctx context.Context, actor Actor, id int64) error {
	return s.change(ctx, func(q *db.Queries) error {
		token, err := visibleToken(ctx, q, actor, id)
		if err != nil {
			return err
		}
		project, err := projectByID(ctx, q, token.ProjectID)
		if err != nil {
			return err
		}
		if err := q.TokenDelete(ctx, id); err != nil {
			return err
		}
		return audit.Record(ctx, q, actor.Did("token.revoke", project, "Revoked token %d %q", id, token.Name))
	})
}

func tokensVisibleTo(actor Actor, onlyID *int64) db.TokensParams {
	filter := db.TokensParams{Every: actor.Admin, TokenID: actor.TokenID, OnlyID: onlyID}
	if actor.TokenID == 0 {
		filter.OwnerID = actor.UserID
	}
	return filter
}

func visibleToken(ctx context.Context, q *db.Queries, actor Actor, id int64) (db.TokensRow, error) {
	rows, err := q.Tokens(ctx, tokensVisibleTo(actor, &id))
	if err != nil {
		return db.TokensRow{}, err
	}
	if len(rows) == 0 {
		return db.TokensRow{}, errNoToken
	}
	return rows[0], nil
}

func tokenOf(row db.TokensRow) Token {
	return Token{
		ID: row.ID, Name: row.Name, Owner: row.Owner, Role: Role(row.Role), Project: row.Project,
		CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt, LastUsedAt: row.LastUsedAt,
	}
}
