package evidence

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/store/db"
)

// Blocked returns the findings that the list names, whatever their state. A doubtful secret is never among them.
func (s *Scan) Blocked(ctx context.Context, queries *db.Queries, list gate.Blocklist) (*facet.Set, error) {
	blocked := roaring.New()
	if len(list.Rules) > 0 {
		blocked.Or(s.Any(facet.Rule, list.Rules...))
	}
	for _, category := range list.Categories {
		blocked.Or(s.Any(facet.Category, string(category)))
	}
	if len(list.CWEs) > 0 || list.Injection {
		view, err := s.WithCWEs(ctx, queries)
		if err != nil {
			return nil, err
		}
		if len(list.CWEs) > 0 {
			blocked.Or(view.Any(facet.CWE, facet.CWEValues(list.CWEs)...))
		}
		if list.Injection {
			serious := s.Any(facet.Severity, string(finding.Critical), string(finding.High), string(finding.Medium))
			blocked.Or(roaring.FastAnd(view.Any(facet.CWE, facet.CWEValues(gate.InjectionCWEs)...), s.Any(facet.Category, string(finding.Code)), serious))
		}
	}
	blocked.AndNot(s.Any(facet.Doubtful, facet.Yes))
	return blocked, nil
}

// WithCWEs returns the view with the CWE facet. It reads that from the rows, once, for a scan that was published before there was one.
func (s *Scan) WithCWEs(ctx context.Context, queries *db.Queries) (*facet.View, error) {
	if s.Size == 0 || s.Sets[facet.CWE] != nil {
		return s.View, nil
	}
	if known := s.oldCWEs.Load(); known != nil {
		return s.With(facet.CWE, *known), nil
	}
	sets := map[string]*facet.Set{}
	err := s.Each(ctx, queries, s.Present.ToArray(), func(ordinal uint32, f *finding.Finding) {
		for _, value := range facet.CWEValues(f.Metadata.CWE) {
			if sets[value] == nil {
				sets[value] = roaring.New()
			}
			sets[value].Add(ordinal)
		}
	})
	if err == nil {
		s.oldCWEs.Store(&sets)
	}
	return s.With(facet.CWE, sets), err
}
