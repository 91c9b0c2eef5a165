package auth

import (
	"context"
	"net/netip"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// Link describes the link with that secret, without using it up.
func (s *Service) Link(ctx context.Context, secret string) (Link, error) {
	row, err := s.q.LinkByDigest(ctx, digest(secret))
	return linkOf(row.Link, row.UserName, row.Project), replaceNoRows(err, errLinkInvalid)
}

// Redeem uses a link up and signs its holder in. A set-up link or an invitation makes an account;
// a reset link ignores the name, sets the password and ends the account's sessions.
// After a refused name or password the link still works.
func (s *Service) Redeem(ctx context.Context, secret, name, password string, from netip.Addr) (Session, error) {
	// Check the link first, so that visitors without one cannot make the server compute hashes.
	if _, err := s.Link(ctx, secret); err != nil {
		return Session{}, err
	}
	hash, err := s.passwords.hash(ctx, password)
	if err != nil {
		return Session{}, err
	}
	return changeReturning(ctx, s, func(q *db.Queries) (Session, error) {
		link, err := consumeLink(ctx, q, secret)
		if err != nil {
			return Session{}, err
		}
		var user db.User
		if link.UserID != nil {
			user, err = resetPassword(ctx, q, *link.UserID, hash)
		} else {
			user, err = createPasswordAccount(ctx, q, link, strings.TrimSpace(name), hash)
		}
		if err != nil {
			return Session{}, err
		}
		if err := newPasswordAttempt(user.Name, from).rememberAddress(ctx, q); err != nil {
			return Session{}, err
		}
		return startSession(ctx, q, user, "with a one-time link from "+from.String())
	})
}

// AcceptInvitation uses an invitation up to give its role to the signed-in account. It never lowers a role.
func (s *Service) AcceptInvitation(ctx context.Context, actor Actor, secret string) error {
	if actor.UserID == 0 || actor.TokenID != 0 {
		return fault.Forbidden.New("Sign in to accept an invitation. A token cannot.")
	}
	return s.change(ctx, func(q *db.Queries) error {
		link, err := consumeLink(ctx, q, secret)
		if err != nil {
			return err
		}
		if LinkKind(link.Kind) != LinkInvitation {
			return fault.InvalidRequest.New("This link is not an invitation.")
		}
		user, err := q.UserByID(ctx, actor.UserID)
		if err != nil {
			return err
		}
		if user.Disabled {
			return errSessionEnded
		}
		return acceptLink(ctx, q, link, user)
	})
}

func consumeLink(ctx context.Context, q *db.Queries, secret string) (db.Link, error) {
	row, err := q.LinkByDigest(ctx, digest(secret))
	if err == nil {
		_, err = q.LinkDelete(ctx, row.Link.ID, row.Link.Kind)
	}
	return row.Link, replaceNoRows(err, errLinkInvalid)
}

func resetPassword(ctx context.Context, q *db.Queries, userID int64, hash string) (db.User, error) {
	user, err := q.UserByID(ctx, userID)
	if err != nil {
		return user, err
	}
	return setPassword(ctx, q, user, hash, "Set their password with a reset link")
}

func createPasswordAccount(ctx context.Context, q *db.Queries, link db.Link, name, hash string) (db.User, error) {
	if err := checkName(name); err != nil {
		return db.User{}, err
	}
	user, err := q.UserCreate(ctx, db.UserCreateParams{Name: name, PasswordHash: &hash})
	if err != nil {
		return user, replaceNoRows(err, fault.AlreadyExists.New("The name %s is taken. Choose another.", name))
	}
	if err := audit.Record(ctx, q, userActor(user.ID, name).Did("user.create", nil, "Made their account with a password")); err != nil {
		return user, err
	}
	return user, acceptLink(ctx, q, link, user)
}

// acceptLink gives an account the role that a set-up link or an invitation grants.
func acceptLink(ctx context.Context, q *db.Queries, link db.Link, user db.User) error {
	actor := userActor(user.ID, user.Name)
	project, err := projectByID(ctx, q, link.ProjectID)
	if err != nil {
		return err
	}
	if err := audit.Record(ctx, q, actor.Did(link.Kind+".accept", project, "Used %s link %d from %s", link.Kind, link.ID, link.MadeBy)); err != nil {
		return err
	}
	switch {
	case project != nil:
		err = membership{project: project, user: user}.raise(ctx, q, actor, Role(link.Role))
	case Role(link.Role) == Admin:
		_, err = setAdmin(ctx, q, actor, user, true)
	}
	return err
}
