// Package verdict is the one way by which a scan's gate verdict is reached, stored and announced.
// Callers that store one hold the project's lock, and then the scan's.
package verdict

import (
	"context"
	"slices"

	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/webhook"
	"vaglio/internal/store/db"
)

// Finish stores the end of a scan, as the caller has filled it in, with its first verdict.
func Finish(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan) error {
	verdict := Of(project, scan)
	if err := webhook.Announce(ctx, tx, project, scan, verdict); err != nil {
		return err
	}
	return tx.ScanFinish(ctx, db.ScanFinishParams{
		ID: scan.ID, Status: scan.Status, Gate: verdict, Cleanup: scan.Cleanup, ErrorCode: scan.ErrorCode, ErrorDetail: scan.ErrorDetail,
	})
}

// Renew stores the scan's revision, summary and next expiry with the verdict that follows from them.
func Renew(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan, announce bool) error {
	verdict := Of(project, scan)
	if announce {
		if err := webhook.Announce(ctx, tx, project, scan, verdict); err != nil {
			return err
		}
	}
	return tx.ScanRenew(ctx, db.ScanRenewParams{
		ID: scan.ID, FindingsRevision: scan.FindingsRevision, Summary: scan.Summary, NextExpiry: scan.NextExpiry, Gate: verdict,
	})
}

// Rejudge renews the verdicts of the scans that stand, after a change of the project's settings.
// The others need nothing: whoever reads a scan gets its verdict from Of.
func Rejudge(ctx context.Context, tx *db.Queries, project db.Project) error {
	scans, err := tx.ScansLockStanding(ctx, project.ID)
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

// Of judges a scan under the project's present settings.
func Of(project db.Project, scan db.Scan) gate.Verdict {
	if scan.Status == scanstatus.Pending {
		return scan.Gate
	}
	var lacksBaseline string
	if len(scan.Baselines) == 0 {
		lacksBaseline = scan.BaselineBranch
	}
	return gate.Evaluate(project.Policy, gate.Scan{
		Status: scan.Status, Failure: scan.ErrorDetail, Coverage: scan.Coverage, OtherBranch: IsOtherBranch(project, scan),
		All: scan.Summary.CountedAll, New: scan.Summary.CountedNew, LacksBaseline: lacksBaseline,
	})
}

// IsOtherBranch reports whether a policy may count only the scan's new findings.
// What is new to a former default branch says nothing of the present one.
func IsOtherBranch(project db.Project, scan db.Scan) bool {
	return scan.Branch != "" && scan.Branch != project.DefaultBranch && scan.BaselineBranch == project.DefaultBranch
}
