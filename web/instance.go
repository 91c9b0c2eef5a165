package web

import (
	"net/http"
	"strings"

	"vaglio/internal/service/auth"
	"vaglio/views"
)

func (s *server) instanceRoutes(r routes) {
	r.get("/admin", func(w http.ResponseWriter, r *http.Request) error { return redirect(w, r, "/admin/jobs") })
	r.get("/admin/status", s.statusPage)
	r.get("/admin/status/storage", s.storagePage)
	r.get("/admin/audit", s.auditPage)
}

func (s *server) statusPage(w http.ResponseWriter, r *http.Request) error {
	workers, err := s.Admin.Workers(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return s.show(w, r, views.Status(s.Version, s.PublicURL, workers))
}

func (s *server) storagePage(w http.ResponseWriter, r *http.Request) error {
	storage, err := s.Admin.Storage(r.Context(), actorOf(r), int(wholeNumber(r.URL.Query().Get("days"))))
	if err != nil {
		return err
	}
	return s.show(w, r, views.Storage(storage))
}

func (s *server) auditPage(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter := auth.AuditFilter{
		Action: strings.TrimSpace(query.Get("action")), Project: strings.TrimSpace(query.Get("project")),
		Actor: strings.TrimSpace(query.Get("actor")), Cursor: wholeNumber(query.Get("before")),
	}
	page, err := s.Auth.AuditLog(r.Context(), actorOf(r), filter)
	if err != nil {
		return err
	}
	return s.show(w, r, views.AuditLog(filter, page))
}
