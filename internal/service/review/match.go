package review

import (
	"context"
	"encoding/binary"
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
	"vaglio/internal/store/db"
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
	m = matcher{snapshot: r, fresh: r.Any(facet.New, facet.Yes), facets: map[facet.Name]*facet.Set{}, others: []*facet.Set{r.Present}}
	if r.Revision == 0 {
		return m, nil
	}
	remembered := func(part, value string, compute func() (*facet.Set, error)) *facet.Set {
		key := selection{r.scanID, part, value}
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
	if filter.Text != "" {
		m.others = append(m.others, remembered("text", filter.Text, func() (*facet.Set, error) { return r.search(ctx, filter.Text, r.queries == s.queries) }))
	}
	if filter.Against != 0 && err == nil {
		var revision int64 // A deletion in the other scan changes the answer.
		if revision, err = r.comparableRevision(ctx, filter.Against); err == nil {
			m.fresh = remembered("against", fmt.Sprint(filter.Against, revision), func() (*facet.Set, error) { return r.absentFrom(ctx, filter.Against) })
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

// comparableRevision returns the collection revision of another published scan of the project.
func (r snapshot) comparableRevision(ctx context.Context, otherID int64) (int64, error) {
	other, err := r.queries.ScanHead(ctx, otherID)
	if errors.Is(err, pgx.ErrNoRows) || err == nil && (other.ProjectID != r.projectID || other.FindingsRevision == 0) {
		return 0, fault.NotFound.New("This project has no published scan %d to compare with.", otherID)
	}
	return other.FindingsRevision, err
}

// absentFrom returns the findings whose fingerprint the other scan does not have.
func (r snapshot) absentFrom(ctx context.Context, otherID int64) (*facet.Set, error) {
	others, err := Fingerprints(ctx, r.queries, otherID)
	if err != nil {
		return nil, err
	}
	absent := roaring.New()
	err = eachFingerprint(ctx, r.queries, r.scanID, func(_ int, fingerprint finding.Fingerprint, id int64) {
		if _, known := others[fingerprint]; !known {
			_, ordinal := finding.Split(id)
			absent.Add(ordinal)
		}
	})
	return absent, err
}

// Fingerprints returns those of a scan's findings.
func Fingerprints(ctx context.Context, queries *db.Queries, scanID int64) (set map[finding.Fingerprint]struct{}, err error) {
	err = eachFingerprint(ctx, queries, scanID, func(total int, fingerprint finding.Fingerprint, _ int64) {
		if set == nil {
			set = make(map[finding.Fingerprint]struct{}, total)
		}
		set[fingerprint] = struct{}{}
	})
	return set, err
}

func eachFingerprint(ctx context.Context, queries *db.Queries, scanID int64, visit func(total int, fingerprint finding.Fingerprint, id int64)) error {
	const fingerprintSize, entrySize = 16, 24
	first, last := finding.IDRange(scanID)
	packed, err := queries.FindingFingerprints(ctx, first, last)
	for entry := range slices.Chunk(packed, entrySize) {
		visit(len(packed)/entrySize, finding.Fingerprint(entry), int64(binary.BigEndian.Uint64(entry[fingerprintSize:])))
	}
	return err
}
