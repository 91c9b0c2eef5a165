package alert

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/alertindex"
)

// span is the times from its first up to and including its last, in Unix microseconds.
type span struct{ first, last int64 }

var always = span{math.MinInt64, alertindex.Never}

func (s span) has(t int64) bool { return s.first <= t && t <= s.last }

func (s *span) notBefore(t time.Time) { s.first = max(s.first, t.UnixMicro()) }

func (s *span) before(t time.Time) { s.last = min(s.last, t.UnixMicro()-1) }

// matcher applies a filter to the index of the projects that someone may see.
type matcher struct {
	projects []*alertindex.Project
	now      int64

	statuses, states, categories, scanners, targets []string
	severities                                      []int16
	overdue, doubtful, counted, blocked             string
	// owns is nil if the owner does not matter.
	owns                 func(projectID, ownerID int64) bool
	seen, ended, expires span
	// only has, by project, the sorted ids that a search, a rule or a package leaves. It is nil without those.
	only map[int64][]int64
}

// projectsFor returns the current index of the named projects, or else of all that the actor may see.
func (s *Service) projectsFor(ctx context.Context, actor auth.Actor, names []string) ([]*alertindex.Project, error) {
	every, ids := actor.Visible()
	if len(names) > 0 {
		every, ids = false, nil
	}
	for _, name := range names {
		project, err := access.Project(ctx, s.queries, actor, name, auth.Viewer)
		if err != nil {
			return nil, err
		}
		ids = append(ids, project.ID)
	}
	if err := s.review.BringUpToDate(ctx, func(id int64) bool { return every || slices.Contains(ids, id) }); err != nil {
		return nil, err
	}
	return s.index.Projects(ctx, s.queries, every, ids)
}

func (s *Service) match(ctx context.Context, actor auth.Actor, filter Filter) (*matcher, error) {
	projects, err := s.projectsFor(ctx, actor, filter[ByProject])
	if err != nil {
		return nil, err
	}
	now := time.Now()
	m := &matcher{
		projects: projects, now: now.UnixMicro(), statuses: filter[ByStatus], states: filter[ByState], categories: filter[ByCategory],
		scanners: filter[ByScanner], targets: filter[ByTarget], overdue: filter.Get(ByOverdue), doubtful: filter.Get(ByDoubtful), counted: filter.Get(ByCounted),
		blocked: filter.Get(ByAlwaysBlocked),
	}
	if m.statuses == nil {
		m.statuses = []string{apitype.AlertOpen}
	}
	for _, severity := range filter[BySeverity] {
		m.severities = append(m.severities, int16(finding.Severity(severity).Rank()))
	}
	m.limitTimes(filter, now)
	if m.owns, err = s.ownerTest(ctx, actor, projects, filter[ByOwner]); err != nil {
		return nil, err
	}
	if err := s.lookUp(ctx, m, filter); err != nil {
		return nil, err
	}
	return m, s.keepThreats(ctx, m, filter)
}

func (m *matcher) limitTimes(filter Filter, now time.Time) {
	m.seen, m.ended, m.expires = always, always, always
	for key, values := range filter {
		// ParseFilter has checked that each value has the form that its key needs.
		date, _ := time.Parse(time.DateOnly, values[0])
		count, _ := strconv.Atoi(values[0])
		switch days := time.Duration(count) * gate.Day; key {
		case ByMinAge:
			m.seen.before(now.Add(-days))
		case ByMaxAge:
			m.seen.notBefore(now.Add(-days))
		case ByExpiresWithin:
			m.expires.before(now.Add(days))
		case BySeenSince:
			m.seen.notBefore(date)
		case BySeenBefore:
			m.seen.before(date)
		case ByEndedSince:
			m.ended.notBefore(date)
			m.ended.last = min(m.ended.last, alertindex.Never-1)
		case ByEndedBefore:
			m.ended.before(date)
		case ByOpenOn:
			m.seen.before(date.Add(gate.Day))
			m.ended.notBefore(date.Add(gate.Day))
		}
	}
}

func (s *Service) ownerTest(ctx context.Context, actor auth.Actor, projects []*alertindex.Project, values []string) (func(projectID, ownerID int64) bool, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var wanted []int64
	var accounts map[int64]owner
	for _, value := range values {
		var err error
		switch value {
		case Nobody:
			wanted = append(wanted, 0)
		case Mine:
			if actor.UserID != 0 {
				wanted = append(wanted, actor.UserID)
			}
		case FormerMember:
			accounts, err = s.ownersIn(ctx, projects)
		default:
			if user, failure := s.queries.UserByName(ctx, value); !errors.Is(failure, pgx.ErrNoRows) {
				wanted, err = append(wanted, user.ID), failure
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return func(projectID, ownerID int64) bool {
		return slices.Contains(wanted, ownerID) || accounts != nil && ownerID != 0 && accounts[ownerID].hasLeft(projectID)
	}, nil
}

// lookUp applies the parts of the filter that the sets know nothing of.
func (s *Service) lookUp(ctx context.Context, m *matcher, filter Filter) (err error) {
	if text := filter.Get(ByText); text != "" {
		if m.only, err = alertindex.Search(ctx, s.queries, m.projects, text); err != nil {
			return err
		}
	}
	for _, key := range []string{ByRule, ByPackage} {
		if filter.Get(key) == "" {
			continue
		}
		columns, err := alertindex.Columns(ctx, s.queries, m.projects, key == ByPackage)
		if err != nil {
			return err
		}
		found := make(map[int64][]int64, len(m.projects))
		for i, project := range m.projects {
			found[project.ID] = columns[i].With(filter.Get(key))
		}
		m.keepOnly(found)
	}
	if secretID := filter.Get(BySecret); secretID != "" {
		return s.keepSecret(ctx, m, secretID)
	}
	return nil
}

func (s *Service) keepSecret(ctx context.Context, m *matcher, secretID string) error {
	rows, err := s.queries.AlertIDsWithSecret(ctx, alertindex.IDsOf(m.projects), secretID)
	found := map[int64][]int64{}
	for _, row := range rows {
		found[row.ProjectID] = append(found[row.ProjectID], row.ID)
	}
	m.keepOnly(found)
	return err
}

// keepOnly narrows the match to some alerts, given by project. It takes over the map.
func (m *matcher) keepOnly(found map[int64][]int64) {
	for projectID, ids := range found {
		slices.Sort(ids)
		found[projectID] = slices.DeleteFunc(ids, func(id int64) bool {
			_, kept := slices.BinarySearch(m.only[projectID], id)
			return m.only != nil && !kept
		})
	}
	m.only = found
}

// withoutDeparted drops the alerts that a scan or a decision took out of the filter after the index was read.
func (m *matcher) withoutDeparted(alerts []apitype.Alert) []apitype.Alert {
	return slices.DeleteFunc(alerts, func(alert apitype.Alert) bool {
		return !allows(m.statuses, alert.Status) || !allows(m.states, string(alert.State))
	})
}

func allows[T comparable](wanted []T, value T) bool {
	return len(wanted) == 0 || slices.Contains(wanted, value)
}

func allowsAny(wanted, values []string) bool {
	return len(wanted) == 0 || slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
}

func agrees(wanted string, value bool) bool { return wanted == "" || (wanted == Yes) == value }

func (m *matcher) matchesKind(projectID int64, kind *alertindex.Kind) bool {
	severity := kind.Severity
	if m.counted == Yes {
		severity = kind.GateSeverity
	}
	return allows(m.severities, severity) && (m.owns == nil || m.owns(projectID, kind.OwnerID)) &&
		agrees(m.doubtful, kind.Doubtful) && agrees(m.blocked, kind.AlwaysBlocked) && agrees(m.counted, kind.GateSeverity != alertindex.NotCounted) &&
		allows(m.statuses, kind.Status) && allows(m.states, string(kind.State)) && allows(m.categories, kind.Category) &&
		allowsAny(m.scanners, kind.Scanners) && allowsAny(m.targets, kind.Targets)
}

// each visits every kind that has matching alerts, with its sets reduced to those. The sets are valid only during the visit.
func (m *matcher) each(visit func(project *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, count int)) {
	wholeKinds := m.only == nil && m.overdue == "" && m.seen == always && m.ended == always && m.expires == always
	var kept []alertindex.Set
	for _, project := range m.projects {
		only := m.only[project.ID]
		if m.only != nil && len(only) == 0 {
			continue
		}
		for i := range project.Kinds {
			kind := &project.Kinds[i]
			if !m.matchesKind(project.ID, kind) {
				continue
			}
			sets, count := kind.Sets, kind.Count
			if !wholeKinds {
				kept, count = m.appendMatchingSets(kept[:0], kind, only)
				sets = kept
			}
			if count > 0 {
				visit(project, kind, sets, count)
			}
		}
	}
}

func (m *matcher) appendMatchingSets(kept []alertindex.Set, kind *alertindex.Kind, only []int64) (_ []alertindex.Set, count int) {
	due := always
	switch mayBeOverdue := needsWork(kind.Status, kind.State); {
	case m.overdue == Yes && !mayBeOverdue:
		return kept, 0
	case m.overdue == Yes:
		due.last = m.now - 1
	case m.overdue != "" && mayBeOverdue:
		due.first = m.now
	}
	for i := range kind.Sets {
		set := &kind.Sets[i]
		if !m.seen.has(set.FirstSeen) || !m.ended.has(set.Ended) || !m.expires.has(set.Expires) || !due.has(set.Due) {
			continue
		}
		ordinals := set.Ordinals
		if only != nil {
			ordinals = ordinalsAmong(set, only)
		}
		if len(ordinals) > 0 {
			kept, count = append(kept, alertindex.Set{Times: set.Times, ScanID: set.ScanID, Ordinals: ordinals}), count+len(ordinals)
		}
	}
	return kept, count
}

// ordinalsAmong returns the ordinals of those alerts of the set that have one of the sorted ids.
func ordinalsAmong(set *alertindex.Set, ids []int64) (ordinals []uint32) {
	first, _ := slices.BinarySearch(ids, set.ID(0))
	ids, last := ids[first:], set.ID(len(set.Ordinals)-1)
	for i := 0; i < len(set.Ordinals) && len(ids) > 0 && ids[0] <= last; i++ {
		at, found := slices.BinarySearch(ids, set.ID(i))
		if ids = ids[at:]; found {
			ordinals = append(ordinals, set.Ordinals[i])
		}
	}
	return ordinals
}

// ids returns the matching alerts in the order of the list.
func (m *matcher) ids() []int64 {
	var all []position
	m.each(func(_ *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, _ int) {
		for _, set := range sets {
			for i := range set.Ordinals {
				all = append(all, positionOf(kind, &set, i))
			}
		}
	})
	slices.SortFunc(all, position.compare)
	return idsAt(all)
}
