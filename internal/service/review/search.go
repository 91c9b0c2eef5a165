package review

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/facet"
	"vaglio/internal/store/evidence"
)

// A search reads every row, so a large one is shared among a few connections.
const searchShare, maxSearchers = 20_000, 4

var cweName = regexp.MustCompile(`^(?i:cwe)-(\d+)$`)

// search returns the findings whose evidence shows the text, in either case.
func (r snapshot) search(ctx context.Context, text string, pooled bool) (*facet.Set, error) {
	found, err := r.searchRows(ctx, text, pooled)
	if err != nil {
		return nil, err
	}
	titles, err := r.queries.RuleTitles(ctx, r.ID)
	if err != nil {
		return nil, err
	}
	rulesByScanner := map[string][]string{}
	for _, rule := range titles {
		if containsFolded(rule.Title, text) {
			rulesByScanner[rule.Scanner] = append(rulesByScanner[rule.Scanner], rule.Rule)
		}
	}
	for scanner, rules := range rulesByScanner {
		found.Or(roaring.And(r.Any(facet.Scanner, scanner), r.Any(facet.Rule, rules...)))
	}
	name := cweName.FindStringSubmatch(text)
	if name == nil {
		return found, nil
	}
	view, err := r.WithCWEs(ctx, r.queries)
	if err != nil {
		return nil, err
	}
	return roaring.Or(found, view.Any(facet.CWE, name[1])), nil
}

// orInReasons adds to a copy of found the findings whose decision in force has the text in its reason.
func (r snapshot) orInReasons(ctx context.Context, found *facet.Set, text string) (*facet.Set, error) {
	if r.Decided.IsEmpty() {
		return found, nil
	}
	rows, err := r.queries.DecisionReasons(ctx, r.ID, r.Revision)
	if err != nil {
		return nil, err
	}
	originalIDs, copies := make([]int64, len(r.Copies)), map[int64][]evidence.Copy{}
	for i, carried := range r.Copies {
		originalIDs[i], copies[carried.DecisionID] = carried.OriginalID, append(copies[carried.DecisionID], carried)
	}
	originals, err := loadOriginals(ctx, r.queries, originalIDs)
	if err != nil {
		return nil, err
	}
	inReasons := roaring.New()
	for _, row := range rows {
		ordinals := roaring.New()
		if err := ordinals.UnmarshalBinary(row.Ordinals); err != nil {
			return nil, err
		}
		if inReasons.AndNot(ordinals); containsFolded(row.Reason, text) {
			inReasons.Or(ordinals)
		}
		for _, carried := range copies[row.ID] {
			if containsFolded(originals[carried.OriginalID].Reason, text) {
				inReasons.Or(carried.Ordinals)
			}
		}
	}
	return roaring.Or(found, inReasons), nil
}

func containsFolded(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// searchRows looks in the findings' own rows. A transaction has only one connection, and is not pooled.
func (r snapshot) searchRows(ctx context.Context, text string, pooled bool) (*facet.Set, error) {
	query, pattern := r.queries.FindingsContaining, strings.ToLower(text)
	if strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII }) {
		query, pattern = r.queries.FindingsMatching, inEitherCase(text)
	}
	searchers := uint32(1)
	if pooled {
		searchers = min(r.Size/searchShare+1, maxSearchers)
	}
	found := make([][]int64, searchers)
	var group errgroup.Group
	for i := range searchers {
		group.Go(func() (err error) {
			firsts, lasts := r.Layout.RowRanges(r.Size*i/searchers, r.Size*(i+1)/searchers)
			found[i], err = query(ctx, firsts, lasts, pattern)
			return err
		})
	}
	err := group.Wait()
	return r.Layout.Ordinals(slices.Concat(found...)), err
}

// inEitherCase spells both cases out, which gives the same answer under any locale of the database.
func inEitherCase(text string) string {
	var pattern strings.Builder
	for _, c := range text {
		if lower, upper := unicode.ToLower(c), unicode.ToUpper(c); lower != upper {
			fmt.Fprintf(&pattern, "[%c%c%c]", c, lower, upper)
		} else {
			pattern.WriteString(regexp.QuoteMeta(string(c)))
		}
	}
	return pattern.String()
}
