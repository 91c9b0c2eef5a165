package alert

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/store/alertindex"
	"vaglio/internal/store/db"
)

// maxDecided bounds one decision, which keeps all of its projects locked until it is done.
const maxDecided = 100_000

// Request is a decision on some alerts, of any projects.
type Request struct {
	review.Choice
	// Alerts names them, each with the revision that was seen.
	Alerts []review.Expected
	// Filter, unless it is nil, chooses them instead. Seen then comes from the list that the reviewer looked at.
	Filter Filter
	Seen   Seen
	// LeaveOutChanged decides the others when some alerts are in the way. Otherwise that refuses the whole request.
	LeaveOutChanged bool
	// Key makes the request safe to repeat: the same one with the same key gets the first answer.
	Key string
}

func (r Request) digest() []byte {
	if r.Key == "" {
		return nil
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v %v %q %v", r.Key, r.State, r.Reason, r.ExpiresAt, r.Alerts, map[string][]string(r.Filter), r.LeaveOutChanged))
	return sum[:]
}

// ConflictError refuses a decision that would replace something that the reviewer has not seen.
type ConflictError struct {
	// IDs are the alerts in the way, and Others the number that could be decided.
	IDs    []int64
	Others int
	first  db.Alert
}

func (c *ConflictError) Error() string { return c.Unwrap().Error() }

func (c *ConflictError) Unwrap() error {
	more := ""
	if len(c.IDs) > 1 {
		more = fmt.Sprintf(" %d more changed too.", len(c.IDs)-1)
	}
	return fault.RevisionConflict.New("Alert %d is at revision %d, and is %s.%s Nothing was changed.", c.first.ID, c.first.Revision, c.first.State, more).At(int64(c.first.Revision))
}

// Decide records a decision on all of an alert's current findings, provided that the alert is still at that revision.
func (s *Service) Decide(ctx context.Context, actor auth.Actor, id int64, revision int32, choice review.Choice) (apitype.Alert, error) {
	if _, err := s.DecideAll(ctx, actor, Request{Choice: choice, Alerts: []review.Expected{{ID: id, Revision: revision}}}); err != nil {
		return apitype.Alert{}, err
	}
	return s.loadOne(ctx, id)
}

// DecideAll records one decision on all the alerts, or on none. If there are none to decide, the result has no ID.
func (s *Service) DecideAll(ctx context.Context, actor auth.Actor, request Request) (made apitype.AlertDecision, err error) {
	choose := s.named
	if request.Filter != nil {
		choose = s.matching
	}
	chosen, err := choose(ctx, actor, request)
	if err != nil {
		return made, err
	}
	if len(chosen.ids) > maxDecided {
		return made, fault.InvalidRequest.New("One decision takes at most %d alerts. Narrow the filter, as to one project.", maxDecided)
	}
	err = s.change(ctx, actor, chosen.projectIDs, func(tx *db.Queries, sessions map[int64]*review.Session) error {
		if earlier, err := tx.AlertDecisionByRequest(ctx, actor.Client, request.digest()); !errors.Is(err, pgx.ErrNoRows) {
			made = describeDecision(earlier)
			return err
		}
		alerts, err := chosen.unchanged(ctx, tx, request.LeaveOutChanged)
		if err != nil || len(alerts) == 0 {
			return err
		}
		made, err = record(ctx, tx, sessions, actor, request, alerts)
		return err
	})
	return made, err
}

// selection is the alerts that a request is about, before their projects are locked.
type selection struct {
	ids, projectIDs []int64
	// wasSeen reports whether the reviewer saw the alert as it is now.
	wasSeen func(db.Alert) bool
}

func (s *Service) named(ctx context.Context, actor auth.Actor, request Request) (chosen selection, err error) {
	revisions := map[int64]int32{}
	for _, expected := range request.Alerts {
		revisions[expected.ID] = expected.Revision
	}
	chosen.ids = slices.Collect(maps.Keys(revisions))
	chosen.wasSeen = func(alert db.Alert) bool { return alert.Revision == revisions[alert.ID] }
	rows, err := s.queries.AlertProjects(ctx, chosen.ids)
	if err != nil {
		return chosen, err
	}
	projects := map[int64]bool{}
	for _, row := range rows {
		projects[row.ProjectID] = true
	}
	chosen.projectIDs = slices.Collect(maps.Keys(projects))
	if len(rows) < len(chosen.ids) || slices.ContainsFunc(chosen.projectIDs, func(id int64) bool { return !actor.Can(id, auth.Viewer) }) {
		return chosen, errNoAlert
	}
	return chosen, s.review.BringUpToDate(ctx, func(id int64) bool { return projects[id] })
}

// matching chooses the open alerts that match, in the projects that the actor reviews.
func (s *Service) matching(ctx context.Context, actor auth.Actor, request Request) (chosen selection, err error) {
	m, err := s.match(ctx, actor, request.Filter)
	if err != nil {
		return chosen, err
	}
	m.each(func(project *alertindex.Project, kind *alertindex.Kind, sets []alertindex.Set, _ int) {
		if kind.Status != apitype.AlertOpen || !actor.Can(project.ID, auth.Reviewer) {
			return
		}
		chosen.projectIDs = append(chosen.projectIDs, project.ID)
		for _, set := range sets {
			for i := range set.Ordinals {
				chosen.ids = append(chosen.ids, set.ID(i))
			}
		}
	})
	// A decision can hide among undecided alerts, on another page or inside a group. It is replaced only if the filter asks for decided ones.
	amongUndecided := allows(request.Filter[ByState], string(finding.Open))
	chosen.wasSeen = func(alert db.Alert) bool {
		return alert.ChangedIn <= request.Seen.revisionOf(alert.ProjectID) && (alert.State == finding.Open || !amongUndecided)
	}
	return chosen, nil
}

// unchanged reads the alerts under their projects' locks, and returns those that may be decided.
func (c selection) unchanged(ctx context.Context, tx *db.Queries, leaveOutChanged bool) (alerts []db.Alert, err error) {
	current, err := tx.AlertsByID(ctx, c.ids)
	if err != nil {
		return nil, err
	}
	var conflict ConflictError
	for _, alert := range current {
		switch {
		case !c.wasSeen(alert):
			if conflict.IDs = append(conflict.IDs, alert.ID); len(conflict.IDs) == 1 {
				conflict.first = alert
			}
		case alert.Status != apitype.AlertOpen:
			return nil, fault.InvalidRequest.New("Alert %d is %s, so it has no findings to decide.", alert.ID, alert.Status)
		default:
			alerts = append(alerts, alert)
		}
	}
	if conflict.Others = len(alerts); len(conflict.IDs) > 0 && !leaveOutChanged {
		return nil, &conflict
	}
	return alerts, nil
}

// record decides the alerts' findings, scan by scan, and notes the revisions that an undo needs.
func record(ctx context.Context, tx *db.Queries, sessions map[int64]*review.Session, actor auth.Actor, request Request, alerts []db.Alert) (apitype.AlertDecision, error) {
	made := db.AlertDecisionCreateParams{
		Client: actor.Client, Request: request.digest(), State: request.State, Alerts: int32(len(alerts)), FirstAlertID: alerts[0].ID,
		ProjectIds: []int64{}, ScanIds: []int64{}, ScanRevisions: []int64{},
	}
	for projectID, own := range byProject(alerts) {
		session := sessions[projectID]
		byScan, err := findingsByScan(ctx, session, own)
		if err != nil {
			return apitype.AlertDecision{}, err
		}
		for _, scanID := range slices.Sorted(maps.Keys(byScan)) {
			revision, err := session.Decide(ctx, actor, scanID, byScan[scanID], request.Choice)
			if err != nil {
				return apitype.AlertDecision{}, err
			}
			made.ProjectIds, made.ScanIds, made.ScanRevisions = append(made.ProjectIds, projectID), append(made.ScanIds, scanID), append(made.ScanRevisions, revision)
		}
	}
	row, err := tx.AlertDecisionCreate(ctx, made)
	return describeDecision(row), err
}

func byProject(alerts []db.Alert) map[int64][]db.Alert {
	grouped := map[int64][]db.Alert{}
	for _, alert := range alerts {
		grouped[alert.ProjectID] = append(grouped[alert.ProjectID], alert)
	}
	return grouped
}

func findingsByScan(ctx context.Context, session *review.Session, alerts []db.Alert) (map[int64]*facet.Set, error) {
	located, err := session.LocateAll(ctx, alerts)
	byScan := map[int64]*facet.Set{}
	for _, findings := range located {
		for _, l := range findings {
			scanID, ordinal := finding.Split(l.FindingID)
			if byScan[scanID] == nil {
				byScan[scanID] = roaring.New()
			}
			byScan[scanID].Add(ordinal)
		}
	}
	return byScan, err
}
