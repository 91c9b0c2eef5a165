package review

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
)

// Filter chooses findings. Its parts must all hold; of one facet's values, any may.
type Filter struct {
	Facets map[facet.Name][]string
	// Path is a prefix, File a whole path and Text anything that is shown of a finding, in either case.
	Path, File, Text string
	// NoFile keeps only the findings without a path.
	NoFile bool
	// OfPackages keeps only the findings about a package. It follows from grouping by package, so no query holds it.
	OfPackages bool
	// Lines, with File, are those that a finding must touch.
	Lines LineRange
	// Against, when not 0, is the scan that the "new" facet is judged against instead of the baseline.
	Against int64
	// MinEPSS keeps the vulnerabilities with at least that probability of exploitation.
	MinEPSS float64
}

// LineRange is a first and a last line. The zero value does not filter.
type LineRange struct{ First, Last int32 }

func (l LineRange) String() string { return fmt.Sprintf(lineRangeForm, l.First, l.Last) }

const lineRangeForm = "%d-%d"

// BlockedFacet marks the findings that the project's policy always blocks.
const BlockedFacet facet.Name = "always_blocked"

var yesOrNo = []string{facet.Yes, "false"}

// facetValues lists the facets that can be filtered by, with their values where those are fixed.
var facetValues = map[facet.Name][]string{
	facet.State: texts(finding.States), facet.Severity: texts(finding.Severities), facet.Category: texts(finding.Categories),
	facet.New: yesOrNo, facet.Regression: yesOrNo, facet.SuppressedInSource: yesOrNo, facet.Doubtful: yesOrNo, facet.Exploited: yesOrNo,
	facet.Scanner: nil, facet.Rule: nil, facet.Package: nil, facet.Secret: nil, BlockedFacet: yesOrNo, AdviceFacet: Assessments,
}

func texts[T ~string](values []T) []string {
	converted := make([]string, len(values))
	for i, value := range values {
		converted[i] = string(value)
	}
	return converted
}

// ParseFilter reads a filter from a query string and ignores its other keys. A facet's key may
// be repeated, and fixed values may also be joined by commas.
func ParseFilter(query url.Values) (Filter, error) {
	filter := Filter{Facets: map[facet.Name][]string{}, Path: query.Get("path"), File: query.Get("file"), Text: strings.TrimSpace(query.Get("q"))}
	if safetext.Fit(filter.Text, finding.MaxName) != filter.Text {
		return Filter{}, fault.InvalidRequest.New("A search is text of at most %d bytes.", finding.MaxName)
	}
	for name, allowed := range facetValues {
		values := query[string(name)]
		if allowed != nil {
			values = strings.Split(strings.Join(values, ","), ",")
		}
		for _, value := range values {
			if value == "" || slices.Contains(filter.Facets[name], value) {
				continue
			}
			if allowed != nil && !slices.Contains(allowed, value) {
				return Filter{}, fault.InvalidRequest.New("%q is not a value of %s; use %s.", value, name, strings.Join(allowed, ", "))
			}
			filter.Facets[name] = append(filter.Facets[name], value)
		}
	}
	filter.NoFile = query.Get("no_file") == facet.Yes
	if lines := query.Get("lines"); lines != "" {
		if _, err := fmt.Sscanf(lines, lineRangeForm, &filter.Lines.First, &filter.Lines.Last); err != nil || filter.Lines.First < 1 || filter.File == "" {
			return Filter{}, fault.InvalidRequest.New("lines takes a range such as 10-14, together with file.")
		}
	}
	if least := query.Get("min_epss"); least != "" {
		var valid bool
		if filter.MinEPSS, valid = apitype.ParseEPSS(least); !valid {
			return Filter{}, fault.InvalidRequest.New("min_epss takes a number from 0 to 1, not %.40q.", least)
		}
	}
	if against := query.Get("against"); against != "" {
		var err error
		if filter.Against, err = strconv.ParseInt(against, 10, 64); err != nil {
			return Filter{}, fault.InvalidRequest.New("against takes a scan's id, not %q.", against)
		}
	}
	return filter, nil
}

// Query is the inverse of ParseFilter.
func (f Filter) Query() url.Values {
	query := url.Values{}
	for name, values := range f.Facets {
		if len(values) > 0 {
			query[string(name)] = slices.Clone(values)
		}
	}
	for key, value := range map[string]string{"path": f.Path, "file": f.File, "q": f.Text} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if f.Lines.First != 0 && f.File != "" {
		query.Set("lines", f.Lines.String())
	}
	if f.MinEPSS > 0 {
		query.Set("min_epss", strconv.FormatFloat(f.MinEPSS, 'f', -1, 64))
	}
	if f.NoFile {
		query.Set("no_file", facet.Yes)
	}
	if f.Against != 0 {
		query.Set("against", strconv.FormatInt(f.Against, 10))
	}
	return query
}

// With returns the filter with those values, or none, for one facet.
func (f Filter) With(name facet.Name, values ...string) Filter {
	facets := map[facet.Name][]string{}
	maps.Copy(facets, f.Facets)
	if facets[name] = values; len(values) == 0 {
		delete(facets, name)
	}
	f.Facets = facets
	return f
}

func (f Filter) allows(state finding.State) bool {
	return len(f.Facets[facet.State]) == 0 || slices.Contains(f.Facets[facet.State], string(state))
}
