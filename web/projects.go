package web

import (
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/scan"
	"vaglio/internal/service/standing"
	"vaglio/views"
)

const (
	rowsPerPage = 25
	mostUses    = 200
)

func (s *server) projectRoutes(r routes) {
	r.get("/projects", s.projectsPage)
	r.post("/projects", s.createProject)
	r.get("/projects/{name}", s.projectPage)
	r.get("/packages", s.packagesPage)
}

// projectFor returns the project that the route's {name} means, if the actor has the role in it.
func (s *server) projectFor(r *http.Request, role auth.Role) (project.Project, error) {
	found, err := s.Projects.Get(r.Context(), actorOf(r), chi.URLParam(r, "name"))
	if err != nil {
		return found, err
	}
	return found, actorOf(r).Require(found.ID, role)
}

func (s *server) createProject(w http.ResponseWriter, r *http.Request) error {
	created, err := s.Projects.Create(r.Context(), actorOf(r), strings.TrimSpace(r.PostForm.Get("name")), r.PostForm.Get("default_branch"))
	if err == nil && r.PostForm.Has("auto_reapply") {
		created, err = s.Projects.TurnOnAutoReapply(r.Context(), actorOf(r), created.Name)
	}
	if err != nil {
		return s.showProjects(w, r, err)
	}
	return s.done(w, r, views.ProjectURL(created.Name), "Created "+created.Name+".")
}

func (s *server) projectPage(w http.ResponseWriter, r *http.Request) (err error) {
	ctx, actor, query := r.Context(), actorOf(r), r.URL.Query()
	page := views.ProjectScans{Branch: query.Get("branch"), Before: wholeNumber(query.Get("before")), PublicURL: s.PublicURL}
	if page.Project, err = s.projectFor(r, auth.Viewer); err != nil {
		return err
	}
	subject := standing.Subject{Branch: safetext.Clean(page.Branch)}
	if release := query.Get("release"); release != "" {
		subject = standing.Subject{Release: safetext.Clean(release)}
	}
	if page.Gate, err = s.Standing.Gate(ctx, actor, page.Project.Name, subject); err != nil {
		return err
	}
	if page.Releases, err = s.Standing.Releases(ctx, actor, page.Project.Name, rowsPerPage); err != nil {
		return err
	}
	listing := scan.Listing{Before: page.Before, Limit: rowsPerPage + 1}
	if page.Branch != "" {
		listing.Branch = &page.Branch
	}
	scans, err := s.Scans.List(ctx, actor, page.Project.Name, listing)
	if err != nil {
		return err
	}
	page.Scans, page.Older = onePage(scans, func(s apitype.Scan) int64 { return s.ID })
	if page.Branches, err = s.Scans.Branches(ctx, actor, page.Project); err != nil {
		return err
	}
	// A trend compares scans of one branch. If no scan names a branch, it uses them all.
	if page.TrendBranch = page.Branch; page.Branch == "" && len(page.Branches) > 0 {
		page.TrendBranch = page.Project.DefaultBranch
	}
	if page.Trend, err = s.Scans.List(ctx, actor, page.Project.Name, scan.Listing{Branch: &page.TrendBranch, Limit: views.TrendLength}); err != nil {
		return err
	}
	return s.show(w, r, views.Project(page))
}

func (s *server) packagesPage(w http.ResponseWriter, r *http.Request) error {
	text := strings.TrimSpace(r.URL.Query().Get("q"))
	uses, err := s.Scans.Uses(r.Context(), actorOf(r), text, mostUses+1)
	if err != nil {
		return err
	}
	incomplete, err := s.Scans.IncompleteInventories(r.Context(), actorOf(r))
	if err != nil {
		return err
	}
	return s.show(w, r, views.Packages(text, uses[:min(len(uses), mostUses)], len(uses) > mostUses, incomplete))
}

// onePage trims a list that was fetched with rowsPerPage+1 rows. If there are more, older is the id to continue below;
// otherwise it is 0.
func onePage[T any](list []T, idOf func(T) int64) (rows []T, older int64) {
	if len(list) <= rowsPerPage {
		return list, 0
	}
	return list[:rowsPerPage], idOf(list[rowsPerPage-1])
}
