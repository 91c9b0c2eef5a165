package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
)

// Query asks for one page of a scan's findings.
type Query struct {
	Filter Filter
	Sort   apitype.Sort
	Limit  int
	// Cursor comes from an earlier page, and holds only at that page's revision,
	// or at Revision when that is given, or at any when AnyRevision is set.
	Cursor      string
	Revision    int64
	AnyRevision bool
	// From, without a cursor, starts the page at the finding with that id or the next match.
	From int64
	// Counts asks for the number of matches per value of these facets.
	Counts []facet.Name
}

// List returns a page of findings in their published order, unless the query has a sort.
func (s *Service) List(ctx context.Context, actor auth.Actor, scanID int64, query Query) (apitype.Page, error) {
	m, err := s.readMatching(ctx, actor, scanID, query.Filter, query.Counts...)
	if err != nil {
		return apitype.Page{}, err
	}
	limit := cmp.Or(query.Limit, apitype.DefaultLimit)
	if limit < 1 || limit > apitype.MaxLimit {
		return apitype.Page{}, fault.InvalidRequest.New("limit is a number from 1 to %d.", apitype.MaxLimit)
	}
	page := apitype.Page{Revision: m.Revision, Counts: m.counts(query.Counts), Advised: m.advised}
	_, start := finding.Split(max(query.From, 0))
	if query.Cursor != "" {
		var cursorScan, revision int64
		if _, err := fmt.Sscanf(query.Cursor, cursorForm, &cursorScan, &revision, &start); err != nil || cursorScan != scanID {
			return apitype.Page{}, fault.InvalidRequest.New("The cursor did not come from a page of this scan.")
		}
		if page.Changed = cmp.Or(query.Revision, revision) != m.Revision; page.Changed && !query.AnyRevision {
			return apitype.Page{}, fault.FindingsChanged(m.Revision)
		}
	}
	matches, err := m.sorted(ctx, query.Sort)
	if err != nil {
		return apitype.Page{}, err
	}
	page.Total = matches.length()
	if query.Cursor != "" || query.From > 0 {
		page.Offset = matches.offsetOf(start)
	}
	cursorAt := func(offset int, exists bool) *string {
		if !exists {
			return nil
		}
		return new(fmt.Sprintf(cursorForm, scanID, m.Revision, matches.at(max(offset, 0))))
	}
	more := page.Offset+limit < page.Total
	page.NextCursor, page.PreviousCursor = cursorAt(page.Offset+limit, more), cursorAt(page.Offset-limit, page.Offset > 0)
	page.LastCursor = cursorAt(page.Offset+(page.Total-1-page.Offset)/limit*limit, more)

	ordinals := make([]uint32, min(limit, page.Total-page.Offset))
	for i := range ordinals {
		ordinals[i] = matches.at(page.Offset + i)
	}
	if page.Items, err = m.load(ctx, ordinals); err != nil {
		return apitype.Page{}, err
	}
	if len(page.Items) < len(ordinals) {
		// A finding was deleted meanwhile, so the page is read again at the revision that this made.
		if head, err := m.queries.ScanHead(ctx, scanID); err != nil || head.FindingsRevision > m.Revision {
			return s.List(ctx, actor, scanID, query)
		}
	}
	if query.Sort != "" {
		slices.SortFunc(page.Items, func(a, b apitype.Finding) int { return Compare(query.Sort, a, b) })
	}
	return page, nil
}

// A cursor is scan, revision and ordinal. It grants nothing, so it needs no signature.
const cursorForm = "%d.%d.%d"

func (s *Service) readMatching(ctx context.Context, actor auth.Actor, scanID int64, filter Filter, counted ...facet.Name) (matcher, error) {
	r, err := s.read(ctx, actor, scanID, access.ErrNoScan)
	if err == nil && slices.Contains(counted, AdviceFacet) {
		r, err = r.withAdvice(ctx)
	}
	if err == nil && slices.Contains(counted, facet.Exploited) {
		r, err = r.withExploited(ctx)
	}
	if err != nil {
		return matcher{}, err
	}
	return s.match(ctx, r, filter)
}

// counts keeps fixed values in their own order, zeros too, and puts the commonest of the others first.
func (m matcher) counts(names []facet.Name) map[facet.Name][]facet.Count {
	if len(names) == 0 {
		return nil
	}
	all, counts := m.all(), map[facet.Name][]facet.Count{}
	for _, name := range names {
		within := all
		if m.facets[name] != nil {
			within = m.without(name)
		}
		switch values := facetValues[name]; {
		case isMark(name):
			yes := int(within.AndCardinality(m.marked(name)))
			counts[name] = []facet.Count{{Value: values[0], Count: yes}, {Value: values[1], Count: int(within.GetCardinality()) - yes}}
		case values == nil:
			counts[name] = m.Counts(name, within)
		default:
			for _, value := range values {
				counts[name] = append(counts[name], facet.Count{Value: value, Count: int(within.AndCardinality(m.Any(name, value)))})
			}
		}
	}
	return counts
}

// Groupings lists what findings can be grouped by. Each is also the filter's key for one group.
var Groupings = []string{"rule", "file", "package"}

// Group is the matches that share a rule, file or package.
type Group struct {
	Value string `json:"value"`
	Count int    `json:"count"`
	// Example is the group's first, and so its worst, finding.
	Example apitype.Finding `json:"example"`
}

// Groups is a page of groups, the largest first.
type Groups struct {
	Items    []Group `json:"items"`
	Total    int     `json:"total"`
	Revision int64   `json:"findings_revision"`
}

// Groups returns up to limit groups of the findings that match, after skipping offset.
func (s *Service) Groups(ctx context.Context, actor auth.Actor, scanID int64, filter Filter, by string, offset, limit int) (Groups, error) {
	if !slices.Contains(Groupings, by) || offset < 0 || limit < 1 || limit > apitype.MaxLimit {
		return Groups{}, fault.InvalidRequest.New("Group by rule, file or package, from 1 to %d groups at a time.", apitype.MaxLimit)
	}
	m, err := s.readMatching(ctx, actor, scanID, filter)
	if err != nil {
		return Groups{}, err
	}
	matches := m.all()
	var counts []facet.Count
	if by == "file" {
		counts = m.FileCounts(matches)
	} else {
		counts = m.Counts(facet.Name(by), matches)
	}
	groups := Groups{Items: []Group{}, Total: len(counts), Revision: m.Revision}
	counts = counts[min(offset, len(counts)):]
	counts = counts[:min(limit, len(counts))]
	firsts := make([]uint32, len(counts))
	for i, count := range counts {
		firsts[i] = m.First(facet.Name(by), count, matches)
	}
	examples, err := m.load(ctx, firsts)
	for i, count := range counts {
		id := finding.ID(scanID, firsts[i])
		if at, found := slices.BinarySearchFunc(examples, id, func(f apitype.Finding, id int64) int { return cmp.Compare(f.ID, id) }); found {
			groups.Items = append(groups.Items, Group{count.Value, count.Count, examples[at]})
		}
	}
	return groups, err
}
