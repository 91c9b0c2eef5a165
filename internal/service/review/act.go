package review

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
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

// act is a change of one scan, inside a transaction that holds its project's lock and then its own.
// Its reading includes what it has recorded so far.
type act struct {
	reading
	project db.Project
	scan    db.Scan
	// now is the database's time once the locks were held.
	now time.Time
}

// entry is one decision on some findings. No finding is in two entries of one revision.
type entry struct {
	Decision
	ordinals *facet.Set
}

// change runs work as one act in a transaction of its own, and returns the resulting revision.
func (s *Service) change(ctx context.Context, actor auth.Actor, role auth.Role, scanID int64, missing error, work func(*act) error) (int64, error) {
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

func (s *Service) changeIn(ctx context.Context, tx *db.Queries, actor auth.Actor, role auth.Role, scanID int64, missing error, work func(*act) error) (*facet.View, error) {
	project, err := tx.ProjectShareForScan(ctx, scanID)
	if err := Permit(actor, project.ID, role, err, missing); err != nil {
		return nil, err
	}
	locked, err := tx.ScanLock(ctx, scanID)
	if err := Permit(actor, project.ID, role, err, missing); err != nil {
		return nil, err
	}
	view, err := s.view(ctx, tx, scanID, locked.Scan.FindingsRevision)
	if err != nil {
		return nil, err
	}
	a := &act{reading{view, tx, scanID, project.ID, locked.Scan.Branch, false}, project, locked.Scan, locked.Now}
	if expired := a.Expired(a.now); !expired.IsEmpty() {
		lapse := Decision{Kind: kindExpiry, State: finding.NeedsReview, Reason: "The earlier decision expired."}
		if err := a.record(ctx, auth.System(), entry{lapse, expired}); err != nil {
			return nil, err
		}
	}
	if err := work(a); err != nil || a.View == view {
		return view, err
	}
	a.scan.FindingsRevision, a.scan.Summary, a.scan.NextExpiry = a.Revision, a.Summary(), a.NextExpiry()
	return a.View, verdict.Renew(ctx, tx, project, a.scan)
}

// record appends the entries to the history as the scan's next revision. Only undos and withdrawals mix.
func (a *act) record(ctx context.Context, actor auth.Actor, entries ...entry) (err error) {
	revision := a.Revision + 1
	rows, changes := make([]db.DecisionsCreateParams, len(entries)), make([]facet.Change, len(entries))
	for i, e := range entries {
		ordinals := e.ordinals.Clone()
		ordinals.RunOptimize()
		changes[i] = facet.Change{Ordinals: ordinals, State: e.State, ExpiresAt: e.ExpiresAt, Withdraws: e.Kind == kindWithdrawal}
		rows[i] = db.DecisionsCreateParams{
			ScanID: a.scanID, ScanRevision: revision, Kind: e.Kind, State: e.State, Reason: e.Reason, ExpiresAt: e.ExpiresAt,
			Actor: actor.Name, Client: actor.Client, OriginActor: e.OriginBy, UndoneRevision: e.undoes,
		}
		if e.OriginScanID != 0 {
			rows[i].OriginScanID = &e.OriginScanID
		}
		if rows[i].Ordinals, err = ordinals.ToBytes(); err != nil {
			return err
		}
	}
	batch := a.queries.DecisionsCreate(ctx, rows)
	batch.QueryRow(func(i int, id int64, failure error) { changes[i].ID, err = id, cmp.Or(err, failure) })
	if err = cmp.Or(err, batch.Close()); err == nil && entries[0].Kind != kindDeletion {
		err = a.link(ctx, changes, entries[0].Kind)
	}
	a.View = a.After(revision, changes...)
	return err
}

// link adds the changes to their findings' histories.
func (a *act) link(ctx context.Context, changes []facet.Change, kind string) error {
	var findingIDs, decisionIDs []int64
	var decided []bool
	for _, change := range changes {
		for iterator := change.Ordinals.Iterator(); iterator.HasNext(); {
			ordinal := iterator.Next()
			findingIDs, decisionIDs = append(findingIDs, finding.ID(a.scanID, ordinal)), append(decisionIDs, change.ID)
			decided = append(decided, a.Decided.Contains(ordinal))
		}
	}
	// An expiry or an undo in an old scan must not displace a decision that was renewed in a newer one.
	if err := a.queries.FindingDecisionsAppend(ctx, findingIDs, decisionIDs, decided); err != nil || kind != kindDecision && kind != kindReapplied {
		return err
	}
	return a.queries.StandingDecisionsSet(ctx, db.StandingDecisionsSetParams{ProjectID: a.projectID, Branch: a.branch, FindingIds: findingIDs, DecisionIds: decisionIDs})
}

// Expire ends the scan's decisions whose time has come, and returns its revision. Every reader calls it when that is due.
func (s *Service) Expire(ctx context.Context, scanID int64) (int64, error) {
	return s.change(ctx, auth.System(), auth.Viewer, scanID, ErrNoScan, func(*act) error { return nil })
}

// ExpireAll does so for scans that nobody is reading, whose verdicts others may be waiting to hear of.
func (s *Service) ExpireAll(ctx context.Context) error {
	due, err := s.queries.ScansWithExpiryDue(ctx)
	for _, scanID := range due {
		if _, failure := s.Expire(ctx, scanID); !errors.Is(failure, ErrNoScan) {
			err = errors.Join(err, failure)
		}
	}
	return err
}
