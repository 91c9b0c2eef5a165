package auth

import (
	"context"
	"strings"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/audit"
	"vaglio/internal/store/db"
)

// User is an account.
type User struct {
	ID    int64  `json:"id"`
	Name  string `json:"name"`
	Admin bool   `json:"admin"`
	// ProviderAdmin means that a group makes them an admin. Only the identity provider can change that.
	ProviderAdmin bool `json:"provider_admin"`
	// Issuer is the account's identity provider. It is empty for an account with a password.
	Issuer     string     `json:"issuer,omitzero"`
	Disabled   bool       `json:"disabled"`
	CreatedAt  time.Time  `json:"created_at"`
	SignedInAt *time.Time `json:"signed_in_at,omitzero"`
}

func userOf(row db.User) User {
	user := User{
		ID: row.ID, Name: row.Name, Admin: row.Admin || row.ProviderAdmin, ProviderAdmin: row.ProviderAdmin,
		Disabled: row.Disabled, CreatedAt: row.CreatedAt, SignedInAt: row.SignedInAt,
	}
	if row.Issuer != nil {
		user.Issuer = *row.Issuer
	}
	return user
}

func isActiveAdmin(user db.User) bool { return userOf(user).Admin && !user.Disabled }

func userNamed(ctx context.Context, q *db.Queries, name string) (db.User, error) {
	name = strings.TrimSpace(name)
	missing := fault.NotFound.New("There is no account named %.100q.", name)
	if checkName(name) != nil {
		return db.User{}, missing
	}
	user, err := q.UserByName(ctx, name)
	return user, replaceNoRows(err, missing)
}

// Account returns the actor's own account, or that of a token's owner.
func (s *Service) Account(ctx context.Context, actor Actor) (User, error) {
	row, err := s.q.UserByID(ctx, actor.UserID)
	return userOf(row), replaceNoRows(err, fault.NotFound.New("No account belongs to %s.", actor.Name))
}

// Users lists every account by name, for an admin.
func (s *Service) Users(ctx context.Context, actor Actor) ([]User, error) {
	if err := actor.RequireAdmin(); err != nil {
		return nil, err
	}
	rows, err := s.q.Users(ctx)
	users := make([]User, len(rows))
	for i, row := range rows {
		users[i] = userOf(row)
	}
	return users, err
}

// SetAdmin promotes or demotes an account. The last admin stays one.
func (s *Service) SetAdmin(ctx context.Context, actor Actor, name string, admin bool) (User, error) {
	return s.changeUser(ctx, actor, name, func(q *db.Queries, user db.User) (db.User, error) {
		if !admin && !user.Admin && user.ProviderAdmin {
			return user, fault.InvalidRequest.New("%s is an admin through a group. Take them out of it at the identity provider, or disable the account.", user.Name)
		}
		return setAdmin(ctx, q, actor, user, admin)
	})
}

func setAdmin(ctx context.Context, q *db.Queries, actor Actor, user db.User, admin bool) (db.User, error) {
	if user.Admin == admin {
		return user, nil
	}
	event := actor.Did("user.demote", nil, "Took the admin role from %s", user.Name)
	if admin {
		event = actor.Did("user.promote", nil, "Made %s an admin", user.Name)
	}
	if err := audit.Record(ctx, q, event); err != nil {
		return user, err
	}
	return q.UserSetAdmin(ctx, user.ID, admin)
}

// SetDisabled disables or enables an account. Disabling ends its sessions, tokens and links for good.
func (s *Service) SetDisabled(ctx context.Context, actor Actor, name string, disabled bool) (User, error) {
	return s.changeUser(ctx, actor, name, func(q *db.Queries, user db.User) (db.User, error) {
		if user.Disabled == disabled {
			return user, nil
		}
		event := actor.Did("user.enable", nil, "Enabled %s", user.Name)
		if disabled {
			event = actor.Did("user.disable", nil, "Disabled %s and ended their sessions and tokens", user.Name)
			if err := q.TokensDeleteOfOwner(ctx, user.ID); err != nil {
				return user, err
			}
		}
		if err := audit.Record(ctx, q, event); err != nil {
			return user, err
		}
		return q.UserSetDisabled(ctx, user.ID, disabled)
	})
}

// changeUser lets an admin edit an account, unless that would leave no admin.
func (s *Service) changeUser(ctx context.Context, actor Actor, name string, edit func(*db.Queries, db.User) (db.User, error)) (User, error) {
	return changeAsAdmin(ctx, s, actor, func(q *db.Queries) (User, error) {
		before, err := userNamed(ctx, q, name)
		if err != nil {
			return User{}, err
		}
		after, err := edit(q, before)
		if err != nil {
			return User{}, err
		}
		remains, err := q.UsersHaveAdmin(ctx)
		if err == nil && !remains && isActiveAdmin(before) {
			err = fault.LastAdmin.New("%s is the last admin. Make someone else an admin first.", before.Name)
		}
		return userOf(after), err
	})
}
