package review

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/facet"
)

// A search reads every row, so a large one is shared among a few connections.
const searchShare, maxSearchers = 20_000, 4

// search returns the findings that contain the text, in either case. A transaction has only one connection, and is not pooled.
func (r snapshot) search(ctx context.Context, text string, pooled bool) (*facet.Set, error) {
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
