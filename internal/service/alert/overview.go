package alert

import (
	"cmp"
	"context"
	"slices"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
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

// Overview returns the figures of the named project, or without a name those of all that the actor may see.
func (s *Service) Overview(ctx context.Context, actor auth.Actor, projectName string) (o Overview, err error) {
	projects, err := s.projectsFor(ctx, actor, slices.DeleteFunc([]string{projectName}, func(name string) bool { return name == "" }))
	if err != nil {
		return o, err
	}
	accounts, err := s.ownersIn(ctx, projects)
	if err != nil {
		return o, err
	}
	now := time.Now()
	start := now.UTC().Truncate(gate.Day).Add(gate.Day - OverviewWeeks*week)
	for i := range o.Weeks {
		o.Weeks[i].Start = start.Add(time.Duration(i) * week)
	}
	o.ByOwner, o.ByProject = map[string]Workload{}, make(map[string]Workload, len(projects))
	var fixes []fix
	for _, project := range projects {
		figures := figuresOf(project, start, now)
		o.add(&figures.Overview)
		o.ByProject[project.Name], fixes = figures.Workload, append(fixes, figures.fixes...)
		for _, owned := range figures.owners {
			for _, value := range ownerValues(actor, project.ID, owned.ownerID, accounts) {
				o.ByOwner[value] = o.ByOwner[value].plus(owned.Workload)
			}
		}
	}
	o.MedianDaysToFix = medianDays(fixes)
	return o, nil
}

func (w Workload) plus(other Workload) Workload {
	return Workload{w.Unresolved + other.Unresolved, w.Overdue + other.Overdue}
}

func addEach(sums, counts []int) {
	for i, count := range counts {
		sums[i] += count
	}
}

// add adds the figures that are plain sums.
func (o *Overview) add(other *Overview) {
	o.Workload, o.Accepted, o.Expiring = o.plus(other.Workload), o.Accepted+other.Accepted, o.Expiring+other.Expiring
	addEach(o.BySeverity[:], other.BySeverity[:])
	addEach(o.ByAge[:], other.ByAge[:])
	for i := range o.Weeks {
		addEach(o.Weeks[i].Open[:], other.Weeks[i].Open[:])
		o.Weeks[i].New += other.Weeks[i].New
		o.Weeks[i].Resolved += other.Weeks[i].Resolved
	}
}

// fix is a number of alerts that took equally long to fix, in microseconds.
type fix struct {
	took  int64
	count int
}

func medianDays(fixes []fix) *float64 {
	if len(fixes) == 0 {
		return nil
	}
	slices.SortFunc(fixes, func(a, b fix) int { return cmp.Compare(a.took, b.took) })
	total := 0
	for _, f := range fixes {
		total += f.count
	}
	nthQuickest := func(n int) (took int64) {
		for i := 0; n >= 0; i++ {
			took, n = fixes[i].took, n-fixes[i].count
		}
		return took
	}
	return new(float64(nthQuickest((total-1)/2)+nthQuickest(total/2)) / 2 / float64(gate.Day.Microseconds()))
}
