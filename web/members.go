package web

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) memberRoutes(r routes) {
	r.get("/projects/{name}/members", s.membersPage)
	r.post("/projects/{name}/members", s.changeMember)
}

func (s *server) membersPage(w http.ResponseWriter, r *http.Request) error {
	return s.showMembers(w, r, nil)
}

func (s *server) showMembers(w http.ResponseWriter, r *http.Request, refusal error) error {
	found, err := s.projectFor(r, auth.Maintainer)
	if err != nil {
		return err
	}
	members, err := s.Auth.Members(r.Context(), actorOf(r), found.Name)
	if err != nil {
		return err
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component {
		// What a member's row sent does not belong in the form that adds one.
		if form.Typed.Has("seen") {
			form.Typed = nil
		}
		return views.Members(found, members, form)
	})
}

func (s *server) changeMember(w http.ResponseWriter, r *http.Request) error {
	actor, project := actorOf(r), chi.URLParam(r, "name")
	user, role := strings.TrimSpace(r.PostForm.Get("user")), auth.Role(r.PostForm.Get("role"))
	if r.PostForm.Has("remove") {
		role = ""
	} else if role == "" {
		return s.showMembers(w, r, fault.InvalidRequest.New("Choose a role."))
	}
	effective, err := s.Auth.ReplaceGrant(r.Context(), actor, project, user, auth.Role(r.PostForm.Get("seen")), role)
	if err != nil {
		return s.showMembers(w, r, err)
	}
	next := views.ProjectURL(project) + "/members"
	if strings.EqualFold(user, actor.Name) && !actor.Admin {
		next = "/" // They may have given up the right to this page.
	}
	return s.done(w, r, next, memberNotice(user, role, effective))
}

func memberNotice(user string, granted, effective auth.Role) string {
	switch {
	case granted != effective:
		return fmt.Sprintf("Saved, but %s stays a %s, through a group or as an admin.", user, effective)
	case granted == "":
		return "Removed " + user + "."
	}
	return fmt.Sprintf("%s is now a %s.", user, granted)
}
