package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"

	"vaglio/internal/service/project"
	"vaglio/internal/service/standing"
	"vaglio/views"
)

func (s *server) projectsPage(w http.ResponseWriter, r *http.Request) error {
	return s.showProjects(w, r, nil)
}

func (s *server) showProjects(w http.ResponseWriter, r *http.Request, refusal error) error {
	list, err := s.projectList(r)
	if err != nil {
		return err
	}
	return s.showForm(w, r, refusal, func(form views.Form) templ.Component { return views.Projects(list, form) })
}

// projectList judges only the projects of the page that is shown.
func (s *server) projectList(r *http.Request) (list views.ProjectList, err error) {
	ctx, actor, query := r.Context(), actorOf(r), r.URL.Query()
	list = views.ProjectList{Text: strings.TrimSpace(query.Get("q")), Show: query.Get("show"), Sort: query.Get("sort")}
	all, err := s.Projects.List(ctx, actor)
	if err != nil {
		return list, err
	}
	figures, err := s.overview(r, "")
	if err != nil {
		return list, err
	}
	list.Visible, list.Workloads = len(all), figures.ByProject
	matching := chooseProjects(all, list, figures.Health)
	list.Total, list.Offset = len(matching), int(min(max(wholeNumber(query.Get("offset")), 0), int64(len(matching))))
	list.Projects = matching[list.Offset:min(list.Offset+views.ProjectsPerPage, len(matching))]
	if list.Gates, err = s.Standing.DefaultGates(ctx, actor, project.IDs(list.Projects)); err != nil {
		return list, err
	}
	unscanned := slices.DeleteFunc(slices.Clone(list.Projects), func(p project.Project) bool { return len(list.Gates[p.ID].Parts) > 0 })
	list.Latest, err = s.Scans.Latest(ctx, actor, unscanned)
	return list, err
}

// chooseProjects filters and sorts projects that are in the order of their names.
func chooseProjects(projects []project.Project, list views.ProjectList, health map[int64]standing.Health) []project.Project {
	projects = slices.DeleteFunc(projects, func(p project.Project) bool {
		return !strings.Contains(strings.ToLower(p.Name), strings.ToLower(list.Text)) ||
			list.Show == views.ShowIncomplete && !health[p.ID].Incomplete || list.Show == views.ShowStale && !health[p.ID].Stale
	})
	slices.SortStableFunc(projects, func(a, b project.Project) int {
		switch list.Sort {
		case views.SortOverdue:
			return list.Workloads[b.Name].Overdue - list.Workloads[a.Name].Overdue
		case views.SortUnresolved:
			return list.Workloads[b.Name].Unresolved - list.Workloads[a.Name].Unresolved
		case views.SortReported:
			return health[a.ID].ReportedAt.Compare(health[b.ID].ReportedAt)
		}
		return 0
	})
	return projects
}
