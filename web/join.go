package web

import (
	"context"
	"net/http"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) joinForm(r *http.Request) (form views.JoinForm, err error) {
	form = views.JoinForm{Secret: chi.URLParam(r, "secret"), Name: r.PostForm.Get("name"), Provider: s.oidc != nil}
	form.SignInURL = views.WithQuery("/sign-in", "next", LinkPath+form.Secret)
	if actor, err := s.sessionActor(r.Context()); err == nil {
		form.SignedInAs = actor.Name
	}
	form.Link, err = s.Auth.Link(r.Context(), form.Secret)
	return form, err
}

func (s *server) joinPage(w http.ResponseWriter, r *http.Request) error {
	form, err := s.joinForm(r)
	if err != nil {
		return err
	}
	return s.show(w, r, views.Join(form))
}

func (s *server) join(w http.ResponseWriter, r *http.Request) error {
	form, err := s.joinForm(r)
	if err != nil {
		return err
	}
	if r.PostForm.Has("accept") {
		return s.acceptInvitation(w, r, form)
	}
	session, err := s.Auth.Redeem(r.Context(), form.Secret, form.Name, r.PostForm.Get("password"), s.clientAddress(r))
	if err != nil {
		return s.refuse(w, r, err, func(problem *fault.Error) templ.Component {
			form.Problem = problem
			return views.Join(form)
		})
	}
	if err := s.startSession(r.Context(), session); err != nil {
		return err
	}
	landing, err := s.landing(r.Context(), form.Link)
	if err != nil {
		return err
	}
	return redirect(w, r, landing)
}

func (s *server) acceptInvitation(w http.ResponseWriter, r *http.Request, form views.JoinForm) error {
	actor, err := s.sessionActor(r.Context())
	if err != nil {
		return err
	}
	if err := s.Auth.AcceptInvitation(r.Context(), actor, form.Secret); err != nil {
		return err
	}
	landing, err := s.landing(r.Context(), form.Link)
	if err != nil {
		return err
	}
	return s.done(w, r, landing, "Accepted the invitation.")
}

// landing returns the page to show after joining: the invitation's project or, for the first admin, the scan of the
// folder given at start.
func (s *server) landing(ctx context.Context, link auth.Link) (string, error) {
	if link.Project != "" {
		return views.ProjectURL(link.Project), nil
	}
	if link.Kind != auth.LinkSetup {
		return "/", nil
	}
	actor, err := s.sessionActor(ctx)
	if err != nil {
		return "", err
	}
	projects, err := s.Projects.List(ctx, actor)
	if err != nil || len(projects) != 1 {
		return "/", err
	}
	latest, err := s.Scans.Latest(ctx, actor, projects)
	if scan, scanned := latest[projects[0].ID]; scanned {
		return views.ScanURL(scan.ID), nil
	}
	return "/", err
}
