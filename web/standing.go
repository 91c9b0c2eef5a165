package web

import (
	"cmp"
	"net/http"

	"github.com/go-chi/chi/v5"

	"vaglio/views"
)

func (s *server) standingRoutes(r routes) {
	r.get("/projects/{name}/upgrades", s.upgradesPage)
	r.post("/projects/{name}/parts/{id}/retire", s.retirePart)
	r.post("/projects/{name}/releases/retire", s.retireRelease)
}

func (s *server) retirePart(w http.ResponseWriter, r *http.Request) error {
	name := chi.URLParam(r, "name")
	if err := s.Standing.RetirePart(r.Context(), actorOf(r), name, pathID(r), wholeNumber(r.PostForm.Get("scan"))); err != nil {
		return err
	}
	return s.done(w, r, views.WithQuery(views.ProjectURL(name), "branch", r.PostForm.Get("branch")), "Retired the part.")
}

func (s *server) retireRelease(w http.ResponseWriter, r *http.Request) error {
	name := chi.URLParam(r, "name")
	if err := s.Standing.RetireRelease(r.Context(), actorOf(r), name, r.PostForm.Get("release")); err != nil {
		return err
	}
	return s.done(w, r, views.ProjectURL(name), "Retired the release.")
}

func (s *server) upgradesPage(w http.ResponseWriter, r *http.Request) error {
	project, err := s.Projects.Get(r.Context(), actorOf(r), chi.URLParam(r, "name"))
	if err != nil {
		return err
	}
	branch, release := r.URL.Query().Get("branch"), r.URL.Query().Get("release")
	list, err := s.Upgrades.List(r.Context(), actorOf(r), project.Name, branch, release)
	if err != nil {
		return err
	}
	return s.render(w, r, http.StatusOK, views.Upgrades(project, cmp.Or(release, branch, project.DefaultBranch), list.Upgrades))
}
