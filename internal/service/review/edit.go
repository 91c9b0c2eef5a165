package review

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// The kinds of entry in a scan's history.
const (
	kindDecision  = "decision"
	kindReapplied = "reapplied"
	kindExpiry    = "expiry"
	kindDeletion  = "deletion"
	// An undo gives findings the decision that they had before. A withdrawal is for those that had none.
	kindUndo       = "undo"
	kindWithdrawal = "withdrawal"
)

// edit is a change of one scan, inside a transaction that holds its project's lock and then its own.
// Its snapshot includes what it has recorded so far.
type edit struct {
	snapshot
	project db.Project
	scan    db.Scan
	// now is the database's time once the locks were held.
	now time.Time
}

// entry is one decision on some findings. No finding is in two entries of one revision.
type entry struct {
	apitype.Decision
	ordinals *facet.Set
	// undoes is the collection revision whose decision an undo or a withdrawal takes back.
	undoes *int64
}

// change runs work as one edit in a transaction of its own, and returns the resulting revision.
func (s *Service) change(ctx context.Context, actor auth.Actor, role auth.Role, scanID int64, missing error, work func(*edit) error) (int64, error) {
	var view *facet.View
	err := postgres.InTx(ctx, s.pool, func(tx pgx.Tx) (err error) {
		view, err = s.changeIn(ctx, db.New(tx), actor, role, scanID, missing, work)
		return err
	})
	if err != nil {
		return 0, err
	}
	if view.Revision > 0 {
		s.remember(scanID, view)
	}
	return view.Revision, nil
}

func (s *Service) changeIn(ctx context.Context, tx *db.Queries, actor auth.Actor, role auth.Role, scanID int64, missing error, work func(*edit) error) (*facet.View, error) {
	project, err := tx.ProjectShareForScan(ctx, scanID)
	if err := access.Check(actor, project.ID, role, err, missing); err != nil {
		return nil, err
	}
	locked, err := tx.ScanLock(ctx, scanID)
	if err := access.Check(actor, project.ID, role, err, missing); err != nil {
		return nil, err
	}
	view, err := s.view(ctx, tx, scanID, locked.Scan.FindingsRevision)
	if err != nil {
		return nil, err
	}
	e := &edit{snapshot{view, tx, scanID, project.ID, locked.Scan.Branch, false}, project, locked.Scan, locked.Now}
	if expired := e.Expired(e.now); !expired.IsEmpty() {
		lapse := apitype.Decision{Kind: kindExpiry, State: finding.NeedsReview, Reason: "The earlier decision expired."}
		if err := e.record(ctx, auth.System(), entry{Decision: lapse, ordinals: expired}); err != nil {
			return nil, err
		}
	}
	if err := work(e); err != nil || e.View == view {
		return view, err
	}
	e.scan.FindingsRevision, e.scan.Summary, e.scan.NextExpiry = e.Revision, e.Summary(), e.NextExpiry()
	return e.View, verdict.Renew(ctx, tx, project, e.scan)
}

// record appends the entries to the history as the scan's next revision. Only undos and withdrawals mix.
func (e *edit) record(ctx context.Context, actor auth.Actor, entries ...entry) (err error) {
	revision := e.Revision + 1
	rows, changes := make([]db.DecisionsCreateParams, len(entries)), make([]facet.Change, len(entries))
	for i, item := range entries {
		ordinals := item.ordinals.Clone()
		ordinals.RunOptimize()
		changes[i] = facet.Change{Ordinals: ordinals, State: item.State, ExpiresAt: item.ExpiresAt, Withdraws: item.Kind == kindWithdrawal}
		rows[i] = db.DecisionsCreateParams{
			ScanID: e.scanID, ScanRevision: revision, Kind: item.Kind, State: item.State, Reason: item.Reason, ExpiresAt: item.ExpiresAt,
			Actor: actor.Name, Client: actor.Client, OriginActor: item.OriginBy, UndoneRevision: item.undoes,
		}
		if item.OriginScanID != 0 {
			rows[i].OriginScanID = &item.OriginScanID
		}
		if rows[i].Ordinals, err = ordinals.ToBytes(); err != nil {
			return err
		}
	}
	batch := e.queries.DecisionsCreate(ctx, rows)
	batch.QueryRow(func(i int, id int64, failure error) { changes[i].ID, err = id, cmp.Or(err, failure) })
	if err = cmp.Or(err, batch.Close()); err == nil && entries[0].Kind != kindDeletion {
		err = e.link(ctx, changes, entries[0].Kind)
	}
	e.View = e.After(revision, changes...)
	return err
}

// link adds the changes to their findings' histories.
func (e *edit) link(ctx context.Context, changes []facet.Change, kind string) error {
	var findingIDs, decisionIDs []int64
	var decided []bool
	for _, change := range changes {
		for iterator := change.Ordinals.Iterator(); iterator.HasNext(); {
			ordinal := iterator.Next()
			findingIDs, decisionIDs = append(findingIDs, finding.ID(e.scanID, ordinal)), append(decisionIDs, change.ID)
			decided = append(decided, e.Decided.Contains(ordinal))
		}
	}
	// An expiry or an undo in an old scan must not displace a decision that was renewed in a newer one.
	if err := e.queries.FindingDecisionsAppend(ctx, findingIDs, decisionIDs, decided); err != nil || kind != kindDecision && kind != kindReapplied {
		return err
	}
	return e.queries.StandingDecisionsSet(ctx, db.StandingDecisionsSetParams{ProjectID: e.projectID, Branch: e.branch, FindingIds: findingIDs, DecisionIds: decisionIDs})
}

// Expire ends the scan's decisions whose time has come, and returns its revision. Every reader calls it when that is due.
func (s *Service) Expire(ctx context.Context, scanID int64) (int64, error) {
	return s.change(ctx, auth.System(), auth.Viewer, scanID, access.ErrNoScan, func(*edit) error { return nil })
}

// ExpireAll does so for scans that nobody is snapshot, whose verdicts others may be waiting to hear of.
func (s *Service) ExpireAll(ctx context.Context) error {
	due, err := s.queries.ScansWithExpiryDue(ctx)
	for _, scanID := range due {
		if _, failure := s.Expire(ctx, scanID); !errors.Is(failure, access.ErrNoScan) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
