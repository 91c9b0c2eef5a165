package alertindex

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"

	"vaglio/internal/store/db"
)

// cachedSearches is the most search results that one project keeps.
const cachedSearches = 8

// lookups holds what the sets cannot answer, because rules, packages and texts can be as many as the alerts.
// Each is read from the table of alerts at first use, and is dropped with the project's index at its next change.
type lookups struct {
	rules, packages atomic.Pointer[Column]
	vulnerabilities atomic.Pointer[Advisories]

	mutex    sync.Mutex
	searches map[string][]int64
}

// Column is the rule or the package of each of a project's alerts.
type Column struct {
	// Labels are the distinct values.
	Labels []string
	// ids are sorted, and places has the index of each one's label.
	ids    []int64
	places []int32
}

// Place returns the index of an alert's label. It is false for an alert that has been deleted since its set was read.
func (c *Column) Place(id int64) (int32, bool) {
	at, found := slices.BinarySearch(c.ids, id)
	if !found {
		return 0, false
	}
	return c.places[at], true
}

// With returns the sorted ids of the alerts that have the label.
func (c *Column) With(label string) (ids []int64) {
	wanted := int32(slices.Index(c.Labels, label))
	for i := 0; wanted >= 0 && i < len(c.places); i++ {
		if c.places[i] == wanted {
			ids = append(ids, c.ids[i])
		}
	}
	return ids
}

// Columns returns the packages of each project's alerts, or else their rules.
func Columns(ctx context.Context, queries *db.Queries, projects []*Project, ofPackages bool) ([]*Column, error) {
	slot := func(p *Project) *atomic.Pointer[Column] {
		if ofPackages {
			return &p.lookups.packages
		}
		return &p.lookups.rules
	}
	read := func(ids []int64) ([]db.AlertLabelsRow, error) { return queries.AlertLabels(ctx, ofPackages, ids) }
	return lookUpEach(projects, slot, read, func(row db.AlertLabelsRow) int64 { return row.ProjectID }, columnOf)
}

// lookUpEach returns what each project has in its slot. It fills the empty slots first, with what build makes of the project's rows.
func lookUpEach[Row, T any](projects []*Project, slot func(*Project) *atomic.Pointer[T], read func(projectIDs []int64) ([]Row, error),
	projectOf func(Row) int64, build func([]Row) *T,
) ([]*T, error) {
	missing := slices.DeleteFunc(slices.Clone(projects), func(p *Project) bool { return slot(p).Load() != nil })
	for batch := range slices.Chunk(missing, projectsPerQuery) {
		rows, err := read(IDsOf(batch))
		if err != nil {
			return nil, err
		}
		byProject := map[int64][]Row{}
		for _, row := range rows {
			byProject[projectOf(row)] = append(byProject[projectOf(row)], row)
		}
		for _, project := range batch {
			slot(project).Store(build(byProject[project.ID]))
		}
	}
	all := make([]*T, len(projects))
	for i, project := range projects {
		all[i] = slot(project).Load()
	}
	return all, nil
}

func columnOf(rows []db.AlertLabelsRow) *Column {
	slices.SortFunc(rows, func(a, b db.AlertLabelsRow) int { return cmp.Compare(a.ID, b.ID) })
	column, places := &Column{ids: make([]int64, len(rows)), places: make([]int32, len(rows))}, map[string]int32{}
	for i, row := range rows {
		place, known := places[row.Label]
		if !known {
			place = int32(len(column.Labels))
			places[row.Label], column.Labels = place, append(column.Labels, row.Label)
		}
		column.ids[i], column.places[i] = row.ID, place
	}
	return column
}

// Advisories is the rule and the advisories of each of a project's vulnerabilities.
type Advisories struct{ Rows []db.AlertAdvisoriesRow }

// Vulnerabilities returns each project's Advisories.
func Vulnerabilities(ctx context.Context, queries *db.Queries, projects []*Project) ([]*Advisories, error) {
	slot := func(p *Project) *atomic.Pointer[Advisories] { return &p.lookups.vulnerabilities }
	read := func(ids []int64) ([]db.AlertAdvisoriesRow, error) { return queries.AlertAdvisories(ctx, ids) }
	build := func(rows []db.AlertAdvisoriesRow) *Advisories { return &Advisories{rows} }
	return lookUpEach(projects, slot, read, func(row db.AlertAdvisoriesRow) int64 { return row.ProjectID }, build)
}

var weakness = regexp.MustCompile(`^(?i:cwe)[- ]?0*(\d{1,6})$`)

// Search returns, by project, the sorted ids of the alerts that show the text.
func Search(ctx context.Context, queries *db.Queries, projects []*Project, text string) (map[int64][]int64, error) {
	found := make(map[int64][]int64, len(projects))
	var missing []*Project
	for _, project := range projects {
		if ids, known := project.lookups.searched(text); known {
			found[project.ID] = ids
		} else {
			missing = append(missing, project)
		}
	}
	var cwe string
	if match := weakness.FindStringSubmatch(text); match != nil {
		cwe = match[1]
	}
	for batch := range slices.Chunk(missing, projectsPerQuery) {
		rows, err := queries.AlertIDsFound(ctx, IDsOf(batch), text, cwe)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[row.ProjectID] = append(found[row.ProjectID], row.ID)
		}
		for _, project := range batch {
			slices.Sort(found[project.ID])
			found[project.ID] = slices.Compact(found[project.ID])
			project.lookups.rememberSearch(text, found[project.ID])
		}
	}
	return found, nil
}

func (l *lookups) searched(text string) ([]int64, bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	ids, known := l.searches[text]
	return ids, known
}

func (l *lookups) rememberSearch(text string, ids []int64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.searches == nil || len(l.searches) >= cachedSearches {
		l.searches = map[string][]int64{}
	}
	l.searches[text] = ids
}
