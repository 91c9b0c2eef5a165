package web

import (
	"net/http"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

const usersPath = "/admin/users"

func (s *server) userRoutes(r routes) {
	r.get(usersPath, s.usersPage)
	r.post(usersPath, s.changeUser)
	r.post("/admin/invitations", s.invite)
	r.post("/admin/invitations/{id}/revoke", s.revokeInvitation)
}

func (s *server) usersPage(w http.ResponseWriter, r *http.Request) error {
	return s.showUsers(w, r, auth.IssuedLink{}, nil)
}

// showUsers is also the answer that holds a new link, so that its secret is stored nowhere.
func (s *server) showUsers(w http.ResponseWriter, r *http.Request, issued auth.IssuedLink, refusal error) (err error) {
	ctx, actor := r.Context(), actorOf(r)
	var page views.UsersData
	if refusal == nil && issued.Secret != "" {
		page.Issued, page.IssuedURL = issued.Link, s.PublicURL+LinkPath+issued.Secret
	}
	if page.Users, err = s.Auth.Users(ctx, actor); err != nil {
		return err
	}
	if page.Invitations, err = s.Auth.Invitations(ctx, actor); err != nil {
		return err
	}
	if page.Projects, err = s.Projects.List(ctx, actor); err != nil {
		return err
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component { return views.Users(page, form) })
}

func (s *server) changeUser(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, actor, name := r.Context(), actorOf(r), r.PostForm.Get("user")
	var user auth.User
	change := r.PostForm.Get("change")
	switch change {
	case "reset":
		issued, err := s.Auth.ResetLink(ctx, actor, name)
		return s.showUsers(w, r, issued, err)
	case "promote", "demote":
		user, err = s.Auth.SetAdmin(ctx, actor, name, change == "promote")
	case "disable", "enable":
		user, err = s.Auth.SetDisabled(ctx, actor, name, change == "disable")
	default:
		err = fault.InvalidRequest.New("Choose what to change.")
	}
	if err != nil {
		return s.showUsers(w, r, auth.IssuedLink{}, err)
	}
	next := usersPath
	if user.ID == actor.UserID {
		next = "/"
	}
	return s.done(w, r, next, views.Words(change)+"d "+user.Name+".")
}

func (s *server) invite(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	request := auth.NewInvitation{
		Note: form.Get("note"), Role: auth.Role(form.Get("role")), Project: form.Get("project"), Days: int(wholeNumber(form.Get("days"))),
	}
	// The form starts with a project chosen, which these two choices do not use.
	if request.Role == auth.Admin || request.Role == "" {
		request.Project = ""
	}
	issued, err := s.Auth.Invite(r.Context(), actorOf(r), request)
	return s.showUsers(w, r, issued, err)
}

func (s *server) revokeInvitation(w http.ResponseWriter, r *http.Request) error {
	if err := s.Auth.RevokeInvitation(r.Context(), actorOf(r), pathID(r)); err != nil {
		return err
	}
	return s.done(w, r, usersPath, "Withdrew the invitation.")
}
