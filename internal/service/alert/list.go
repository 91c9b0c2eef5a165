package alert

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Query chooses alerts. What is empty does not filter, but for Status, which is then open.
type Query struct {
	Project, Status string
	States          []finding.State
	Severities      []finding.Severity
	// Text is looked for in the rule, the path, the package and the advisory's ids.
	Text   string
	Cursor string
	Limit  int
}

// A cursor is the severity's rank and the id of the last alert on a page.
const cursorForm = "%d.%d"

// List returns a page of the alerts in the projects that the actor may see, the worst first.
func (s *Service) List(ctx context.Context, actor auth.Actor, query Query) (page apitype.AlertPage, err error) {
	params := db.AlertIDsMatchingParams{
		Status: cmp.Or(query.Status, apitype.AlertOpen), States: []string{}, Severities: []int16{},
		Text: strings.TrimSpace(query.Text), AfterSeverity: -1, Most: apitype.PageSize(query.Limit) + 1,
	}
	for _, state := range query.States {
		params.States = append(params.States, string(state))
	}
	for _, severity := range query.Severities {
		params.Severities = append(params.Severities, int16(severity.Rank()))
	}
	if _, err := fmt.Sscanf(query.Cursor, cursorForm, &params.AfterSeverity, &params.AfterID); err != nil && query.Cursor != "" {
		return page, fault.InvalidRequest.New("The cursor did not come from a page of alerts.")
	}
	if params.ProjectIds, err = s.projectIDs(ctx, actor, query.Project); err != nil {
		return page, err
	}
	if err := s.review.BringUpToDate(ctx, func(id int64) bool { return slices.Contains(params.ProjectIds, id) }); err != nil {
		return page, err
	}
	matching, err := s.queries.AlertIDsMatching(ctx, params)
	if err != nil {
		return page, err
	}
	more := len(matching.Ids) == int(params.Most)
	page.Total = int(matching.Total)
	page.Items, err = s.load(ctx, matching.Ids[:min(len(matching.Ids), int(params.Most)-1)])
	if more && len(page.Items) > 0 {
		last := page.Items[len(page.Items)-1]
		page.NextCursor = new(fmt.Sprintf(cursorForm, last.Severity.Rank(), last.ID))
	}
	return page, err
}

func (s *Service) projectIDs(ctx context.Context, actor auth.Actor, name string) ([]int64, error) {
	if name != "" {
		project, err := access.Project(ctx, s.queries, actor, name, auth.Viewer)
		return []int64{project.ID}, err
	}
	every, ids := actor.Visible()
	projects, err := s.queries.Projects(ctx, every, ids)
	ids = make([]int64, len(projects))
	for i, project := range projects {
		ids[i] = project.ID
	}
	return ids, err
}
