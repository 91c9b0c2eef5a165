package alert

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/alertindex"
)

// Query asks for a page of alerts.
type Query struct {
	Filter Filter
	Sort   apitype.Sort
	// Cursor is where the page starts. It stays valid while alerts change.
	Cursor string
	Limit  int
	// WithDecisions also reads the decision behind each alert's state.
	WithDecisions bool
}

// Page is some alerts with their place in the whole list.
type Page struct {
	apitype.AlertPage
	Offset int
	// PreviousCursor is nil on the first page.
	PreviousCursor *string
	Extent
}

// Extent describes all that match, for a decision on them.
type Extent struct {
	// Decidable is the number of open alerts among them that the actor may decide.
	Decidable int
	Seen      Seen
}

// position is an alert's place in the list: by the rank that a sort gives its threat, then the worst first, then the earliest due.
type position struct{ threat, rank, due, id int64 }

func positionOf(kind *alertindex.Kind, set *alertindex.Set, i int) position {
	return position{0, int64(kind.Severity), set.Due, set.ID(i)}
}

func (p position) compare(other position) int {
	switch {
	case p.threat != other.threat:
		return cmp.Compare(p.threat, other.threat)
	case p.rank != other.rank:
		return cmp.Compare(p.rank, other.rank)
	case p.due != other.due:
		return cmp.Compare(p.due, other.due)
	}
	return cmp.Compare(p.id, other.id)
}

const cursorForm = "%d.%d.%d.%d"

func (p position) cursor() *string {
	return new(fmt.Sprintf(cursorForm, p.threat, p.rank, p.due, p.id))
}

// Compare orders two alerts as a list with that sort does.
func Compare(by apitype.Sort, a, b apitype.Alert) int {
	return placeInList(by, a).compare(placeInList(by, b))
}

func placeInList(by apitype.Sort, alert apitype.Alert) position {
	p := position{by.Rank(alert.Threat), int64(alert.Severity.Rank()), alertindex.Never, alert.ID}
	if alert.DueAt != nil {
		p.due = alert.DueAt.UnixMicro()
	}
	return p
}

func idsAt(positions []position) []int64 {
	ids := make([]int64, len(positions))
	for i, p := range positions {
		ids[i] = p.id
	}
	return ids
}

// nearest keeps those of the positions offered to it that come first, or with direction -1 last.
type nearest struct {
	most, direction int
	kept            []position
}

// offer reports whether the position was kept.
func (n *nearest) offer(p position) bool {
	if len(n.kept) == n.most {
		if n.direction*p.compare(n.kept[n.most-1]) > 0 {
			return false
		}
		n.kept = n.kept[:n.most-1]
	}
	at, _ := slices.BinarySearchFunc(n.kept, p, func(a, b position) int { return n.direction * a.compare(b) })
	n.kept = slices.Insert(n.kept, at, p)
	return true
}

// pager finds the alerts on both sides of a cursor without sorting the rest.
type pager struct {
	start         position
	before, after nearest
	offset        int
	// threats has the ranks of the alerts that the sort moves to the front.
	threats map[int64]int64
}

// addEach is add for sets whose alerts are not in the list's order.
func (p *pager) addEach(kind *alertindex.Kind, sets []alertindex.Set) {
	for s := range sets {
		for i := range sets[s].Ordinals {
			at := positionOf(kind, &sets[s], i)
			if at.threat = p.threats[at.id]; at.compare(p.start) >= 0 {
				p.after.offer(at)
			} else {
				p.before.offer(at)
				p.offset++
			}
		}
	}
}

func (p *pager) add(kind *alertindex.Kind, sets []alertindex.Set) {
	if len(p.threats) > 0 && kind.Category == string(finding.Vulnerability) {
		p.addEach(kind, sets)
		return
	}
	for s := range sets {
		set, split := &sets[s], 0
		if positionOf(kind, set, 0).compare(p.start) < 0 {
			split = sort.Search(len(set.Ordinals), func(i int) bool { return positionOf(kind, set, i).compare(p.start) >= 0 })
		} else if last := p.after.most - 1; len(p.after.kept) > last && (position{rank: int64(kind.Severity), due: set.Due}).compare(p.after.kept[last]) > 0 {
			return // The further sets are due later still.
		}
		p.offset += split
		for i := split - 1; i >= 0 && p.before.offer(positionOf(kind, set, i)); {
			i--
		}
		for i := split; i < len(set.Ordinals) && p.after.offer(positionOf(kind, set, i)); {
			i++
		}
	}
}

func (e *Extent) add(actor auth.Actor, project *alertindex.Project, kind *alertindex.Kind, count int) {
	if kind.Status == apitype.AlertOpen && actor.Can(project.ID, auth.Reviewer) {
		e.Decidable += count
		if last := len(e.Seen) - 1; last < 0 || e.Seen[last].projectID != project.ID {
			e.Seen = append(e.Seen, seenProject{project.ID, project.Revision})
		}
	}
}

// List returns a page of the alerts in the projects that the actor may see.
func (s *Service) List(ctx context.Context, actor auth.Actor, query Query) (page Page, err error) {
	limit := int(apitype.PageSize(query.Limit))
	around := pager{start: position{threat: math.MinInt64}, before: nearest{most: limit, direction: -1}, after: nearest{most: limit + 1, direction: 1}}
	if _, err := fmt.Sscanf(query.Cursor, cursorForm, &around.start.threat, &around.start.rank, &around.start.due, &around.start.id); err != nil && query.Cursor != "" {
		return page, fault.InvalidRequest.New("The cursor did not come from a page of alerts.")
	}
	m, err := s.match(ctx, actor, query.Filter)
	if err != nil {
		return page, err
	}
	if around.threats, err = s.threatRanks(ctx, m.projects, query.Sort); err != nil {
		return page, err
	}
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, count int) {
		page.Total += count
		page.add(actor, project, kind, count)
		around.add(kind, sets)
	})
	page.Offset = around.offset
	if before := around.before.kept; len(before) > 0 {
		page.PreviousCursor = before[len(before)-1].cursor()
	}
	shown := around.after.kept
	if len(shown) > limit {
		shown, page.NextCursor = shown[:limit], shown[limit].cursor()
	}
	if query.WithDecisions {
		page.Items, err = s.loadWithDecisions(ctx, actor, idsAt(shown))
	} else {
		page.Items, err = s.load(ctx, idsAt(shown))
	}
	page.Items = m.withoutDeparted(page.Items)
	return page, err
}

// Count returns how many alerts match, and how many of those the actor may decide.
func (s *Service) Count(ctx context.Context, actor auth.Actor, filter Filter) (total, decidable int, err error) {
	m, err := s.match(ctx, actor, filter)
	if err != nil {
		return 0, 0, err
	}
	var extent Extent
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, _ []alertindex.Set, count int) {
		total += count
		extent.add(actor, project, kind, count)
	})
	return total, extent.Decidable, nil
}

// Revision returns a number that grows whenever an alert changes in a project that the actor may see.
func (s *Service) Revision(ctx context.Context, actor auth.Actor) (int64, error) {
	every, ids := actor.Visible()
	return s.queries.ProjectAlertRevisionsSum(ctx, every, ids)
}
