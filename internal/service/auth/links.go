package auth

import (
	"context"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// LinkKind says what a one-time link does.
type LinkKind string

// The kinds of link.
const (
	LinkSetup      LinkKind = "setup"
	LinkInvitation LinkKind = "invitation"
	LinkReset      LinkKind = "reset"
)

const (
	day           = 24 * time.Hour
	setupLifetime = 7 * day
	resetLifetime = day
)

var errLinkInvalid = fault.LinkInvalid.New("This link was used, replaced or withdrawn, or it has expired. Ask an admin for another; for a set-up link, restart the server.")

// Link describes a one-time link, without its secret.
type Link struct {
	ID   int64    `json:"id"`
	Kind LinkKind `json:"kind"`
	Note string   `json:"note,omitzero"`
	// User is the account whose password a reset link sets.
	User      string    `json:"user,omitzero"`
	Role      Role      `json:"role,omitzero"`
	Project   string    `json:"project,omitzero"`
	MadeBy    string    `json:"made_by"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// IssuedLink is a new link. Its secret is never shown again.
type IssuedLink struct {
	Link
	Secret string `json:"secret"`
}

func linkOf(row db.Link, user, project string) Link {
	return Link{
		ID: row.ID, Kind: LinkKind(row.Kind), Note: row.Note, User: user, Role: Role(row.Role), Project: project,
		MadeBy: row.MadeBy, CreatedAt: row.CreatedAt, ExpiresAt: row.ExpiresAt,
	}
}

func issueLink(ctx context.Context, q *db.Queries, actor Actor, kind LinkKind, link db.LinkCreateParams) (IssuedLink, error) {
	secret := newSecret()
	link.Digest, link.Kind = digest(secret), string(kind)
	link.MadeBy, link.MakerID, link.MakerTokenID = actor.Name, nullable(actor.UserID), nullable(actor.TokenID)
	if err := q.LinkCreate(ctx, link); err != nil {
		return IssuedLink{}, err
	}
	row, err := q.LinkByDigest(ctx, link.Digest)
	return IssuedLink{Link: linkOf(row.Link, row.UserName, row.Project), Secret: secret}, err
}

// SetupLink returns the secret of a link that makes the first admin, in place of any earlier one.
// It returns "" when there is an admin account. Call it at each start.
func (s *Service) SetupLink(ctx context.Context) (string, error) {
	return changeReturning(ctx, s, func(q *db.Queries) (string, error) {
		if done, err := q.UsersHaveAdmin(ctx); err != nil || done {
			return "", err
		}
		if err := q.LinkDeleteSetup(ctx); err != nil {
			return "", err
		}
		link, err := issueLink(ctx, q, System(), LinkSetup, db.LinkCreateParams{Role: string(Admin), Lifetime: setupLifetime})
		return link.Secret, err
	})
}

// ResetLink lets the operator or an admin issue a link that sets an account's password, in place of any earlier one.
func (s *Service) ResetLink(ctx context.Context, actor Actor, userName string) (IssuedLink, error) {
	return changeAsAdmin(ctx, s, actor, func(q *db.Queries) (IssuedLink, error) {
		user, err := userNamed(ctx, q, userName)
		switch {
		case err != nil:
			return IssuedLink{}, err
		case user.PasswordHash == nil:
			return IssuedLink{}, errNoPassword(user)
		case user.Disabled:
			return IssuedLink{}, fault.InvalidRequest.New("%s is disabled. Enable the account first.", user.Name)
		}
		if err := q.LinkDeleteReset(ctx, user.ID); err != nil {
			return IssuedLink{}, err
		}
		if err := audit.Record(ctx, q, actor.Did("user.reset", nil, "Issued a password reset link for %s", user.Name)); err != nil {
			return IssuedLink{}, err
		}
		return issueLink(ctx, q, actor, LinkReset, db.LinkCreateParams{UserID: &user.ID, Lifetime: resetLifetime})
	})
}
