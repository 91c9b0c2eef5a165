package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/advisory"
	"vaglio/internal/store/evidence"
)

// withExploited returns the snapshot with its exploited facet brought up to today's KEV list.
func (r snapshot) withExploited(ctx context.Context) (snapshot, error) {
	exploited, err := advisory.ExploitedIn(ctx, r.queries, r.Scan)
	return r.withFacet(facet.Exploited, map[string]*facet.Set{facet.Yes: exploited}), err
}

// threats returns, by ordinal, the threat of each finding that has one.
func (r snapshot) threats(ctx context.Context) (map[uint32]apitype.Threat, error) {
	lists, err := advisory.ActiveThreats(ctx, r.queries, advisory.KEV, advisory.EPSS)
	if err != nil {
		return nil, err
	}
	return lists.InScan(ctx, r.queries, r.Scan)
}

func (r snapshot) withEPSSFrom(ctx context.Context, least float64) (*facet.Set, error) {
	threats, err := r.threats(ctx)
	var likely []uint32
	for ordinal, threat := range threats {
		if threat.EPSS >= least {
			likely = append(likely, ordinal)
		}
	}
	return evidence.SetOf(likely), err
}

// addThreats gives a page's findings what threats would, without reading the whole scan.
func (r snapshot) addThreats(ctx context.Context, findings []apitype.Finding) (err error) {
	var lists *advisory.Threats
	for i := range findings {
		f := &findings[i]
		if f.Category == finding.Vulnerability {
			if lists == nil {
				if lists, err = advisory.ActiveThreats(ctx, r.queries, advisory.KEV, advisory.EPSS); err != nil {
					return err
				}
			}
			f.Threat = lists.Of(f.Rule, f.Metadata.Advisories)
		}
		f.Exploited = f.Exploited || f.Metadata.Exploited
	}
	return nil
}

// sequence is the matches in the order of a list: those that its sort moves to the front, and then the rest by ordinal.
type sequence struct {
	ranks map[uint32]int64
	front []uint32
	rest  *facet.Set
}

func (m matcher) sorted(ctx context.Context, by apitype.Sort) (sequence, error) {
	s := sequence{ranks: map[uint32]int64{}, rest: m.all()}
	if by == "" {
		return s, nil
	}
	threats, err := m.threats(ctx)
	for ordinal, threat := range threats {
		if s.ranks[ordinal] = by.Rank(threat); s.ranks[ordinal] != 0 && s.rest.Contains(ordinal) {
			s.front = append(s.front, ordinal)
		}
	}
	s.rest = roaring.AndNot(s.rest, evidence.SetOf(slices.Clone(s.front)))
	slices.SortFunc(s.front, s.compare)
	return s, err
}

func (s sequence) compare(a, b uint32) int {
	return cmp.Or(cmp.Compare(s.ranks[a], s.ranks[b]), cmp.Compare(a, b))
}

func (s sequence) length() int { return len(s.front) + int(s.rest.GetCardinality()) }

// offsetOf returns the number of matches before a finding, which need not match itself.
func (s sequence) offsetOf(ordinal uint32) int {
	offset, _ := slices.BinarySearchFunc(s.front, ordinal, s.compare)
	if s.ranks[ordinal] == 0 && ordinal > 0 {
		offset += int(s.rest.Rank(ordinal - 1))
	}
	return offset
}

// at takes an offset below the length.
func (s sequence) at(offset int) uint32 {
	if offset < len(s.front) {
		return s.front[offset]
	}
	ordinal, _ := s.rest.Select(uint32(offset - len(s.front)))
	return ordinal
}

// Compare orders two findings of one scan as a list with that sort does.
func Compare(by apitype.Sort, a, b apitype.Finding) int {
	return cmp.Or(cmp.Compare(by.Rank(a.Threat), by.Rank(b.Threat)), cmp.Compare(a.ID, b.ID))
}
