package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/standing"
)

// rankedRows is the most owners or projects that the overview lists.
const rankedRows = 8

// Overview is the figures of one project, or of all that someone may see.
type Overview struct {
	alert.Overview
	// Project is empty for all.
	Project string
	// Health has an entry for each of the projects.
	Health map[int64]standing.Health
}

// list is the address of the alerts behind a figure.
func (o Overview) list(pairs ...string) string {
	return InboxURL(append(pairs, alert.ByProject, o.Project)...)
}

func (o Overview) charted(pairs ...string) string {
	return o.list(append(pairs, alert.ByState, strings.Join(alert.Texts(alert.ChartedStates), ","))...)
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (o Overview) openAtEnd(w alert.Week, severity finding.Severity) string {
	return o.charted(alert.ByStatus, strings.Join(alert.Statuses, ","), alert.ByOpenOn, date(w.End().Add(-day)), alert.BySeverity, string(severity))
}

func (o Overview) newIn(w alert.Week) string {
	return o.charted(alert.ByStatus, strings.Join(alert.Statuses, ","), alert.BySeenSince, date(w.Start), alert.BySeenBefore, date(w.End()))
}

func (o Overview) resolvedBetween(start, end time.Time) string {
	return o.charted(alert.ByStatus, apitype.AlertResolved, alert.ByEndedSince, date(start), alert.ByEndedBefore, date(end))
}

// figure is a number that links to its list.
type figure struct {
	id, label, value, url string
	tone                  Tone
}

func counted(id, label string, count int, url string, tone Tone) figure {
	if count == 0 {
		tone = ""
	}
	return figure{id, label, Number(count), url, tone}
}

func (o Overview) figures() []figure {
	var incomplete, stale int
	for _, health := range o.Health {
		if health.Incomplete {
			incomplete++
		}
		if health.Stale {
			stale++
		}
	}
	projects := func(trouble string) string {
		if o.Project != "" {
			return ProjectURL(o.Project)
		}
		return WithQuery(ProjectsPath, "show", trouble)
	}
	median := figure{id: "median", label: "Median time to fix", value: "None yet", url: o.resolvedBetween(o.Weeks[0].Start, o.Weeks[len(o.Weeks)-1].End())}
	if o.MedianDaysToFix != nil {
		median.value = fmt.Sprintf("%.1f days", *o.MedianDaysToFix)
	}
	return []figure{
		counted("unresolved", "Unresolved alerts", o.Unresolved, o.list(), ""),
		counted("overdue", "Overdue", o.Overdue, o.list(alert.ByOverdue, alert.Yes), Bad),
		counted("mine", "Yours", o.ByOwner[alert.Mine].Unresolved, o.list(alert.ByOwner, alert.Mine), ""),
		median,
		counted("accepted", "Accepted or exempt", o.Accepted, WithQuery(RegisterPath, alert.ByProject, o.Project), ""),
		counted("expiring", fmt.Sprintf("Expiring within %d days", alert.ExpiringDays), o.Expiring,
			WithQuery(RegisterPath, alert.ByProject, o.Project, alert.ByExpiresWithin, fmt.Sprint(alert.ExpiringDays)), Warn),
		counted("incomplete", "Incomplete projects", incomplete, projects(ShowIncomplete), Warn),
		counted("stale", "Stopped reporting", stale, projects(ShowStale), Warn),
	}
}

func (o Overview) ages() (ages []figure) {
	var from string
	for i, count := range o.ByAge {
		label, to := "Over "+from+" days", ""
		if i < len(alert.AgeLimits) {
			to = fmt.Sprint(alert.AgeLimits[i])
			label = cmp.Or(from, "0") + " to " + to + " days"
		}
		ages, from = append(ages, counted("", label, count, o.list(alert.ByMinAge, from, alert.ByMaxAge, to), "")), to
	}
	return ages
}

// ranked returns the keys with the most overdue alerts, and then with the most unresolved ones.
func ranked(loads map[string]alert.Workload, leftOut ...string) []string {
	var rows []rankedLoad
	for key, load := range loads {
		if load.Unresolved > 0 && !slices.Contains(leftOut, key) {
			rows = append(rows, rankedLoad{key, load})
		}
	}
	slices.SortFunc(rows, func(a, b rankedLoad) int {
		return cmp.Or(b.Overdue-a.Overdue, b.Unresolved-a.Unresolved, strings.Compare(a.key, b.key))
	})
	keys := make([]string, min(len(rows), rankedRows))
	for i := range keys {
		keys[i] = rows[i].key
	}
	return keys
}

type rankedLoad struct {
	key string
	alert.Workload
}

var ownerLabels = map[string]string{alert.Nobody: "Nobody", alert.FormerMember: "All former members"}

// owners always starts with the alerts that nobody looks after.
func (o Overview) owners() []string {
	first := slices.DeleteFunc([]string{alert.Nobody, alert.FormerMember}, func(key string) bool { return o.ByOwner[key].Unresolved == 0 })
	return append(first, ranked(o.ByOwner, alert.Nobody, alert.FormerMember, alert.Mine)...)
}

// column is one bar of a chart by week. Its pieces have classes in place of severities.
type column struct {
	x, width, url, description string
	pieces                     []piece
}

func weekPercent(slots float64) string { return fmt.Sprintf("%.2f%%", slots*100/alert.OverviewWeeks) }

func weekLabel(w alert.Week) string { return w.End().Add(-day).Format("2 Jan") }

func sum(counts []int) (total int) {
	for _, count := range counts {
		total += count
	}
	return total
}

func (o Overview) openChart() (top int, columns []column) {
	for _, w := range o.Weeks {
		top = max(top, roundUp(sum(w.Open[:])))
	}
	for i, w := range o.Weeks {
		columns = append(columns, column{
			x: weekPercent(float64(i) + 0.15), width: weekPercent(0.7), url: o.openAtEnd(w, ""), description: Number(sum(w.Open[:])) + " open on " + weekLabel(w),
			pieces: stack(top, alert.Texts(finding.Severities), w.Open[:]),
		})
	}
	return top, columns
}

func (o Overview) flowChart() (top int, columns []column) {
	for _, w := range o.Weeks {
		top = max(top, roundUp(max(w.New, w.Resolved)))
	}
	for i, w := range o.Weeks {
		when := " in the week to " + weekLabel(w)
		columns = append(columns,
			column{weekPercent(float64(i) + 0.1), weekPercent(0.4), o.newIn(w), Number(w.New) + " new" + when, stack(top, []string{"new"}, []int{w.New})},
			column{weekPercent(float64(i) + 0.5), weekPercent(0.4), o.resolvedBetween(w.Start, w.End()), Number(w.Resolved) + " resolved" + when, stack(top, []string{"resolved"}, []int{w.Resolved})})
	}
	return top, columns
}
