package web

import (
	"net/http"

	"vaglio/internal/model/fault"
	"vaglio/web/api"
)

// metrics is for an admin's token. It answers in plain text, as a scraper expects.
func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	actor, err := api.Authenticate(s.Auth, r)
	if err == nil {
		err = actor.RequireAdmin()
	}
	w.Header().Set("Cache-Control", "no-store")
	if err == nil {
		s.Metrics.Handler().ServeHTTP(w, r)
		return
	}
	problem := s.explain(r, err)
	if problem.Code == fault.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, problem.Detail, problem.Code.Kind().Status())
}
