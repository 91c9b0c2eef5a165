package alert

import (
	"slices"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/store/alertindex"
)

// projectFigures is one project's share of the overview. Its times are in Unix microseconds.
type projectFigures struct {
	Overview
	owners []ownerLoad
	fixes  []fix
	// start is that of the first week, and countedAt when they were counted.
	start, countedAt int64
	// validUntil is the next moment at which the clock alone changes a figure, as when an alert falls due.
	validUntil int64
}

type ownerLoad struct {
	ownerID int64
	Workload
}

// figuresOf counts a project's alerts again only if they have changed, or the clock has changed their figures.
func figuresOf(project *alertindex.Project, start, now time.Time) *projectFigures {
	if known, ok := project.Derived.Load().(*projectFigures); ok && known.start == start.UnixMicro() && now.UnixMicro() <= known.validUntil {
		return known
	}
	f := &projectFigures{start: start.UnixMicro(), countedAt: now.UnixMicro(), validUntil: alertindex.Never}
	for i := range project.Kinds {
		kind := &project.Kinds[i]
		if slices.Contains(ChartedStates, kind.State) {
			f.chart(kind)
		}
		if needsWork(kind.Status, kind.State) {
			f.addUnresolved(kind)
		} else if kind.Status == apitype.AlertOpen && kind.State.MayExpire() {
			f.addAccepted(kind)
		}
	}
	project.Derived.Store(f)
	return f
}

// hasPassed reports whether a moment is over. If it is not, the figures hold only until then.
func (f *projectFigures) hasPassed(moment int64) bool {
	if moment >= f.countedAt {
		f.validUntil = min(f.validUntil, moment)
	}
	return moment < f.countedAt
}

func (f *projectFigures) addUnresolved(kind *alertindex.Kind) {
	load := Workload{Unresolved: kind.Count}
	for _, set := range kind.Sets {
		if f.hasPassed(set.Due) {
			load.Overdue += len(set.Ordinals)
		}
		band := 0
		for band < len(AgeLimits) && f.hasPassed(set.FirstSeen+int64(AgeLimits[band])*gate.Day.Microseconds()) {
			band++
		}
		f.ByAge[band] += len(set.Ordinals)
	}
	f.Workload = f.plus(load)
	f.BySeverity[kind.Severity] += kind.Count
	at := slices.IndexFunc(f.owners, func(o ownerLoad) bool { return o.ownerID == kind.OwnerID })
	if at < 0 {
		at, f.owners = len(f.owners), append(f.owners, ownerLoad{ownerID: kind.OwnerID})
	}
	f.owners[at].Workload = f.owners[at].plus(load)
}

func (f *projectFigures) addAccepted(kind *alertindex.Kind) {
	f.Accepted += kind.Count
	for _, set := range kind.Sets {
		if f.hasPassed(set.Expires - ExpiringDays*gate.Day.Microseconds()) {
			f.Expiring += len(set.Ordinals)
		}
	}
}

// weekOf is 0 for any earlier time too, and OverviewWeeks for any later one.
func (f *projectFigures) weekOf(t int64) int64 {
	return min((max(t, f.start)-f.start)/week.Microseconds(), OverviewWeeks)
}

func (f *projectFigures) chart(kind *alertindex.Kind) {
	for _, set := range kind.Sets {
		count, opened, ended := len(set.Ordinals), f.weekOf(set.FirstSeen), f.weekOf(set.Ended)
		for i := opened; i < ended; i++ {
			f.Weeks[i].Open[kind.Severity] += count
		}
		if set.FirstSeen >= f.start && opened < OverviewWeeks {
			f.Weeks[opened].New += count
		}
		if kind.Status == apitype.AlertResolved && set.Ended >= f.start && ended < OverviewWeeks {
			f.Weeks[ended].Resolved += count
			f.fixes = append(f.fixes, fix{max(set.Ended-set.FirstSeen, 0), count})
		}
	}
}
