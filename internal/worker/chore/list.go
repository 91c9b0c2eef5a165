package chore

import (
	"context"
	"time"

	"vaglio/internal/queue/roster"
	"vaglio/internal/service/app"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/blob"
	"vaglio/internal/store/db"
	"vaglio/internal/worker/retention"
)

const (
	sweepInterval = 10 * time.Minute
	// deadlineInterval is also how long deadlines are gathered into one message.
	deadlineInterval = 5 * time.Minute
)

// Options are the operator's choices that decide which chores run.
type Options struct {
	Offline bool
	// Retention is the age at which scans and jobs are deleted, or 0 to keep all.
	Retention time.Duration
}

// List returns the chores that keep the database in order.
func List(services *app.App, options Options) []Chore {
	chores := []Chore{
		CompleteHistory(services), ExpireDecisions(services), RemindOfDeadlines(services), JudgeOverdueAlerts(services),
		DisableFailedEngines(services), SweepUploads(services), SweepAdvisories(services), SweepAccounts(services), ScheduleWatch(services),
		FollowCatalogue(services), MarkDormantBranches(services), SpreadUndos(services),
	}
	if !options.Offline {
		chores = append(chores, ScheduleAdvisoryUpdate(services))
	}
	if options.Retention != 0 {
		chores = append(chores, DeleteOldScans(services, options.Retention))
	}
	return chores
}

// CompleteHistory works out the standing and the alerts of scans from before those were kept.
func CompleteHistory(services *app.App) Chore {
	return Chore{Name: "complete history", Interval: sweepInterval, AtStart: true, Do: func(ctx context.Context) error {
		return history.CatchUp(ctx, services.Pool, services.Evidence, func(int64) bool { return true })
	}}
}

// ExpireDecisions ends acceptances whose time is up, so that a changed verdict is announced even if nobody reads the scan.
func ExpireDecisions(services *app.App) Chore {
	return Chore{Name: "expire decisions", Interval: 5 * time.Second, Do: services.Review.ExpireAll}
}

// SpreadUndos withdraws the copies of undone decisions from other branches, for the same reason.
func SpreadUndos(services *app.App) Chore {
	return Chore{Name: "spread undos", Interval: 5 * time.Second, Do: services.Review.SpreadUndos}
}

// RemindOfDeadlines tells webhooks of alerts that have fallen due, and of acceptances that end soon.
func RemindOfDeadlines(services *app.App) Chore {
	return Chore{Name: "remind of deadlines", Interval: deadlineInterval, AtStart: true, Do: services.Webhooks.Remind}
}

// JudgeOverdueAlerts announces the verdicts that a passed due date has changed.
func JudgeOverdueAlerts(services *app.App) Chore {
	return Chore{Name: "judge overdue alerts", Interval: deadlineInterval, AtStart: true, Do: func(ctx context.Context) error {
		return verdict.RejudgeOverdue(ctx, services.Pool)
	}}
}

// MarkDormantBranches keeps branches that stopped reporting from slowing their project and flooding its webhooks.
func MarkDormantBranches(services *app.App) Chore {
	return Chore{Name: "mark dormant branches", Interval: time.Hour, AtStart: true, Do: func(ctx context.Context) error {
		return history.MarkDormant(ctx, services.Pool)
	}}
}

// DisableFailedEngines takes an engine that failed its canary from the projects that got it while it was being tested.
func DisableFailedEngines(services *app.App) Chore {
	return Chore{Name: "disable failed engines", Interval: roster.Interval, Do: services.Projects.DisableFailedEngines}
}

// SweepUploads deletes the stored parts of uploads that broke off.
func SweepUploads(services *app.App) Chore {
	return Chore{Name: "sweep uploads", Interval: sweepInterval, AtStart: true, Do: func(ctx context.Context) error {
		return blob.Sweep(ctx, db.New(services.Pool))
	}}
}

// SweepAdvisories deletes advisory data that no scan can use any more.
func SweepAdvisories(services *app.App) Chore {
	return Chore{Name: "sweep advisories", Interval: sweepInterval, AtStart: true, Do: services.Advisories.Sweep}
}

// SweepAccounts deletes expired links, tokens and sessions.
func SweepAccounts(services *app.App) Chore {
	return Chore{Name: "sweep accounts", Interval: sweepInterval, Do: services.Auth.Sweep}
}

// ScheduleAdvisoryUpdate queues a download of advisories when one is due.
func ScheduleAdvisoryUpdate(services *app.App) Chore {
	return Chore{Name: "schedule an update", Interval: time.Minute, Do: func(ctx context.Context) error {
		return services.Advisories.Schedule(ctx, false)
	}}
}

// DeleteOldScans deletes the scans and jobs that are older than keep and no longer needed.
func DeleteOldScans(services *app.App, keep time.Duration) Chore {
	return Chore{Name: "retention", Interval: time.Hour, AtStart: true, Do: func(ctx context.Context) error {
		return retention.Sweep(ctx, services.Pool, services.Evidence, keep)
	}}
}

// ScheduleWatch has the standing SBOMs compared with advisory data that they have not been matched against.
func ScheduleWatch(services *app.App) Chore {
	return Chore{Name: "schedule a watch", Interval: 3 * time.Second, Do: services.Advisories.ScheduleWatch}
}

// FollowCatalogue judges projects again when the list of known exploited vulnerabilities has changed.
func FollowCatalogue(services *app.App) Chore {
	return Chore{Name: "follow the KEV list", Interval: 3 * time.Second, Do: services.Review.FollowCatalogue}
}
