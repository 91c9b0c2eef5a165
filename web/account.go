package web

import (
	"net/http"
	"slices"

	"github.com/a-h/templ"

	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) accountRoutes(r routes) {
	r.get("/account", s.accountPage)
	r.post("/account/password", s.changePassword)
	r.post("/theme", s.chooseTheme)
}

func (s *server) accountPage(w http.ResponseWriter, r *http.Request) error {
	return s.showAccount(w, r, auth.IssuedToken{}, nil)
}

func (s *server) showAccount(w http.ResponseWriter, r *http.Request, issued auth.IssuedToken, refusal error) (err error) {
	ctx, actor := r.Context(), actorOf(r)
	page := views.AccountData{Issued: issued, ForProject: r.URL.Query().Get("project")}
	if page.User, err = s.Auth.Account(ctx, actor); err != nil {
		return err
	}
	if page.Projects, err = s.Projects.List(ctx, actor); err != nil {
		return err
	}
	if page.Tokens, err = s.Auth.Tokens(ctx, actor); err != nil {
		return err
	}
	page.Tokens = slices.DeleteFunc(page.Tokens, func(token auth.Token) bool { return token.Owner != actor.Name })
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component { return views.Account(page, form) })
}

func (s *server) changePassword(w http.ResponseWriter, r *http.Request) error {
	session, err := s.Auth.ChangePassword(r.Context(), actorOf(r), r.PostForm.Get("current"), r.PostForm.Get("password"), s.clientAddress(r))
	if err != nil {
		return s.showAccount(w, r, auth.IssuedToken{}, err)
	}
	if err := s.startSession(r.Context(), session); err != nil {
		return err
	}
	return s.done(w, r, "/account", "Changed your password, and signed you out everywhere else.")
}

func (s *server) chooseTheme(w http.ResponseWriter, r *http.Request) error {
	theme := r.PostForm.Get("theme")
	if theme != "light" && theme != "dark" {
		theme = ""
	}
	s.setCookie(w, themeCookie, theme)
	return redirect(w, r, localPath(r.PostForm.Get("next")))
}
