package workbench

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/alert"
	"vaglio/views"
)

// InboxPlace is the state of the inbox that its URL holds: filter, sort, grouping, page and open alert.
type InboxPlace struct {
	// Filter always has a status, so that the page shows every filter in force.
	Filter alert.Filter
	Sort   apitype.Sort
	// Group is empty or one of alert.Groupings.
	Group string
	// A page of alerts starts at Cursor, and a page of groups at Offset.
	Cursor string
	Offset int
	// Alert is the one that is open, or 0 for the page's first. Alone shows it without the list.
	Alert int64
	Alone bool
}

// ParseInboxPlace is the inverse of URL. A list of open alerts shows the unresolved ones, unless it names states.
func ParseInboxPlace(query url.Values) (p InboxPlace, err error) {
	p = InboxPlace{Group: query.Get("group"), Cursor: query.Get("cursor"), Alone: query.Has("alone")}
	if p.Sort, err = apitype.ParseSort(query.Get("sort")); err != nil {
		return p, err
	}
	query = maps.Clone(query)
	everyStateAsked := query.Get(alert.ByState) == everyState
	if everyStateAsked {
		query.Del(alert.ByState)
	}
	if p.Filter, err = alert.ParseFilter(query); err != nil {
		return p, err
	}
	if p.Filter[alert.ByStatus] == nil {
		p.Filter[alert.ByStatus] = []string{apitype.AlertOpen}
	}
	if p.Filter[alert.ByState] == nil && !everyStateAsked && p.onlyOpen() {
		p.Filter[alert.ByState] = countedStates
	}
	var offset int64
	for key, number := range map[string]*int64{"alert": &p.Alert, "offset": &offset} {
		if text := query.Get(key); text != "" {
			if *number, err = strconv.ParseInt(text, 10, 64); err != nil || *number < 0 {
				return p, fault.InvalidRequest.New("%s takes a number, not %q.", key, text)
			}
		}
	}
	p.Offset = int(offset)
	return p, nil
}

func (p InboxPlace) onlyOpen() bool {
	return slices.Equal(p.Filter[alert.ByStatus], []string{apitype.AlertOpen})
}

func (p InboxPlace) onlyCounted() bool { return areCounted(p.Filter[alert.ByState]) }

func (p InboxPlace) query() url.Values {
	query := url.Values(maps.Clone(p.Filter))
	if p.onlyOpen() {
		query.Del(alert.ByStatus)
		if p.onlyCounted() {
			query.Del(alert.ByState)
		} else if !query.Has(alert.ByState) {
			query.Set(alert.ByState, everyState)
		}
	}
	addNonZero(query, map[string]any{"sort": string(p.Sort), "group": p.Group, "cursor": p.Cursor, "offset": p.Offset, "alert": p.Alert, "alone": p.Alone})
	return query
}

// URL is the place's address.
func (p InboxPlace) URL() string {
	if p.Alone {
		return views.AlertURL(p.Alert)
	}
	return p.at("")
}

// at returns the URL of a path under the inbox, with the place and any further pairs as its query.
func (p InboxPlace) at(path string, pairs ...string) string {
	return withPairs(views.InboxPath+path, p.query(), pairs)
}

// AfterDecision is the address at which a browser without JavaScript is told of a decision.
func (p InboxPlace) AfterDecision(made apitype.AlertDecision) string {
	return p.at("", "done", fmt.Sprint(made.ID))
}

// Top is the first page, with nothing opened.
func (p InboxPlace) Top() InboxPlace {
	return InboxPlace{Filter: p.Filter, Sort: p.Sort, Group: p.Group}
}

func (p InboxPlace) open(id int64) InboxPlace {
	p.Alert = id
	return p
}

func (p InboxPlace) with(key string, values ...string) InboxPlace {
	if key == alert.ByStatus && len(values) == 0 {
		values = alert.Statuses
	}
	p.Filter = p.Filter.With(key, values...)
	return p.Top()
}

func (p InboxPlace) has(key, value string) bool { return slices.Contains(p.Filter[key], value) }

func (p InboxPlace) toggle(key, value string) InboxPlace {
	return p.with(key, toggled(p.Filter[key], value)...)
}

func (p InboxPlace) grouped(by string) InboxPlace {
	p.Group = by
	return p.Top()
}

func (p InboxPlace) sorted(by apitype.Sort) InboxPlace {
	p.Sort = by
	return p.Top()
}

// Into lists the alerts of one group.
func (p InboxPlace) Into(by, value string) InboxPlace { return p.with(by, value).grouped("") }

var inboxGroupings = append([]string{""}, alert.Groupings...)

// nextGrouping goes back to the groups from inside a rule or a package, and else to the next grouping.
func (p InboxPlace) nextGrouping() InboxPlace {
	for _, by := range []string{alert.ByPackage, alert.ByRule} {
		if p.Group == "" && p.Filter.Get(by) != "" {
			return p.with(by).grouped(by)
		}
	}
	return p.grouped(inboxGroupings[(slices.Index(inboxGroupings, p.Group)+1)%len(inboxGroupings)])
}

func areCounted(states []string) bool {
	return len(states) == len(countedStates) && slices.Contains(states, countedStates[0]) && slices.Contains(states, countedStates[1])
}

// toggled returns the values without that one if they have it, and else with it.
func toggled(values []string, value string) []string {
	if at := slices.Index(values, value); at >= 0 {
		return slices.Delete(slices.Clone(values), at, at+1)
	}
	return append(slices.Clone(values), value)
}

func addNonZero(query url.Values, values map[string]any) {
	for key, value := range values {
		if value != false && value != "" && value != 0 && value != int64(0) {
			query.Set(key, fmt.Sprint(value))
		}
	}
}

func withPairs(path string, query url.Values, pairs []string) string {
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
