package review

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/facet"
	"vaglio/internal/service/access"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
)

// Session changes the scans of one project inside a transaction that holds the project's lock.
type Session struct {
	*history.Tx
	service *Service
}

// Open starts a session for a project that the transaction has locked. Call Committed once the transaction has.
func (s *Service) Open(ctx context.Context, tx *db.Queries, project db.Project) (*Session, error) {
	begun, err := history.Begin(ctx, tx, s.scans, project)
	return &Session{begun, s}, err
}

// change runs work as one edit in a transaction of its own, and returns the resulting revision.
func (s *Service) change(ctx context.Context, actor auth.Actor, role auth.Role, scanID int64, missing error, work func(*edit) error) (revision int64, err error) {
	head, err := s.queries.ScanHead(ctx, scanID)
	if err := access.Check(actor, head.ProjectID, role, err, missing); err != nil {
		return 0, err
	}
	var session *Session
	err = postgres.InProjectTx(ctx, s.pool, head.ProjectID, func(transaction pgx.Tx) error {
		tx := db.New(transaction)
		project, err := tx.ProjectLockForScan(ctx, scanID)
		if err := access.Check(actor, project.ID, role, err, missing); err != nil {
			return err
		}
		if session, err = s.Open(ctx, tx, project); err != nil {
			return err
		}
		scan, err := session.edit(ctx, scanID, work)
		if errors.Is(err, pgx.ErrNoRows) {
			return missing // It was deleted while we waited for the lock.
		}
		revision = scan.FindingsRevision
		return err
	})
	if err != nil {
		return 0, err
	}
	session.Committed()
	return revision, nil
}

// edit locks a scan, settles it, runs work, and stores the summary and the verdict that follow. It returns the scan's row.
func (n *Session) edit(ctx context.Context, scanID int64, work func(*edit) error) (db.Scan, error) {
	locked, err := n.Queries.ScanLock(ctx, scanID)
	if err != nil {
		return db.Scan{}, err
	}
	before, err := n.ScanAt(ctx, scanID, locked.Scan.FindingsRevision)
	if err != nil {
		return db.Scan{}, err
	}
	e := &edit{snapshot: snapshot{Scan: before, queries: n.Queries, projectID: n.Project.ID, branch: locked.Scan.Branch}, session: n, row: locked.Scan, now: locked.Now}
	if locked.UndoneSince {
		if err := e.withdrawUndoneCopies(ctx); err != nil {
			return db.Scan{}, err
		}
	}
	if expired := e.Expired(e.now); !expired.IsEmpty() {
		if err := e.record(ctx, auth.System(), lapseOf(expired)); err != nil {
			return db.Scan{}, err
		}
	}
	settled := e.Scan
	blocklist := verdict.CountingKey(n.Project)
	if err := work(e); err != nil || e.Scan == before && !locked.UndoneSince && (e.row.Blocklist == blocklist || e.Revision == 0) {
		return e.row, err
	}
	if len(e.Copies) > 0 || e.row.CopiesCheckedAt != nil {
		e.row.CopiesCheckedAt = &e.now
	}
	if e.row.Summary, err = n.Summarise(ctx, e.Scan); err != nil {
		return e.row, err
	}
	e.row.FindingsRevision, e.row.NextExpiry, e.row.Blocklist = e.Revision, e.NextExpiry(), blocklist
	// Settling or recounting a scan that is superseded or dormant is no news.
	return e.row, verdict.Renew(ctx, n.Queries, n.Project, e.row, !e.row.Superseded && !e.row.Dormant || e.Scan != settled)
}

// Decide records one decision on some findings of a scan, whatever their revisions, and returns the scan's new revision.
// The caller has checked the actor's role, and that the actor saw what the decision replaces.
func (n *Session) Decide(ctx context.Context, actor auth.Actor, scanID int64, ordinals *facet.Set, choice Choice) (int64, error) {
	scan, err := n.edit(ctx, scanID, func(e *edit) error {
		decision, err := e.session.Check(choice, e.now)
		if err != nil {
			return err
		}
		return e.record(ctx, actor, entry{Decision: decision, ordinals: ordinals})
	})
	return scan.FindingsRevision, err
}

// Undo is Service.Undo as a part of the session. The caller has checked the actor's role.
func (n *Session) Undo(ctx context.Context, actor auth.Actor, scanID, revision int64) error {
	_, err := n.edit(ctx, scanID, func(e *edit) error {
		_, err := e.undo(ctx, actor, revision)
		return err
	})
	return err
}
