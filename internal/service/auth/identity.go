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

// identity is a person whom the identity provider has authenticated.
type identity struct {
	issuer, subject string
	// names are the candidates for a new account's name, best first.
	names  []string
	grants grants
}

// signInIdentity starts a session for the identity's account, which it creates at the first sign-in.
func (s *Service) signInIdentity(ctx context.Context, who identity, invitation string) (Session, error) {
	session, err := changeReturning(ctx, s, func(q *db.Queries) (Session, error) {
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
		grantedDirectly, err := q.UserHasGrantByHand(ctx, user.ID)
		if err != nil {
			return Session{}, err
		}
		if len(who.grants) == 0 && !grantedDirectly {
			if invitation != "" {
				return Session{}, fault.Forbidden.New("None of your groups has access to Vaglio, and this invitation gives no role. Ask for one that does.")
			}
			// The sign-in is refused below. The transaction still commits, so that the account's tokens lose the roles too.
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
	link, err := consumeLink(ctx, q, secret)
	if err != nil {
		return err
	}
	if LinkKind(link.Kind) == LinkReset {
		return errLinkInvalid
	}
	return acceptLink(ctx, q, link, user)
}

// createAccount adds a number to a name that is taken. It never reuses that account, which may be someone else's.
func (who identity) createAccount(ctx context.Context, q *db.Queries) (db.User, error) {
	baseName := "user"
	for _, name := range who.names {
		if checkName(name) == nil {
			baseName = name
			break
		}
	}
	for name, number := baseName, 2; ; number++ {
		user, err := q.UserCreate(ctx, db.UserCreateParams{Name: name, Issuer: &who.issuer, Subject: &who.subject})
		if err == nil {
			return user, audit.Record(ctx, q, userActor(user.ID, name).Did("user.create", nil, "Made their account as %q at %s", who.subject, who.issuer))
		}
		if !errors.Is(err, pgx.ErrNoRows) {
			return user, err
		}
		suffix := "-" + strconv.Itoa(number)
		name = baseName[:min(len(baseName), maxName-len(suffix))] + suffix
	}
}
