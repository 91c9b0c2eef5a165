package alert

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/alertindex"
)

// Groupings lists the keys by which alerts can be grouped.
var Groupings = []string{ByProject, ByRule, ByPackage}

// Group is the matching alerts that share a project, a rule or a package.
type Group struct {
	Value string `json:"value"`
	Count int    `json:"count"`
	// First is the one that comes first in the list.
	First apitype.Alert `json:"first"`
}

// Groups is a page of groups: those with the worst alert first, and among them the largest.
type Groups struct {
	Items []Group
	Total int
	Extent
}

type tally struct {
	value string
	count int
	first position
}

func (t *tally) add(first position, count int) {
	if t.count == 0 || first.compare(t.first) < 0 {
		t.first = first
	}
	t.count += count
}

// GroupOf returns the alert's project, rule or package.
func GroupOf(by string, alert apitype.Alert) string {
	return map[string]string{ByProject: alert.Project, ByRule: alert.Rule, ByPackage: alert.Metadata.Package}[by]
}

// Groups returns a page of groups. Alerts without a package are in no group of packages.
func (s *Service) Groups(ctx context.Context, actor auth.Actor, filter Filter, by string, offset, limit int) (page Groups, err error) {
	if !slices.Contains(Groupings, by) {
		return page, fault.InvalidRequest.New("Alerts are grouped by project, rule or package, not by %.40q.", by)
	}
	m, err := s.match(ctx, actor, filter)
	if err != nil {
		return page, err
	}
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, _ []alertindex.Set, count int) {
		page.add(actor, project, kind, count)
	})
	var tallies []tally
	if by == ByProject {
		tallies = m.tallyProjects()
	} else if tallies, err = s.tallyLabels(ctx, m, by); err != nil {
		return page, err
	}
	slices.SortFunc(tallies, func(a, b tally) int {
		return cmp.Or(cmp.Compare(a.first.rank, b.first.rank), b.count-a.count, strings.Compare(a.value, b.value))
	})
	page.Total = len(tallies)
	tallies = tallies[min(offset, len(tallies)):]
	tallies = tallies[:min(int(apitype.PageSize(limit)), len(tallies))]
	byFirst, ids := map[int64]tally{}, make([]int64, len(tallies))
	for i, t := range tallies {
		byFirst[t.first.id], ids[i] = t, t.first.id
	}
	firsts, err := s.load(ctx, ids)
	for _, first := range firsts {
		page.Items = append(page.Items, Group{byFirst[first.ID].value, byFirst[first.ID].count, first})
	}
	return page, err
}

func (m *matcher) tallyProjects() (tallies []tally) {
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, count int) {
		if len(tallies) == 0 || tallies[len(tallies)-1].value != project.Name {
			tallies = append(tallies, tally{value: project.Name})
		}
		tallies[len(tallies)-1].add(positionOf(kind, &sets[0], 0), count)
	})
	return tallies
}

func (s *Service) tallyLabels(ctx context.Context, m *matcher, by string) ([]tally, error) {
	columns, err := alertindex.Columns(ctx, s.queries, m.projects, by == ByPackage)
	if err != nil {
		return nil, err
	}
	byLabel, within := map[string]*tally{}, *m
	var own []tally
	for p, column := range columns {
		own, within.projects = append(own[:0], make([]tally, len(column.Labels))...), m.projects[p:p+1]
		within.each(func(_ *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, _ int) {
			for _, set := range sets {
				for i := range set.Ordinals {
					if place, known := column.Place(set.ID(i)); known {
						own[place].add(positionOf(kind, &set, i), 1)
					}
				}
			}
		})
		for place, label := range column.Labels {
			if label == "" || own[place].count == 0 {
				continue
			}
			if byLabel[label] == nil {
				byLabel[label] = &tally{value: label}
			}
			byLabel[label].add(own[place].first, own[place].count)
		}
	}
	tallies := make([]tally, 0, len(byLabel))
	for _, t := range byLabel {
		tallies = append(tallies, *t)
	}
	return tallies, nil
}

// Counts returns how many alerts each value of the key would match, under the rest of the filter.
func (s *Service) Counts(ctx context.Context, actor auth.Actor, filter Filter, key string) (map[string]int, error) {
	m, err := s.match(ctx, actor, filter.With(key))
	if err != nil {
		return nil, err
	}
	var accounts map[int64]owner
	if key == ByOwner {
		if accounts, err = s.ownersIn(ctx, m.projects); err != nil {
			return nil, err
		}
	}
	counts := map[string]int{}
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, _ []alertindex.Set, count int) {
		values := valuesOf(key, project, kind)
		if key == ByOwner {
			values = ownerValues(actor, project.ID, kind.OwnerID, accounts)
		}
		for _, value := range values {
			counts[value] += count
		}
	})
	maps.DeleteFunc(counts, func(value string, _ int) bool { return value == "" })
	return counts, nil
}

func valuesOf(key string, project *alertindex.Project, kind *alertindex.Kind) []string {
	switch key {
	case ByProject:
		return []string{project.Name}
	case ByState:
		return []string{string(kind.State)}
	case BySeverity:
		return []string{string(finding.Severities[kind.Severity])}
	case ByCategory:
		return []string{kind.Category}
	case ByScanner:
		return kind.Scanners
	case ByTarget:
		return kind.Targets
	}
	return nil
}
