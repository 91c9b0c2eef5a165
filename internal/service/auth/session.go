package auth

import (
	"context"
	"net/netip"
	"strconv"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

var (
	errSignIn       = fault.Unauthenticated.New("The name or the password is wrong, or the account is disabled.")
	errSessionEnded = fault.Unauthenticated.New("Your session has ended. Sign in again.")
)

// Session is all that a browser's session holds.
type Session struct {
	UserID int64 `json:"user_id"`
	Epoch  int64 `json:"epoch"`
}

// SignIn checks a name and a password that came from an address.
func (s *Service) SignIn(ctx context.Context, name, password string, from netip.Addr) (session Session, err error) {
	name = strings.TrimSpace(name)
	user, err := userNamed(ctx, s.q, name)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return Session{}, err
	}
	right, err := s.tryPassword(ctx, newPasswordAttempt(name, from), password, user)
	if err != nil {
		return Session{}, err
	}
	if !right {
		return Session{}, errSignIn
	}
	err = s.inTx(ctx, func(q *db.Queries) (err error) {
		session, err = startSession(ctx, q, user, "with a password from "+from.String())
		return err
	})
	return session, err
}

// startSession refuses if the account was disabled, or its password changed, since it was read.
func startSession(ctx context.Context, q *db.Queries, user db.User, how string) (Session, error) {
	current, err := q.UserSignedIn(ctx, user.ID, user.SessionEpoch)
	if err != nil {
		return Session{}, err
	}
	if current == 0 {
		return Session{}, errSignIn
	}
	return Session{UserID: user.ID, Epoch: user.SessionEpoch},
		audit.Record(ctx, q, userActor(user.ID, user.Name).Did("session.start", nil, "Signed in %s", how))
}

// ActorForSession returns a session's rights as they are now, in one query.
func (s *Service) ActorForSession(ctx context.Context, userID, epoch int64) (Actor, error) {
	return sessionActor(ctx, s.q, userID, epoch)
}

func sessionActor(ctx context.Context, q *db.Queries, userID, epoch int64) (Actor, error) {
	row, err := q.UserForSession(ctx, userID, epoch)
	if err != nil {
		return Actor{}, replaceNoRows(err, errSessionEnded)
	}
	actor := userActor(userID, row.Name)
	actor.Admin, actor.roleInEveryProject, actor.roles = row.Admin, Role(row.ProviderEveryRole), highestRoles(row.ProjectIds, row.Roles)
	return actor, nil
}

// userActor returns an actor with an account's name and no rights.
func userActor(id int64, name string) Actor {
	return Actor{Client: "user:" + strconv.FormatInt(id, 10), Name: name, UserID: id}
}

// highestRoles returns each project's effective role, where one was granted directly and another through a group.
func highestRoles(projectIDs []int64, roles []string) map[int64]Role {
	highest := make(map[int64]Role, len(projectIDs))
	for i, id := range projectIDs {
		highest[id] = higher(highest[id], Role(roles[i]))
	}
	return highest
}

// ChangePassword ends all of the account's sessions, and returns a new one for the caller.
func (s *Service) ChangePassword(ctx context.Context, actor Actor, current, next string, from netip.Addr) (Session, error) {
	if actor.UserID == 0 || actor.TokenID != 0 {
		return Session{}, fault.Forbidden.New("Sign in to change your password. A token cannot.")
	}
	user, err := s.q.UserByID(ctx, actor.UserID)
	switch {
	case err != nil:
		return Session{}, err
	case user.Disabled:
		return Session{}, errSessionEnded
	case user.PasswordHash == nil:
		return Session{}, errNoPassword(user)
	}
	right, err := s.tryPassword(ctx, newPasswordAttempt(user.Name, from), current, user)
	if err != nil {
		return Session{}, err
	}
	if !right {
		return Session{}, fault.PasswordWrong.New("The current password is wrong.")
	}
	hash, err := s.passwords.hash(ctx, next)
	if err != nil {
		return Session{}, err
	}
	return changeReturning(ctx, s, func(q *db.Queries) (Session, error) {
		user, err := setPassword(ctx, q, user, hash, "Changed their password")
		return Session{UserID: user.ID, Epoch: user.SessionEpoch}, err
	})
}

func setPassword(ctx context.Context, q *db.Queries, user db.User, hash, detail string) (db.User, error) {
	user, err := q.UserSetPassword(ctx, hash, user.ID, user.SessionEpoch)
	if err != nil {
		return user, replaceNoRows(err, errSessionEnded)
	}
	if err := q.LinkDeleteReset(ctx, user.ID); err != nil {
		return user, err
	}
	return user, audit.Record(ctx, q, userActor(user.ID, user.Name).Did("user.password", nil, "%s", detail))
}

func errNoPassword(user db.User) error {
	return fault.InvalidRequest.New("%s signs in through the identity provider and has no password here.", user.Name)
}
