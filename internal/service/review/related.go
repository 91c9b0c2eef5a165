package review

import (
	"context"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// maxRelated is how many findings of each kind are listed beside the open one.
const maxRelated = 20

// Related is some other findings of the scan that may deserve the same decision.
type Related struct {
	// Filter chooses them together with the finding itself, and Total counts what it matches.
	Filter Filter            `json:"-"`
	Total  int               `json:"total"`
	Items  []apitype.Finding `json:"items"`
}

// related returns the other findings with the same secret, and those of other scanners on the same lines. Each is nil if there are none.
func (s *Service) related(ctx context.Context, r snapshot, f apitype.Finding) (sameSecret, samePlace *Related, err error) {
	_, ordinal := finding.Split(f.ID)
	if f.Metadata.SecretID != "" {
		if sameSecret, err = s.relatedBy(ctx, r, Filter{}.With(facet.Secret, f.Metadata.SecretID), roaring.BitmapOf(ordinal)); err != nil {
			return nil, nil, err
		}
	}
	// Dependencies of one file share its first lines, which says nothing.
	if len(r.Sets[facet.Scanner]) > 1 && f.Line > 0 && f.Metadata.Package == "" {
		samePlace, err = s.relatedBy(ctx, r, Filter{File: f.Path, Lines: LineRange{f.Line, max(f.Line, f.EndLine)}}, r.Any(facet.Scanner, f.Scanner))
	}
	return sameSecret, samePlace, err
}

func (s *Service) relatedBy(ctx context.Context, r snapshot, filter Filter, unlisted *facet.Set) (*Related, error) {
	m, err := s.match(ctx, r, filter)
	if err != nil {
		return nil, err
	}
	others := roaring.AndNot(m.all(), unlisted)
	if others.IsEmpty() {
		return nil, nil
	}
	first := make([]uint32, maxRelated)
	items, err := r.load(ctx, first[:others.ManyIterator().NextMany(first)])
	return &Related{Filter: filter, Total: int(m.all().GetCardinality()), Items: items}, err
}

// onLines returns the file's findings that touch those lines.
func (r snapshot) onLines(ctx context.Context, file string, lines LineRange) (*facet.Set, error) {
	ordinals := map[int64]uint32{}
	for ordinal := range roaring.Values(r.Paths(func(path string) bool { return path == file })) {
		ordinals[r.Layout.Row(ordinal)] = ordinal
	}
	rows, err := r.queries.FindingsOnLines(ctx, slices.Collect(maps.Keys(ordinals)), lines.Last, lines.First)
	found := roaring.New()
	for _, row := range rows {
		found.Add(ordinals[row])
	}
	return found, err
}
