package web

import (
	"maps"
	"net/http"

	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/standing"
	"vaglio/views"
)

func (s *server) overviewRoutes(r routes) {
	r.get("/", s.homePage)
	r.get("/projects/{name}/overview", s.projectOverviewPage)
	r.get("/projects/{name}/releases/evidence", s.downloadDossier)
	r.get(views.RegisterPath, s.registerPage)
}

func (s *server) overview(r *http.Request, projectName string) (o views.Overview, err error) {
	o.Project = projectName
	if o.Overview, err = s.Alerts.Overview(r.Context(), actorOf(r), projectName); err == nil {
		o.Health, err = s.Standing.Health(r.Context(), actorOf(r))
	}
	return o, err
}

// homePage shows someone without a project the empty list of them, which says how to get one.
func (s *server) homePage(w http.ResponseWriter, r *http.Request) error {
	o, err := s.overview(r, "")
	switch {
	case err != nil:
		return err
	case len(o.Health) == 0:
		return s.projectsPage(w, r)
	}
	return s.show(w, r, views.Home(o))
}

func (s *server) projectOverviewPage(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Viewer)
	if err != nil {
		return err
	}
	o, err := s.overview(r, found.Name)
	if err != nil {
		return err
	}
	maps.DeleteFunc(o.Health, func(id int64, _ standing.Health) bool { return id != found.ID })
	return s.show(w, r, views.ProjectOverview(found, o))
}

func (s *server) registerPage(w http.ResponseWriter, r *http.Request) error {
	asked, err := alert.ParseFilter(r.URL.Query())
	if err != nil {
		return err
	}
	// Only what the page's form shows may filter it.
	filter := alert.Filter{alert.ByState: alert.Texts(alert.AcceptedStates)}
	for _, key := range []string{alert.ByProject, alert.ByText, alert.ByExpiresWithin} {
		if value := asked.Get(key); value != "" {
			filter[key] = []string{value}
		}
	}
	page, err := s.Alerts.List(r.Context(), actorOf(r), alert.Query{Filter: filter, Cursor: r.URL.Query().Get("cursor"), Limit: rowsPerPage, WithDecisions: true})
	if err != nil {
		return err
	}
	return s.show(w, r, views.RegisterPage(views.Register{
		Page: page, Project: filter.Get(alert.ByProject), Text: filter.Get(alert.ByText), ExpiresWithin: filter.Get(alert.ByExpiresWithin),
	}))
}

func (s *server) downloadDossier(w http.ResponseWriter, r *http.Request) error {
	found, err := s.projectFor(r, auth.Viewer)
	if err != nil {
		return err
	}
	file, err := s.Dossiers.Open(r.Context(), actorOf(r), found.Name, r.URL.Query().Get("release"))
	if err == nil {
		s.sendDownload(w, r, file)
	}
	return err
}
