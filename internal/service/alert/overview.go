package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/alertindex"
)

const (
	// OverviewWeeks is how far the charts and the time to fix reach back.
	OverviewWeeks = 12
	// ExpiringDays is how soon an acceptance must end for the overview to point it out.
	ExpiringDays = 14

	week       = 7 * gate.Day
	severities = 5
)

// AgeLimits are the ages in days at which the overview divides unresolved alerts.
var AgeLimits = [...]int{7, 30, 90}

// ChartedStates are the states that the charts include. What is dismissed now was never a problem.
var ChartedStates = []finding.State{finding.Open, finding.NeedsReview, finding.GateExempt, finding.AcceptedRisk, finding.Fixed}

// AcceptedStates are the states of the register of accepted risks.
var AcceptedStates = []finding.State{finding.GateExempt, finding.AcceptedRisk}

// Workload counts alerts that need work: open ones that are undecided or need review.
type Workload struct {
	Unresolved int `json:"unresolved"`
	Overdue    int `json:"overdue"`
}

// Overview is the figures of some projects' alerts. Lists by severity start with critical.
type Overview struct {
	Workload
	BySeverity [severities]int `json:"by_severity"`
	// ByAge divides the unresolved alerts at 7, 30 and 90 days.
	ByAge [len(AgeLimits) + 1]int `json:"by_age"`
	// ByOwner has the same keys as the filter by owner.
	ByOwner   map[string]Workload `json:"by_owner"`
	ByProject map[string]Workload `json:"by_project"`
	Accepted  int                 `json:"accepted"`
	// Expiring is the number of acceptances and exemptions that end within 14 days.
	Expiring int `json:"expiring"`
	// MedianDaysToFix is that of the alerts that were resolved in the weeks below, or null if none was.
	MedianDaysToFix *float64            `json:"median_days_to_fix"`
	Weeks           [OverviewWeeks]Week `json:"weeks"`
}

// Week is seven days in UTC. The last week ends with today.
type Week struct {
	Start time.Time `json:"start"`
	// Open is the alerts that were open at its end.
	Open     [severities]int `json:"open"`
	New      int             `json:"new"`
	Resolved int             `json:"resolved"`
}

// End is the start of the next week.
func (w Week) End() time.Time { return w.Start.Add(week) }

// overviewCounter adds up an Overview. Its times are in Unix microseconds.
type overviewCounter struct {
	Overview
	now, start int64
	// openChange is how many more alerts were open at the end of each week than at the end of the one before.
	openChange [OverviewWeeks + 1][severities]int
	fixes      []fix
}

// fix is a number of alerts that took equally long to fix.
type fix struct {
	took  int64
	count int
}

// Overview returns the figures of the named project, or without a name those of all that the actor may see.
func (s *Service) Overview(ctx context.Context, actor auth.Actor, projectName string) (Overview, error) {
	projects, err := s.projectsFor(ctx, actor, slices.DeleteFunc([]string{projectName}, func(name string) bool { return name == "" }))
	if err != nil {
		return Overview{}, err
	}
	accounts, err := s.ownersIn(ctx, projects)
	if err != nil {
		return Overview{}, err
	}
	now := time.Now()
	start := now.UTC().Truncate(gate.Day).Add(gate.Day - OverviewWeeks*week)
	c := overviewCounter{now: now.UnixMicro(), start: start.UnixMicro()}
	c.ByOwner, c.ByProject = map[string]Workload{}, make(map[string]Workload, len(projects))
	for _, project := range projects {
		var whole, unowned Workload
		for i := range project.Kinds {
			kind := &project.Kinds[i]
			load := c.add(kind)
			if whole = whole.plus(load); kind.OwnerID == 0 {
				unowned = unowned.plus(load)
			} else if load.Unresolved > 0 {
				for _, value := range ownerValues(actor, project.ID, kind.OwnerID, accounts) {
					c.ByOwner[value] = c.ByOwner[value].plus(load)
				}
			}
		}
		c.Workload, c.ByProject[project.Name], c.ByOwner[Nobody] = c.plus(whole), whole, c.ByOwner[Nobody].plus(unowned)
	}
	return c.finish(start), nil
}

func (w Workload) plus(other Workload) Workload {
	return Workload{w.Unresolved + other.Unresolved, w.Overdue + other.Overdue}
}

func (c *overviewCounter) add(kind *alertindex.Kind) (load Workload) {
	if slices.Contains(ChartedStates, kind.State) {
		c.chart(kind)
	}
	switch {
	case needsWork(kind.Status, kind.State):
		load.Unresolved = kind.Count
		c.BySeverity[kind.Severity] += kind.Count
		for i := range kind.Sets {
			set, band := &kind.Sets[i], 0
			if set.Due < c.now {
				load.Overdue += len(set.Ordinals)
			}
			for band < len(AgeLimits) && c.now-set.FirstSeen > int64(AgeLimits[band])*gate.Day.Microseconds() {
				band++
			}
			c.ByAge[band] += len(set.Ordinals)
		}
	case kind.Status == apitype.AlertOpen && kind.State.MayExpire():
		c.Accepted += kind.Count
		for _, set := range kind.Sets {
			if set.Expires < c.now+ExpiringDays*gate.Day.Microseconds() {
				c.Expiring += len(set.Ordinals)
			}
		}
	}
	return load
}

// weekOf is 0 for any earlier time too, and OverviewWeeks for any later one.
func (c *overviewCounter) weekOf(t int64) int64 {
	return min((max(t, c.start)-c.start)/week.Microseconds(), OverviewWeeks)
}

func (c *overviewCounter) chart(kind *alertindex.Kind) {
	resolved := kind.Status == apitype.AlertResolved
	for i := range kind.Sets {
		set := &kind.Sets[i]
		count, opened, ended := len(set.Ordinals), c.weekOf(set.FirstSeen), c.weekOf(set.Ended)
		c.openChange[opened][kind.Severity] += count
		c.openChange[max(opened, ended)][kind.Severity] -= count
		if set.FirstSeen >= c.start && opened < OverviewWeeks {
			c.Weeks[opened].New += count
		}
		if resolved && set.Ended >= c.start && ended < OverviewWeeks {
			c.Weeks[ended].Resolved += count
			c.fixes = append(c.fixes, fix{max(set.Ended-set.FirstSeen, 0), count})
		}
	}
}

func (c *overviewCounter) finish(start time.Time) Overview {
	var open [severities]int
	resolved := 0
	for i := range c.Weeks {
		for severity, change := range c.openChange[i] {
			open[severity] += change
		}
		c.Weeks[i].Start, c.Weeks[i].Open = start.Add(time.Duration(i)*week), open
		resolved += c.Weeks[i].Resolved
	}
	if resolved > 0 {
		slices.SortFunc(c.fixes, func(a, b fix) int { return cmp.Compare(a.took, b.took) })
		c.MedianDaysToFix = new(float64(c.nthFix((resolved-1)/2)+c.nthFix(resolved/2)) / 2 / float64(gate.Day.Microseconds()))
	}
	return c.Overview
}

// nthFix returns how long the n-th quickest alert took, counting from 0.
func (c *overviewCounter) nthFix(n int) (took int64) {
	for i := 0; n >= 0; i++ {
		took, n = c.fixes[i].took, n-c.fixes[i].count
	}
	return took
}
