// Package verdict is the one way by which a scan's gate verdict is reached, stored and announced.
// Callers that store one hold the project's lock, and then the scan's.
package verdict

import (
	"context"
	"slices"
	"time"

	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
)

// Finish stores the end of a scan, as the caller has filled it in, with its first verdict.
func Finish(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan) error {
	verdict, err := afterChange(ctx, tx, project, scan)
	if err != nil {
		return err
	}
	// Nobody waits for a recheck. The alerts that it opens are the news.
	if scan.Rechecks == 0 {
		if err := outbox.AddVerdict(ctx, tx, project, scan, verdict); err != nil {
			return err
		}
	}
	return tx.ScanFinish(ctx, db.ScanFinishParams{
		ID: scan.ID, Status: scan.Status, Gate: verdict, Cleanup: scan.Cleanup, ErrorCode: scan.ErrorCode, ErrorDetail: scan.ErrorDetail,
	})
}

// Renew stores the scan's revision, summary and next expiry with the verdict that follows from them.
func Renew(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan, announce bool) error {
	verdict, err := afterChange(ctx, tx, project, scan)
	if err != nil {
		return err
	}
	if announce {
		if err := outbox.AddVerdict(ctx, tx, project, scan, verdict); err != nil {
			return err
		}
	}
	return tx.ScanRenew(ctx, db.ScanRenewParams{
		ID: scan.ID, FindingsRevision: scan.FindingsRevision, Summary: scan.Summary, NextExpiry: scan.NextExpiry, Blocklist: scan.Blocklist,
		CopiesCheckedAt: scan.CopiesCheckedAt, Gate: verdict,
	})
}

// Rejudge renews the verdicts of the scans that stand and are not dormant, after a change of the project's settings.
// The others need nothing: whoever reads a scan gets its verdict from Of.
func Rejudge(ctx context.Context, tx *db.Queries, project db.Project) error {
	scans, err := tx.ScansLockAwake(ctx, project.ID)
	for _, scan := range scans {
		if verdict := Of(project, scan); verdict.Outcome == scan.Gate.Outcome && slices.Equal(verdict.Reasons, scan.Gate.Reasons) {
			continue
		}
		if err := Renew(ctx, tx, project, scan, true); err != nil {
			return err
		}
	}
	return err
}

// afterChange is Of for a transaction that may have changed the project's alerts since it read the project.
func afterChange(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan) (_ gate.Verdict, err error) {
	if project.Policy.FailOnOverdue {
		project, err = tx.ProjectByID(ctx, project.ID)
	}
	return Of(project, scan), err
}

// FirstDue returns the due date that a verdict on the branch must heed, if there is one. Only the default branch has any.
func FirstDue(project db.Project, branch string) *time.Time {
	if branch != project.DefaultBranch {
		return nil
	}
	return project.FirstDueAt
}

// Of judges a scan under the project's present settings.
func Of(project db.Project, scan db.Scan) gate.Verdict {
	if scan.Status == scanstatus.Pending {
		return scan.Gate
	}
	if NeedsRecount(project, scan) {
		return gate.Verdict{Outcome: gate.Pending, Reasons: []gate.Reason{{Code: "scan_pending", Message: "The policy has just changed. Ask again."}}}
	}
	if scan.Rechecks != 0 {
		project.Policy.RequiredScanners = nil // It runs only the matcher.
	}
	var lacksBaseline string
	if len(scan.Baselines) == 0 {
		lacksBaseline = scan.BaselineBranch
	}
	return gate.Evaluate(project.Policy, gate.Scan{
		Status: scan.Status, Failure: scan.ErrorDetail, Coverage: scan.Coverage, OtherBranch: IsOtherBranch(project, scan),
		All: scan.Summary.CountedAll, New: scan.Summary.CountedNew, LacksBaseline: lacksBaseline, FirstDue: FirstDue(project, scan.Branch),
	})
}

// CountingKey names what a scan's summary depends on besides the scan: the always-block list, and KEV if the policy heeds it.
func CountingKey(project db.Project) string {
	if !project.Policy.FailOnExploited {
		return project.Policy.AlwaysBlock.Key()
	}
	return project.Policy.AlwaysBlock.Key() + " KEV " + project.KevDigest
}

// NeedsRecount reports whether the scan's summary was counted under another key than today's. Any edit of the scan mends that.
func NeedsRecount(project db.Project, scan db.Scan) bool {
	return scan.Status == scanstatus.Completed && scan.Blocklist != CountingKey(project)
}

// IsOtherBranch reports whether a policy may count only the scan's new findings.
// What is new to a former default branch says nothing of the present one, and a release ships its old findings too.
func IsOtherBranch(project db.Project, scan db.Scan) bool {
	return scan.Release == "" && scan.Branch != "" && scan.Branch != project.DefaultBranch && scan.BaselineBranch == project.DefaultBranch
}
