package review

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
)

const streamBatch = 1000

// Stream is all the findings that match, at one collection revision however long the reading takes.
type Stream struct {
	Revision int64
	Total    int
	matcher  matcher
}

// Stream checks the request and reads no finding yet, so that a refusal can still be answered as one.
func (s *Service) Stream(ctx context.Context, actor auth.Actor, scanID int64, filter Filter) (Stream, error) {
	m, err := s.readMatching(ctx, actor, scanID, filter)
	if err != nil {
		return Stream{}, err
	}
	return Stream{m.Revision, int(m.all().GetCardinality()), m}, nil
}

// Rules returns the scan's rules, by scanner and id.
func (s Stream) Rules(ctx context.Context) ([]finding.Rule, error) {
	rows, err := s.matcher.queries.Rules(ctx, s.matcher.ID)
	rules := make([]finding.Rule, len(rows))
	for i, row := range rows {
		rules[i] = finding.Rule{Scanner: row.Scanner, ID: row.Rule, Title: row.Title, Help: row.Help}
	}
	return rules, err
}

// Each hands over the findings in order, a batch at a time, while it reads the next.
// It fails if some were deleted meanwhile, since a short export must not pass for a whole one.
func (s Stream) Each(ctx context.Context, use func([]apitype.Finding) error) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan []apitype.Finding, 1)
	group.Go(func() error {
		defer close(batches)
		iterator, ordinals := s.matcher.all().ManyIterator(), make([]uint32, streamBatch)
		for n := iterator.NextMany(ordinals); n > 0; n = iterator.NextMany(ordinals) {
			batch, err := s.matcher.load(ctx, ordinals[:n])
			if err != nil {
				return err
			}
			if len(batch) < n {
				return fault.FindingsChanged(s.Revision + 1)
			}
			select {
			case batches <- batch:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	group.Go(func() error {
		for batch := range batches {
			if err := use(batch); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// Unfiltered returns all the scan's findings, at the same revision.
func (s Stream) Unfiltered() Stream {
	s.matcher.facets, s.matcher.others = nil, []*facet.Set{s.matcher.Present}
	s.Total = int(s.matcher.Present.GetCardinality())
	return s
}

// Counts returns the values of a facet that occur in the stream.
func (s Stream) Counts(name facet.Name) []facet.Count { return s.matcher.Counts(name, s.matcher.all()) }

// Only returns the part of the stream with that value of a facet, at the same revision.
func (s Stream) Only(name facet.Name, value string) Stream {
	s.matcher.others = append(slices.Clip(s.matcher.others), s.matcher.Any(name, value))
	s.Total = int(s.matcher.all().GetCardinality())
	return s
}
