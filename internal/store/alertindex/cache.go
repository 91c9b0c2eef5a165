package alertindex

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"vaglio/internal/model/finding"
	"vaglio/internal/store/db"
)

// projectsPerQuery bounds the rows that are in memory at once while many projects are read.
const projectsPerQuery = 50

// Project is the index of one project's alerts. Readers share it and must not change its kinds.
type Project struct {
	ID   int64
	Name string
	// Revision is the project's alerts_revision. The sets may be a little newer, never older.
	Revision int64
	Kinds    []Kind

	// Derived is for a reader to keep what it has worked out from the kinds. It is dropped with them.
	Derived atomic.Value
	lookups lookups
}

// Kind is all alerts of a project that have the same traits. A filter tests the traits once for all of them.
type Kind struct {
	Traits
	Scanners, Targets []string
	// Count is the number of alerts in all its sets.
	Count int
	// Sets are sorted by due date, and then by scan.
	Sets []Set
}

// Set is the alerts of one kind that one scan opened and that have the same times.
type Set struct {
	Times
	ScanID int64
	// Ordinals are sorted, and never empty.
	Ordinals []uint32
	digest   [16]byte
}

// ID returns the id of the set's i-th alert.
func (s *Set) ID(i int) int64 { return finding.ID(s.ScanID, s.Ordinals[i]) }

// Cache holds the index of each project that has been read. The zero Cache is empty.
type Cache struct {
	mutex    sync.Mutex
	projects map[int64]*Project
}

// Projects returns the current index of every project, or of those with the ids, in the order of their ids.
func (c *Cache) Projects(ctx context.Context, queries *db.Queries, every bool, ids []int64) ([]*Project, error) {
	rows, err := queries.ProjectAlertRevisions(ctx, every, ids)
	if err != nil {
		return nil, err
	}
	projects, outdated := c.cached(rows, every)
	var unread []*Project
	for _, project := range outdated {
		if done, err := catchUp(ctx, queries, project, c.earlier(project.ID)); err != nil {
			return nil, err
		} else if done {
			c.remember([]*Project{project})
		} else {
			unread = append(unread, project)
		}
	}
	for batch := range slices.Chunk(unread, projectsPerQuery) {
		if err := load(ctx, queries, batch); err != nil {
			return nil, err
		}
		c.remember(batch)
	}
	return projects, nil
}

// cached returns an index for each row, and lists those among them that are still to be loaded.
func (c *Cache) cached(rows []db.ProjectAlertRevisionsRow, every bool) (projects, outdated []*Project) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	projects = make([]*Project, len(rows))
	for i, row := range rows {
		if projects[i] = c.projects[row.ID]; projects[i] == nil || projects[i].Revision != row.AlertsRevision || projects[i].Name != row.Name {
			projects[i] = &Project{ID: row.ID, Name: row.Name, Revision: row.AlertsRevision}
			outdated = append(outdated, projects[i])
		}
	}
	// Forget deleted projects.
	if every && len(c.projects) > len(rows) {
		exists := byID(projects)
		maps.DeleteFunc(c.projects, func(id int64, _ *Project) bool { return exists[id] == nil })
	}
	return projects, outdated
}

func (c *Cache) earlier(id int64) *Project {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.projects[id]
}

func (c *Cache) remember(projects []*Project) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.projects == nil {
		c.projects = map[int64]*Project{}
	}
	maps.Copy(c.projects, byID(projects))
}

func byID(projects []*Project) map[int64]*Project {
	found := make(map[int64]*Project, len(projects))
	for _, project := range projects {
		found[project.ID] = project
	}
	return found
}

// IDsOf lists the projects' ids.
func IDsOf(projects []*Project) []int64 { return slices.Collect(maps.Keys(byID(projects))) }
