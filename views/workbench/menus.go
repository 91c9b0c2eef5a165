package workbench

import (
	"fmt"
	"maps"
	"slices"

	"vaglio/internal/model/facet"
	"vaglio/internal/service/review"
	"vaglio/views"
	"vaglio/views/advice"
	"vaglio/views/rich"
)

// menuLength is the most values in a menu. Grouping lists them all.
const menuLength = 25

// uncounted is the count of a choice that shows none.
const uncounted = -1

// choice is one line of a filter's menu.
type choice struct {
	label  string
	to     interface{ URL() string }
	chosen bool
	count  int
}

// markFacets are the yes-or-no filters in the "More" menu, with their labels. One added here and to
// the counted facets gets its line, its count and its chip.
var markFacets = []struct {
	name  facet.Name
	label string
}{{facet.Regression, "Regression"}, {facet.SuppressedInSource, "Suppressed in source"}, {facet.Doubtful, "Doubtful secret"}, {facet.Exploited, "Known exploited"}}

// valueLabel leaves alone the names that come from reports.
func valueLabel(name facet.Name, value string) string {
	if name == facet.Secret {
		return "One secret"
	}
	if name == facet.Severity || name == facet.State || name == facet.Category {
		return views.Words(value)
	}
	if name == review.AdviceFacet {
		return advice.AssessmentLabel(value)
	}
	return rich.End(value, 70)
}

func (p Place) choices(name facet.Name, counts []facet.Count) (choices []choice) {
	for _, c := range counts[:min(len(counts), menuLength)] {
		choices = append(choices, choice{valueLabel(name, c.Value), p.toggle(name, c.Value), p.has(name, c.Value), c.Count})
	}
	return choices
}

// stateChoices starts with the two preset sets of states. While a preset is active, choosing a state replaces it.
func (b *View) stateChoices() []choice {
	p, counts := b.Place, b.List.Counts[facet.State]
	unresolved := choice{"Unresolved", p.with(facet.State, countedStates...), p.onlyCounted(), 0}
	all := choice{"All states", p.with(facet.State), len(p.Filter.Facets[facet.State]) == 0, 0}
	for _, c := range counts {
		all.count += c.Count
		unresolved.count += when(slices.Contains(countedStates, c.Value), c.Count)
	}
	if unresolved.chosen {
		p = p.with(facet.State)
	}
	return append([]choice{unresolved, all}, p.choices(facet.State, counts)...)
}

func (p Place) stateLabel() string {
	switch {
	case p.onlyCounted():
		return "Unresolved"
	case len(p.Filter.Facets[facet.State]) == 0:
		return "All states"
	}
	return "State"
}

func (b *View) count(name facet.Name, value string) int {
	for _, c := range b.List.Counts[name] {
		if c.Value == value {
			return c.Count
		}
	}
	return 0
}

func (b *View) markChoices() (choices []choice) {
	for _, mark := range markFacets {
		choices = append(choices, choice{mark.label, b.Place.toggle(mark.name, facet.Yes), b.Place.has(mark.name, facet.Yes), b.count(mark.name, facet.Yes)})
	}
	return choices
}

// baselines are the scans that "new" was judged against. Scanners can have different ones.
func (h Head) baselines() []int64 {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(h.Scan.Baselines))), func(id int64) bool { return id == 0 })
}

func (b *View) compareChoices() (choices []choice) {
	p, others := b.Place, b.KeptBaselines
	for _, c := range [][2]string{{"New", facet.Yes}, {"Still there", "false"}} {
		chosen := !p.Gone && p.has(facet.New, c[1])
		count := b.count(facet.New, c[1])
		if p.Gone {
			count = uncounted
		}
		choices = append(choices, choice{c[0], p.compared(p.Filter.Against, when(!chosen, c[1])), chosen, count})
	}
	if p.Filter.Against != 0 {
		others = []int64{p.Filter.Against}
	}
	for _, other := range others {
		choices = append(choices, choice{fmt.Sprint("Gone since scan ", other), p.compared(other, when(!p.Gone, "gone")), p.Gone, uncounted})
	}
	return choices
}

func (b *View) comparedWith() string {
	switch baselines := b.baselines(); {
	case b.Place.Filter.Against != 0:
		return fmt.Sprint("Against scan ", b.Place.Filter.Against)
	case len(baselines) == 0:
		return "There is no baseline, so all are new"
	case len(baselines) == 1 && len(b.KeptBaselines) == 0:
		return fmt.Sprint("Against the baseline, scan ", baselines[0], ", since deleted")
	case len(baselines) == 1:
		return fmt.Sprint("Against the baseline, scan ", baselines[0])
	}
	return "Against each scanner's baseline"
}

var groupings = append([]string{""}, review.Groupings...)

func (p Place) groupChoices() (choices []choice) {
	for _, by := range groupings {
		choices = append(choices, choice{groupingLabel(by), p.grouped(by), p.Group == by, uncounted})
	}
	return choices
}

func groupingLabel(by string) string {
	if by == "" {
		return "No grouping"
	}
	return "By " + by
}

// outOfGroup is the inverse of into. It is false unless the list is that of one group.
func (p Place) outOfGroup() (Place, bool) {
	if p.Group != "" {
		return p, false
	}
	if p.Filter.File != "" || p.Filter.NoFile {
		p.Filter.File, p.Filter.NoFile = "", false
		return p.grouped("file"), true
	}
	for _, name := range []facet.Name{facet.Package, facet.Rule} {
		if len(p.Filter.Facets[name]) == 1 {
			return p.with(name).grouped(string(name)), true
		}
	}
	return p, false
}

func (p Place) nextGrouping() Place {
	if groups, within := p.outOfGroup(); within {
		return groups
	}
	return p.grouped(groupings[(slices.Index(groupings, p.Group)+1)%len(groupings)])
}

// chips are the parts of the filter, each leading to the place without it.
func (p Place) chips() (chips []choice) {
	add := func(label string, without Place) { chips = append(chips, choice{label: label, to: without.Top()}) }
	for _, name := range []facet.Name{facet.State, facet.Severity, facet.Category, facet.Scanner, facet.Rule, facet.Package, facet.Secret, review.AdviceFacet} {
		for _, value := range p.Filter.Facets[name] {
			if name != facet.State || !p.onlyCounted() {
				add(valueLabel(name, value), p.toggle(name, value))
			}
		}
	}
	for _, mark := range markFacets {
		for _, value := range p.Filter.Facets[mark.name] {
			add(when(value != facet.Yes, "Not: ")+mark.label, p.toggle(mark.name, value))
		}
	}
	for _, value := range p.Filter.Facets[facet.New] {
		add(map[string]string{facet.Yes: "New", "false": "Still there"}[value], p.toggle(facet.New, value))
	}
	for _, value := range p.Filter.Facets[review.BlockedFacet] {
		add(when(value != facet.Yes, "Not: ")+"Always blocked", p.toggle(review.BlockedFacet, value))
	}
	if without := p; p.Filter.Lines.First != 0 && p.Filter.File != "" {
		without.Filter.Lines = review.LineRange{}
		add("Lines "+p.Filter.Lines.String(), without)
	}
	if without := p; p.Filter.NoFile {
		without.Filter.NoFile = false
		add("No file", without)
	}
	if without := p; p.Filter.MinEPSS > 0 {
		without.Filter.MinEPSS = 0
		add(fmt.Sprintf(epssChip, p.Filter.MinEPSS), without)
	}
	if p.Gone {
		add(fmt.Sprint("Gone since scan ", p.Filter.Against), p.compared(0, ""))
	} else if p.Filter.Against != 0 {
		add(fmt.Sprint("Against scan ", p.Filter.Against), p.compared(0, ""))
	}
	for i, form := range []string{"%s*", "%s", "“%s”"} {
		without := p
		if text := []*string{&without.Filter.Path, &without.Filter.File, &without.Filter.Text}[i]; *text != "" {
			label := fmt.Sprintf(form, rich.End(*text, 70))
			*text = ""
			add(label, without)
		}
	}
	return chips
}
