package auth

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

var errNoAccess = fault.Forbidden.New("None of your groups has access to Vaglio. Ask an admin to map one, or for an invitation.")

// identity is a person for whom the provider vouches.
type identity struct {
	issuer, subject string
	// names are the candidates for a new account's name, best first.
	names  []string
	grants grants
}

// admit signs in the identity's account, which it makes at first sight.
func (s *Service) admit(ctx context.Context, who identity, invitation string) (Session, error) {
	session, err := changed(ctx, s, func(q *db.Queries) (Session, error) {
		user, err := q.UserByIdentity(ctx, who.issuer, who.subject)
		if errors.Is(err, pgx.ErrNoRows) {
			if len(who.grants) == 0 && invitation == "" {
				return Session{}, errNoAccess
			}
			user, err = who.createAccount(ctx, q)
		}
		if err != nil {
			return Session{}, err
		}
		if user.Disabled {
			return Session{}, fault.Forbidden.New("Your account is disabled.")
		}
		if invitation != "" {
			if err := acceptWithoutPassword(ctx, q, invitation, user); err != nil {
				return Session{}, err
			}
		}
		if err := who.grants.apply(ctx, q, user); err != nil {
			return Session{}, err
		}
		byHand, err := q.UserHasGrantByHand(ctx, user.ID)
		if err != nil {
			return Session{}, err
		}
		if len(who.grants) == 0 && !byHand {
			if invitation != "" {
				return Session{}, fault.Forbidden.New("None of your groups has access to Vaglio, and this invitation gives no role. Ask for one that does.")
			}
			// Refused, but committed: the roles that were lost must also leave the account's tokens.
			return Session{}, q.UserEndSessions(ctx, user.ID)
		}
		return startSession(ctx, q, user, "through "+who.issuer)
	})
	if err == nil && session.UserID == 0 {
		return Session{}, errNoAccess
	}
	return session, err
}

func acceptWithoutPassword(ctx context.Context, q *db.Queries, secret string, user db.User) error {
	link, err := takeLink(ctx, q, secret)
	if err != nil {
		return err
	}
	if LinkKind(link.Kind) == LinkReset {
		return errLink
	}
	return accept(ctx, q, link, user)
}

// createAccount numbers a name that is taken: an equal name proves nothing about who holds it.
func (who identity) createAccount(ctx context.Context, q *db.Queries) (db.User, error) {
	stem := "user"
	for _, name := range who.names {
		if checkName(name) == nil {
			stem = name
			break
		}
	}
	for name, number := stem, 2; ; number++ {
		user, err := q.UserCreate(ctx, db.UserCreateParams{Name: name, Issuer: &who.issuer, Subject: &who.subject})
		if err == nil {
			return user, audit.Record(ctx, q, userActor(user.ID, name).Did("user.create", nil, "Made their account as %q at %s", who.subject, who.issuer))
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return user, err
		}
		suffix := "-" + strconv.Itoa(number)
		name = stem[:min(len(stem), maxName-len(suffix))] + suffix
	}
}
