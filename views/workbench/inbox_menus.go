package workbench

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/views"
	"vaglio/views/rich"
)

// CountedMenus are the filters whose menus are loaded, with counts, when they are opened.
var CountedMenus = []string{alert.ByState, alert.BySeverity, alert.ByOwner, alert.ByProject, alert.ByCategory, alert.ByScanner, alert.ByTarget}

// menuOrder has the values that come first in a menu, whether or not anything matches them.
var menuOrder = map[string][]string{
	alert.ByStatus: alert.Statuses, alert.ByState: alert.Texts(finding.States), alert.BySeverity: alert.Texts(finding.Severities),
	alert.ByCategory: alert.Texts(finding.Categories), alert.ByOwner: {alert.Mine, alert.Nobody, alert.FormerMember},
}

// chipForms word the filters that take a name, a number or a date.
var chipForms = map[string]string{
	alert.ByProject: "Project: %s", alert.ByScanner: "Scanner: %s", alert.ByTarget: "Target: %s", alert.ByRule: "Rule: %s", alert.ByPackage: "Package: %s",
	alert.ByOwner: "Owner: %s", alert.ByStatus: "Status: %s", alert.ByText: "“%s”", alert.BySecret: "Secret: %.8s",
	alert.ByMinAge: "Older than %s days", alert.ByMaxAge: "Newer than %s days", alert.ByExpiresWithin: "Expires within %s days",
	alert.ByMinEPSS:   epssChip,
	alert.BySeenSince: "First seen since %s", alert.BySeenBefore: "First seen before %s",
	alert.ByEndedSince: "Ended since %s", alert.ByEndedBefore: "Ended before %s", alert.ByOpenOn: "Open on %s",
}

var markLabels = map[string]string{
	alert.ByOverdue: "Overdue", alert.ByDoubtful: "Doubtful secret", alert.ByCounted: "Counts for the gate",
	alert.ByAlwaysBlocked: "Always blocked", alert.ByExploited: "Known exploited",
}

func alertValueLabel(key, value string) string {
	switch {
	case key == alert.ByOwner && value == alert.FormerMember:
		return "Former members"
	case slices.Contains(menuOrder[key], value):
		return views.Words(value)
	}
	return rich.End(value, 70)
}

// choices lists the fixed values in their order, and then the commonest others.
func (p InboxPlace) choices(key string, counts map[string]int) (choices []choice) {
	others := slices.DeleteFunc(slices.Collect(maps.Keys(counts)), func(value string) bool { return slices.Contains(menuOrder[key], value) })
	slices.SortFunc(others, func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) })
	from := p
	if key == alert.ByState {
		choices = []choice{{"Unresolved", p.with(key, countedStates...), p.onlyCounted(), uncounted}, {"All states", p.with(key), p.Filter[key] == nil, uncounted}}
		if p.onlyCounted() {
			from = p.with(key)
		}
	}
	for _, value := range slices.Concat(menuOrder[key], others[:min(len(others), menuLength)]) {
		choices = append(choices, choice{alertValueLabel(key, value), from.toggle(key, value), from.has(key, value), counts[value]})
	}
	return choices
}

// withStatus drops the default filter by state for alerts that have ended, of which it would hide those marked as fixed.
func (p InboxPlace) withStatus(status string) InboxPlace {
	if status != apitype.AlertOpen && p.onlyCounted() {
		p = p.with(alert.ByState)
	}
	return p.with(alert.ByStatus, status)
}

func (p InboxPlace) statusChoices() (choices []choice) {
	for _, status := range alert.Statuses {
		choices = append(choices, choice{views.Words(status), p.withStatus(status), p.has(alert.ByStatus, status), uncounted})
	}
	return choices
}

// switched sets a filter that takes one value, or removes it if it has that value already.
func (p InboxPlace) switched(label, key, value string) choice {
	if p.has(key, value) {
		return choice{label, p.with(key), true, uncounted}
	}
	return choice{label, p.with(key, value), false, uncounted}
}

func (p InboxPlace) ageChoices() []choice {
	newest := fmt.Sprint(alert.AgeLimits[0])
	choices := []choice{p.switched("Overdue", alert.ByOverdue, alert.Yes), p.switched(fmt.Sprintf(chipForms[alert.ByMaxAge], newest), alert.ByMaxAge, newest)}
	for _, days := range alert.AgeLimits {
		choices = append(choices, p.switched(fmt.Sprintf(chipForms[alert.ByMinAge], fmt.Sprint(days)), alert.ByMinAge, fmt.Sprint(days)))
	}
	return choices
}

func (p InboxPlace) groupChoices() (choices []choice) {
	for _, by := range inboxGroupings {
		choices = append(choices, choice{groupingLabel(by), p.grouped(by), p.Group == by, uncounted})
	}
	return choices
}

// chips shows every filter in force, the default ones too. Each leads to the place without it.
func (p InboxPlace) chips() (chips []choice) {
	for _, parameter := range alert.Parameters {
		key := parameter.Key
		switch {
		case key == alert.ByState && p.onlyCounted():
			chips = append(chips, choice{label: "Unresolved", to: p.with(key)})
		case key == alert.ByStatus && len(p.Filter[key]) == len(alert.Statuses):
		default:
			for _, value := range p.Filter[key] {
				label := fmt.Sprintf(cmp.Or(chipForms[key], "%s"), alertValueLabel(key, value))
				if markLabels[key] != "" {
					label = when(value != alert.Yes, "Not: ") + markLabels[key]
				}
				chips = append(chips, choice{label: label, to: p.toggle(key, value)})
			}
		}
	}
	return chips
}

// Widened is the place with every status and state.
func (p InboxPlace) Widened() InboxPlace { return p.with(alert.ByStatus).with(alert.ByState) }
