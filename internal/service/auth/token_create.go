package auth

import (
	"cmp"
	"context"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// NewToken asks for a token.
type NewToken struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Project, if set, is the only one that the token sees.
	Project string `json:"project,omitzero"`
	// Without ExpiresAt it never expires, unless the token that makes it does.
	ExpiresAt *time.Time `json:"expires_at,omitzero"`
}

// IssuedToken is a new token. Its secret is never shown again.
type IssuedToken struct {
	Token
	Secret string `json:"secret"`
}

func (n NewToken) check() error {
	switch {
	case n.Name == "":
		return fault.InvalidRequest.New("Give the token a name that says what it is for.")
	case n.ExpiresAt != nil && !n.ExpiresAt.After(time.Now()):
		return fault.InvalidRequest.New("The token's expiry is in the past.")
	case n.ExpiresAt != nil && n.ExpiresAt.After(time.Now().AddDate(100, 0, 0)):
		return fault.InvalidRequest.New("The token's expiry is over 100 years away. Leave it out for a token that never expires.")
	}
	return cmp.Or(checkText("token's name", n.Name), checkGrant(n.Role, n.Project != ""))
}

// CreateToken issues a token that belongs to the actor's account. The operator's belongs to nobody.
func (s *Service) CreateToken(ctx context.Context, actor Actor, request NewToken) (IssuedToken, error) {
	request.Name = strings.TrimSpace(request.Name)
	if err := request.check(); err != nil {
		return IssuedToken{}, err
	}
	return changeReturning(ctx, s, func(q *db.Queries) (IssuedToken, error) {
		project, err := checkTokenScope(ctx, q, actor, request)
		if err != nil {
			return IssuedToken{}, err
		}
		secret := TokenPrefix + newSecret()
		token := db.TokenCreateParams{
			Digest: digest(secret), Name: request.Name, OwnerID: nullable(actor.UserID), ParentID: nullable(actor.TokenID),
			Role: string(request.Role), ProjectID: idOf(project), ExpiresAt: request.ExpiresAt,
		}
		if err := checkCreator(ctx, q, actor, &token); err != nil {
			return IssuedToken{}, err
		}
		id, err := q.TokenCreate(ctx, token)
		if err != nil {
			return IssuedToken{}, err
		}
		if err := audit.Record(ctx, q, actor.Did("token.create", project, "Created token %d %q with role %s", id, token.Name, token.Role)); err != nil {
			return IssuedToken{}, err
		}
		row, err := visibleToken(ctx, q, actor, id)
		return IssuedToken{Token: tokenOf(row), Secret: secret}, err
	})
}

// checkTokenScope checks that the actor holds the role asked for, and returns the token's project, if any.
func checkTokenScope(ctx context.Context, q *db.Queries, actor Actor, request NewToken) (*db.Project, error) {
	if request.Project != "" {
		return projectFor(ctx, q, actor, request.Project, request.Role)
	}
	best := actor.roleInEveryProject
	for _, role := range actor.roles {
		best = higher(best, role)
	}
	if !actor.Admin && !best.includes(request.Role) {
		return nil, fault.Forbidden.New("You cannot give a token the %s role, because you do not have it.", request.Role)
	}
	return nil, nil
}

// checkCreator reads the creating token or account again while the accounts are locked, in case it was revoked
// or disabled since the request began. It also keeps a new token within its parent's expiry and project.
func checkCreator(ctx context.Context, q *db.Queries, actor Actor, token *db.TokenCreateParams) error {
	switch {
	case actor.TokenID != 0:
		parent, err := q.TokenByID(ctx, actor.TokenID)
		if err != nil {
			return replaceNoRows(err, errTokenInvalid)
		}
		token.ExpiresAt = cmp.Or(token.ExpiresAt, parent.ExpiresAt)
		if parent.ExpiresAt != nil && token.ExpiresAt.After(*parent.ExpiresAt) {
			return fault.Forbidden.New("A token cannot make one that outlives it. This one expires at %s.", parent.ExpiresAt.UTC().Format(time.RFC3339))
		}
		if parent.ProjectID != nil && token.ProjectID == nil {
			return fault.Forbidden.New("A token for one project can only make tokens for that project.")
		}
		return nil
	case actor.UserID != 0:
		owner, err := q.UserByID(ctx, actor.UserID)
		if owner.Disabled {
			return errSessionEnded
		}
		return err
	}
	return actor.RequireAdmin()
}
