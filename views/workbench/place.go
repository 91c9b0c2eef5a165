// Package workbench draws a scan's pages, where its findings are reviewed.
package workbench

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/review"
)

// PageSize is the number of rows in the list.
const PageSize = 50

// everyState in a URL lifts the default filter, which is the states that count for the gate.
const everyState = "all"

var countedStates = finding.CountedStates()

// Place is the state of the workbench that its URL holds: scan, filter, sort, grouping, page and open finding.
type Place struct {
	ScanID int64
	Filter review.Filter
	Sort   apitype.Sort
	// Gone lists the findings of Filter.Against that this scan no longer has.
	Gone bool
	// Group is empty or one of review.Groupings.
	Group string
	// A page of findings starts at Cursor or else at From, and a page of groups at Offset.
	Cursor string
	From   int64
	Offset int
	// Finding is the one that is open, or 0 for the page's first.
	Finding int64
}

// Start is the scan's first page under the default filter.
func Start(scanID int64) Place {
	return Place{ScanID: scanID, Filter: review.Filter{}.With(facet.State, countedStates...)}
}

// ParsePlace is the inverse of URL.
func ParsePlace(scanID int64, query url.Values) (p Place, err error) {
	p = Place{ScanID: scanID, Group: query.Get("group"), Cursor: query.Get("cursor"), Gone: query.Get("gone") == facet.Yes}
	switch query.Get("state") {
	case "":
		query["state"] = countedStates
	case everyState:
		query.Del("state")
	}
	if p.Filter, err = review.ParseFilter(query); err != nil {
		return p, err
	}
	if p.Sort, err = apitype.ParseSort(query.Get("sort")); err != nil {
		return p, err
	}
	var offset int64
	for key, number := range map[string]*int64{"from": &p.From, "finding": &p.Finding, "offset": &offset} {
		if text := query.Get(key); text != "" {
			if *number, err = strconv.ParseInt(text, 10, 64); err != nil || *number < 0 {
				return p, fault.InvalidRequest.New("%s takes a number, not %q.", key, text)
			}
		}
	}
	if p.Offset = int(offset); p.Gone && p.Filter.Against == 0 {
		return p, fault.InvalidRequest.New("gone needs the scan to compare with, as against.")
	}
	return p, nil
}

func (p Place) query() url.Values {
	query := p.Filter.Query()
	switch states := query["state"]; {
	case len(states) == 0:
		query.Set("state", everyState)
	case p.onlyCounted():
		query.Del("state")
	default:
		query.Set("state", strings.Join(states, ","))
	}
	addNonZero(query, map[string]any{
		"gone": p.Gone, "sort": string(p.Sort), "group": p.Group, "cursor": p.Cursor, "from": p.From, "offset": p.Offset, "finding": p.Finding,
	})
	return query
}

func (p Place) onlyCounted() bool {
	return areCounted(p.Filter.Facets[facet.State])
}

// URL is the place's address.
func (p Place) URL() string { return p.at("") }

// at returns the URL of a path under the scan, with the place and any further pairs as its query.
func (p Place) at(path string, pairs ...string) string {
	return withPairs(scanPath(p.ScanID, path), p.query(), pairs)
}

func scanPath(id int64, rest string) string { return fmt.Sprint("/scans/", id, rest) }

func findingPath(id int64, rest string) string { return fmt.Sprint("/findings/", id, rest) }

// Opening is the place where that finding is open and in the list.
func Opening(f apitype.Finding) Place {
	p := Start(f.ScanID)
	if !f.State.Counts() {
		p = p.with(facet.State)
	}
	if _, ordinal := finding.Split(f.ID); ordinal >= PageSize {
		p.From = f.ID
	}
	return p.open(f.ID)
}

// Top is the first page, with nothing opened.
func (p Place) Top() Place {
	p.Cursor, p.From, p.Offset, p.Finding = "", 0, 0, 0
	return p
}

func (p Place) open(id int64) Place {
	p.Finding = id
	return p
}

func (p Place) with(name facet.Name, values ...string) Place {
	p.Filter = p.Filter.With(name, values...)
	return p.Top()
}

func (p Place) has(name facet.Name, value string) bool {
	return slices.Contains(p.Filter.Facets[name], value)
}

func (p Place) toggle(name facet.Name, value string) Place {
	return p.with(name, toggled(p.Filter.Facets[name], value)...)
}

func (p Place) grouped(by string) Place {
	p.Group = by
	return p.Top()
}

func (p Place) sorted(by apitype.Sort) Place {
	p.Sort = by
	return p.Top()
}

// compared shows what is new ("true"), still there ("false") or gone against a scan, which is 0 for the baseline.
func (p Place) compared(against int64, which string) Place {
	p.Filter.Against, p.Gone = against, which == "gone"
	// What is gone was often decided first, so the default filter would hide it.
	if p.Gone && p.onlyCounted() {
		p = p.with(facet.State)
	}
	if which == "gone" || which == "" {
		return p.with(facet.New)
	}
	return p.with(facet.New, which)
}

// Source returns the scan and filter to list. To show findings that are gone, it lists those of the other scan that
// this one lacks, but only from scanners that covered everything this time.
func (p Place) Source(coverage []finding.Coverage) (int64, review.Filter) {
	if p.Filter = p.listed(); !p.Gone {
		return p.ScanID, p.Filter
	}
	// An empty list would mean "all scanners", so start with a name that matches none: stored text never has a NUL.
	scanners := []string{"\x00"}
	for _, c := range coverage {
		if c.Outcome.Whole() && (len(p.Filter.Facets[facet.Scanner]) == 0 || p.has(facet.Scanner, c.Scanner)) {
			scanners = append(scanners, c.Scanner)
		}
	}
	filter := p.Filter.With(facet.New, facet.Yes).With(facet.Scanner, scanners...)
	filter.Against = p.ScanID
	return p.Filter.Against, filter
}

// listed is the filter for what the list shows. A finding without a package is in no group of packages.
func (p Place) listed() review.Filter {
	p.Filter.OfPackages = p.Group == "package"
	return p.Filter
}

// Scopes returns the filter for all that match, and for those of them that share f's rule, file or package, if it has one.
func (p Place) Scopes(f review.Detail) map[string]review.Filter {
	if p.Filter.ByAdvice() { // A model may not choose what a decision reaches.
		return nil
	}
	scopes := map[string]review.Filter{ScopeAll: p.listed()}
	for _, by := range review.Groupings {
		if value := GroupOf(by, f.Finding); value != "" {
			scopes[by] = p.into(by, value).Filter
		}
	}
	// These reach beyond the list's filters, but never to a finding that is already settled.
	for scope, related := range map[string]*review.Related{ScopeSecret: f.SameSecret, ScopePlace: f.SamePlace} {
		if related != nil {
			scopes[scope] = related.Filter.With(facet.State, countedStates...)
		}
	}
	return scopes
}

// into lists the findings of one group.
func (p Place) into(by, value string) Place {
	if by != "file" {
		return p.with(facet.Name(by), value).grouped("")
	}
	p.Filter.File, p.Filter.NoFile = value, value == ""
	return p.grouped("")
}

// GroupOf is the finding's rule, file or package.
func GroupOf(by string, f apitype.Finding) string {
	switch {
	case by == "rule":
		return f.Rule
	case by == "file":
		return f.Path
	case by == "package" && f.Metadata.Package != "":
		return facet.PackageKey(f.Metadata.Package, f.Metadata.Version)
	}
	return ""
}
