package api

import (
	"context"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
)

// Member is the input, or a part of the input, of an endpoint for one account in one project.
type Member struct {
	ByName
	User string `path:"user"`
}

type memberInput struct {
	Member
	Body grant
}

type grant struct {
	Role auth.Role `json:"role" enum:"viewer,submitter,reviewer,maintainer"`
}

type accountChange struct {
	Admin    *bool `json:"admin,omitempty"`
	Disabled *bool `json:"disabled,omitempty" doc:"Disabling ends the account's sessions, tokens and links for good."`
}

type oneTimeLink struct {
	auth.IssuedLink
	URL string `json:"url" doc:"Shown only now."`
}

type identity struct {
	Name  string `json:"name" doc:"As histories show it."`
	Admin bool   `json:"admin"`
}

type auditInput struct {
	Limited
	Action  string `query:"action" doc:"A whole one, such as token.create, or its noun."`
	Project string `query:"project"`
	Actor   string `query:"actor" doc:"A name. A person's also finds what their tokens did."`
	Cursor  int64  `query:"cursor" minimum:"0"`
}

func (s *server) people() {
	s.members()
	s.accounts()
	s.tokens()
	answer(s, endpoint("GET /audit", "Read the audit log"),
		func(ctx context.Context, actor auth.Actor, in *auditInput) (paged[auth.AuditEntry], error) {
			found, err := s.Auth.AuditLog(ctx, actor, auth.AuditFilter{Action: in.Action, Project: in.Project, Actor: in.Actor, Cursor: in.Cursor, Limit: in.Limit})
			page := paged[auth.AuditEntry]{Items: found.Items}
			if found.NextCursor != 0 {
				page.NextCursor = &found.NextCursor
			}
			return page, err
		})
}

func (s *server) members() {
	answer(s, endpoint("GET /projects/{name}/members", "List members"),
		func(ctx context.Context, actor auth.Actor, in *ByName) (list[auth.Membership], error) {
			return listOf(s.Auth.Members(ctx, actor, in.Name))
		})
	perform(s, endpoint("PUT /projects/{name}/members/{user}", "Give a role"),
		func(ctx context.Context, actor auth.Actor, in *memberInput) error {
			return s.Auth.SetMember(ctx, actor, in.Name, in.User, in.Body.Role)
		})
	perform(s, endpoint("DELETE /projects/{name}/members/{user}", "Take a role back"),
		func(ctx context.Context, actor auth.Actor, in *Member) error {
			return s.Auth.RemoveMember(ctx, actor, in.Name, in.User)
		})
}

func (s *server) accounts() {
	answer(s, endpoint("GET /users", "List accounts"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (list[auth.User], error) {
			return listOf(s.Auth.Users(ctx, actor))
		})
	answer(s, endpoint("PATCH /users/{name}", "Promote or disable an account"),
		func(ctx context.Context, actor auth.Actor, in *named[accountChange]) (auth.User, error) {
			switch change := in.Body; {
			case (change.Admin == nil) == (change.Disabled == nil):
				return auth.User{}, fault.InvalidRequest.New("Give either admin or disabled.")
			case change.Admin != nil:
				return s.Auth.SetAdmin(ctx, actor, in.Name, *change.Admin)
			default:
				return s.Auth.SetDisabled(ctx, actor, in.Name, *change.Disabled)
			}
		})
	answer(s, endpoint("POST /users/{name}/reset-link", "Issue a password reset link", created),
		func(ctx context.Context, actor auth.Actor, in *ByName) (oneTimeLink, error) {
			return s.withURL(s.Auth.ResetLink(ctx, actor, in.Name))
		})
	answer(s, endpoint("GET /invitations", "List invitations"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (list[auth.Link], error) {
			return listOf(s.Auth.Invitations(ctx, actor))
		})
	answer(s, endpoint("POST /invitations", "Invite someone", created),
		func(ctx context.Context, actor auth.Actor, in *struct{ Body auth.NewInvitation }) (oneTimeLink, error) {
			return s.withURL(s.Auth.Invite(ctx, actor, in.Body))
		})
	perform(s, endpoint("DELETE /invitations/{id}", "Withdraw an invitation"),
		func(ctx context.Context, actor auth.Actor, in *ByID) error {
			return s.Auth.RevokeInvitation(ctx, actor, in.ID)
		})
}

// LinkPath is where a one-time link leads; its secret follows.
const LinkPath = "/join/"

func (s *server) withURL(link auth.IssuedLink, err error) (oneTimeLink, error) {
	return oneTimeLink{link, s.PublicURL + LinkPath + link.Secret}, err
}

func (s *server) tokens() {
	answer(s, endpoint("GET /me", "Say who is asking"),
		func(_ context.Context, actor auth.Actor, _ *struct{}) (identity, error) {
			return identity{actor.Name, actor.Admin}, nil
		})
	answer(s, endpoint("GET /tokens", "List tokens"),
		func(ctx context.Context, actor auth.Actor, _ *struct{}) (list[auth.Token], error) {
			return listOf(s.Auth.Tokens(ctx, actor))
		})
	answer(s, endpoint("POST /tokens", "Create a token", created),
		func(ctx context.Context, actor auth.Actor, in *struct{ Body auth.NewToken }) (auth.IssuedToken, error) {
			return s.Auth.CreateToken(ctx, actor, in.Body)
		})
	perform(s, endpoint("DELETE /tokens/{id}", "Revoke a token"),
		func(ctx context.Context, actor auth.Actor, in *ByID) error {
			return s.Auth.RevokeToken(ctx, actor, in.ID)
		})
}
