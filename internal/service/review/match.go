package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/identity"
	"vaglio/internal/store/evidence"
)

// selection is the key of a part of a filter that is worth remembering.
type selection struct {
	scanID      int64
	part, value string
}

// matcher is a filter turned into sets, one for each part.
type matcher struct {
	snapshot
	fresh  *facet.Set
	facets map[facet.Name]*facet.Set
	others []*facet.Set
}

func (s *Service) match(ctx context.Context, r snapshot, filter Filter) (m matcher, err error) {
	if filter.ByAdvice() {
		if r, err = r.withAdvice(ctx); err != nil {
			return m, err
		}
	}
	if len(filter.Facets[BlockedFacet]) > 0 {
		if r, err = r.withBlocked(ctx); err != nil {
			return m, err
		}
	}
	if len(filter.Facets[facet.Exploited]) > 0 {
		if r, err = r.withExploited(ctx); err != nil {
			return m, err
		}
	}
	m = matcher{snapshot: r, fresh: r.Any(facet.New, facet.Yes), facets: map[facet.Name]*facet.Set{}, others: []*facet.Set{r.Present}}
	if r.Revision == 0 {
		return m, nil
	}
	remembered := func(part, value string, compute func() (*facet.Set, error)) *facet.Set {
		key := selection{r.ID, part, value}
		set, known := s.selections.Get(key)
		if !known && err == nil {
			if set, err = compute(); err == nil {
				s.selections.Add(key, set)
			}
		}
		return set
	}
	paths := func(part, value string, matches func(path, value string) bool) {
		if value != "" {
			m.others = append(m.others, remembered(part, value, func() (*facet.Set, error) {
				return r.Paths(func(path string) bool { return matches(path, value) }), nil
			}))
		}
	}
	paths("path", filter.Path, strings.HasPrefix)
	paths("file", filter.File, func(path, file string) bool { return path == file })
	if filter.Lines.First != 0 && filter.File != "" {
		m.others = append(m.others, remembered("lines", filter.Lines.String()+filter.File, func() (*facet.Set, error) { return r.onLines(ctx, filter.File, filter.Lines) }))
	}
	if filter.NoFile {
		paths("no file", facet.Yes, func(path, _ string) bool { return path == "" })
	}
	if filter.OfPackages {
		m.others = append(m.others, remembered("packages", facet.Yes, func() (*facet.Set, error) { return r.ofPackages(), nil }))
	}
	if filter.Text != "" {
		found := remembered("text", filter.Text, func() (*facet.Set, error) { return r.search(ctx, filter.Text, r.queries == s.queries) })
		if err == nil {
			found, err = r.orInReasons(ctx, found, filter.Text)
		}
		m.others = append(m.others, found)
	}
	if filter.MinEPSS > 0 && err == nil {
		var likely *facet.Set
		likely, err = r.withEPSSFrom(ctx, filter.MinEPSS)
		m.others = append(m.others, likely)
	}
	if filter.Against != 0 && err == nil {
		if err = s.checkComparable(ctx, r, filter.Against); err == nil {
			m.fresh = remembered("against", fmt.Sprint(filter.Against), func() (*facet.Set, error) { return r.absentFrom(ctx, filter.Against) })
		}
	}
	if err != nil {
		return m, err
	}
	for name, values := range filter.Facets {
		switch {
		case len(values) == 0:
		case !isMark(name):
			m.facets[name] = r.Any(name, values...)
		case len(values) > 1:
		case values[0] == facet.Yes:
			m.facets[name] = m.marked(name)
		default:
			m.facets[name] = roaring.AndNot(r.Present, m.marked(name))
		}
	}
	return m, nil
}

func (r snapshot) ofPackages() *facet.Set {
	var packages []string
	for _, count := range r.Counts(facet.Package, r.Present) {
		packages = append(packages, count.Value)
	}
	return r.Any(facet.Package, packages...)
}

func isMark(name facet.Name) bool { return slices.Equal(facetValues[name], yesOrNo) }

func (m matcher) marked(name facet.Name) *facet.Set {
	if name == facet.New {
		return m.fresh
	}
	return m.Any(name, facet.Yes)
}

// all returns the findings that match.
func (m matcher) all() *facet.Set { return m.without("") }

// without returns the findings that would match if the filter did not name that facet.
func (m matcher) without(name facet.Name) *facet.Set {
	sets := slices.Clone(m.others)
	for other, set := range m.facets {
		if other != name {
			sets = append(sets, set)
		}
	}
	if len(sets) == 1 {
		return sets[0]
	}
	return roaring.FastAnd(sets...)
}

// load marks as new what is new to the scan that the filter compares with.
func (m matcher) load(ctx context.Context, ordinals []uint32) ([]apitype.Finding, error) {
	findings, err := m.snapshot.load(ctx, ordinals)
	for i := range findings {
		_, ordinal := finding.Split(findings[i].ID)
		findings[i].New = m.fresh.Contains(ordinal)
	}
	return findings, err
}

// checkComparable refuses anything but another published scan of the project.
func (s *Service) checkComparable(ctx context.Context, r snapshot, otherID int64) error {
	other, err := r.queries.ScanHead(ctx, otherID)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && (other.ProjectID != r.projectID || other.FindingsRevision == 0) {
		return fault.NotFound.New("This project has no published scan %d to compare with.", otherID)
	}
	// An edit has completed the project's history already, and holds the lock that this would wait for.
	if err == nil && r.queries == s.queries {
		_, err = s.History(ctx, r.projectID)
	}
	return err
}

// absentFrom returns the findings that the other scan never had. One that was deleted there is not among them.
func (r snapshot) absentFrom(ctx context.Context, otherID int64) (*facet.Set, error) {
	others, err := evidence.Entries(ctx, r.queries, otherID)
	if err != nil {
		return nil, err
	}
	known := make(map[identity.ID]bool, len(others))
	for _, entry := range others {
		known[entry.Identity] = true
	}
	entries, err := evidence.Entries(ctx, r.queries, r.ID)
	var absent []uint32
	for _, entry := range entries {
		if !known[entry.Identity] || entry.Masked {
			absent = append(absent, entry.Ordinal)
		}
	}
	return evidence.SetOf(absent), err
}
