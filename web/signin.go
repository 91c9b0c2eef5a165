package web

import (
	"net/http"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/views"
)

const (
	callbackPath = "/sign-in/oidc/callback"
	// longestNext keeps the cookie, once escaped, within the 4 KiB above which a browser drops it.
	longestNext = 1000
)

// signInRoutes are all the pages that need no session.
func (s *server) signInRoutes(r routes) {
	r.get("/sign-in", s.signInPage)
	r.post("/sign-in", s.signIn)
	r.get("/sign-in/oidc", s.beginOIDC)
	r.get(callbackPath, s.finishOIDC)
	r.post("/sign-out", s.signOut)
	r.get(LinkPath+"{secret}", s.joinPage)
	r.post(LinkPath+"{secret}", s.join)
}

// signInURL leads back, after sign-in, to the page that the request came from or asked for.
func signInURL(r *http.Request) string {
	back := pageAddress(r)
	if fromHTMX(r) {
		back = referrer(r)
	}
	if r.Method == http.MethodPost {
		return views.WithQuery("/sign-in", "next", back, "unsaved", "true")
	}
	if back == "/" {
		return "/sign-in"
	}
	return views.WithQuery("/sign-in", "next", back)
}

func (s *server) signInPage(w http.ResponseWriter, r *http.Request) error {
	next := r.URL.Query().Get("next")
	if _, err := s.sessionActor(r.Context()); err == nil {
		return redirect(w, r, localPath(next))
	}
	return s.show(w, r, views.SignIn(views.SignInForm{Next: next, Provider: s.oidc != nil, Unsaved: r.URL.Query().Has("unsaved")}))
}

func (s *server) signIn(w http.ResponseWriter, r *http.Request) error {
	form := views.SignInForm{Name: r.PostForm.Get("name"), Next: r.PostForm.Get("next")}
	session, err := s.Auth.SignIn(r.Context(), form.Name, r.PostForm.Get("password"), s.clientAddress(r))
	if err == nil {
		err = s.startSession(r.Context(), session)
	}
	if err != nil {
		return s.refuseSignIn(w, r, form, s.explain(r, err))
	}
	return redirect(w, r, localPath(form.Next))
}

func (s *server) refuseSignIn(w http.ResponseWriter, r *http.Request, form views.SignInForm, problem *fault.Error) error {
	form.Provider, form.Problem = s.oidc != nil, problem
	return s.render(w, r, problem.Code.Kind().Status(), views.SignIn(form))
}

func (s *server) signOut(w http.ResponseWriter, r *http.Request) error {
	if err := s.sessions.Destroy(r.Context()); err != nil {
		return err
	}
	return redirect(w, r, "/sign-in")
}

// beginOIDC is reached by a link, because the content security policy stops forms from leading to another site.
func (s *server) beginOIDC(w http.ResponseWriter, r *http.Request) error {
	if s.oidc == nil {
		return errNoPage
	}
	query := r.URL.Query()
	address, pending, err := s.oidc.Begin(r.Context(), query.Get("invitation"))
	if err != nil {
		return s.refuseOIDC(w, r, query.Get("next"), err)
	}
	if next := query.Get("next"); len(next) <= longestNext {
		pending += " " + next
	}
	s.setCookie(w, pendingCookie, pending)
	return redirect(w, r, address)
}

func (s *server) finishOIDC(w http.ResponseWriter, r *http.Request) error {
	if s.oidc == nil {
		return errNoPage
	}
	pending, next, _ := strings.Cut(s.takeCookie(w, r, pendingCookie), " ")
	session, err := s.oidc.Finish(r.Context(), pending, r.URL.Query())
	if err == nil {
		err = s.startSession(r.Context(), session)
	}
	if err != nil {
		return s.refuseOIDC(w, r, next, err)
	}
	return redirect(w, r, localPath(next))
}

func (s *server) refuseOIDC(w http.ResponseWriter, r *http.Request, next string, err error) error {
	s.Log.Warn("single sign-on failed", "error", err)
	return s.refuseSignIn(w, r, views.SignInForm{Next: next}, fault.From(err))
}
