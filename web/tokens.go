package web

import (
	"net/http"
	"strconv"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) tokenRoutes(r routes) {
	r.post("/account/tokens", s.createToken)
	r.post("/tokens/{id}/revoke", s.revokeToken)
	r.admin().get("/admin/tokens", s.allTokensPage)
}

// createToken answers with the page itself, so that the secret is stored nowhere.
func (s *server) createToken(w http.ResponseWriter, r *http.Request) error {
	form := r.PostForm
	request := auth.NewToken{Name: form.Get("name"), Role: auth.Role(form.Get("role")), Project: form.Get("project")}
	if form.Get("days") != "never" {
		days, err := strconv.ParseUint(form.Get("days"), 10, 16)
		if err != nil {
			return s.showAccount(w, r, auth.IssuedToken{}, fault.InvalidRequest.New("Choose when the token expires."))
		}
		request.ExpiresAt = new(time.Now().AddDate(0, 0, int(days)))
	}
	issued, err := s.Auth.CreateToken(r.Context(), actorOf(r), request)
	return s.showAccount(w, r, issued, err)
}

func (s *server) revokeToken(w http.ResponseWriter, r *http.Request) error {
	if err := s.Auth.RevokeToken(r.Context(), actorOf(r), pathID(r)); err != nil {
		return err
	}
	return s.done(w, r, localPath(r.PostForm.Get("next")), "Revoked the token.")
}

func (s *server) allTokensPage(w http.ResponseWriter, r *http.Request) error {
	tokens, err := s.Auth.Tokens(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return s.show(w, r, views.AllTokens(tokens))
}
