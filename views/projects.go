package views

import (
	"fmt"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/project"
)

// ProjectsPerPage is the length of a page of the projects list.
const ProjectsPerPage = 25

// The orders of the projects list, beside that by name, and its filters.
const (
	SortOverdue    = "overdue"
	SortUnresolved = "unresolved"
	SortReported   = "reported"
	ShowIncomplete = "incomplete"
	ShowStale      = "stale"
)

var (
	projectOrders  = []Option{{"", "Name"}, {SortOverdue, "Most overdue"}, {SortUnresolved, "Most unresolved"}, {SortReported, "Longest without a report"}}
	projectFilters = []Option{{"", "All projects"}, {ShowIncomplete, "Incomplete"}, {ShowStale, "Stopped reporting"}}
)

// ProjectList is a page of the projects that someone may see.
type ProjectList struct {
	Projects []project.Project
	// Text, Show and Sort are what was asked for.
	Text, Show, Sort string
	// Visible is the number of projects before filtering, and Total after it.
	Visible, Total, Offset int
	// Gates has the verdict on each default branch, by the project's id.
	Gates map[int64]apitype.ProjectGate
	// Latest has the latest scan of each project whose default branch has no standing yet.
	Latest map[int64]apitype.Scan
	// Workloads are by the project's name.
	Workloads map[string]alert.Workload
}

func (l ProjectList) scanning() bool {
	for _, judged := range l.Gates {
		if judged.Unfinished > 0 {
			return true
		}
	}
	for _, latest := range l.Latest {
		if !latest.Final() {
			return true
		}
	}
	return false
}

// pageAt is empty if there is no such page.
func (l ProjectList) pageAt(offset int) string {
	if offset <= -ProjectsPerPage || offset >= l.Total {
		return ""
	}
	return WithQuery(ProjectsPath, "q", l.Text, "show", l.Show, "sort", l.Sort, "offset", fmt.Sprint(max(offset, 0)))
}
