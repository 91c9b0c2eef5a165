package db

import (
	"context"
	"math"
	"time"
)

type query func(q *Queries) error

// largerBudgets replace mostBuffers for queries that change many tables.
var largerBudgets = map[string]int64{"ScanDelete": 120}

// boundedQueries must cost the same however much other data there is. Add each query that reads a table
// which grows with use, asking about the small project of seed_test.go. Changes are rolled back.
func boundedQueries(ctx context.Context) map[string]query {
	const project, scan, finding, latest int64 = 1, 1, 10_000_000, math.MaxInt64
	var (
		ids         = []int64{1}                    // The project, its scan, that scan's job or its decision.
		findingIDs  = []int64{finding, finding + 2} // Also those of their alerts.
		first, last = []int64{finding}, []int64{finding + 9_999_999}
		keys        = [][16]byte{{0xff}}
	)
	return map[string]query{
		"Findings":               func(q *Queries) error { return rowsOf(q.Findings(ctx, findingIDs)) },
		"FindingsContaining":     func(q *Queries) error { return rowsOf(q.FindingsContaining(ctx, first, last, "text")) },
		"FindingsMatching":       func(q *Queries) error { return rowsOf(q.FindingsMatching(ctx, first, last, "te.t")) },
		"FindingsDelete":         func(q *Queries) error { return q.FindingsDelete(ctx, findingIDs) },
		"FindingDecisions":       func(q *Queries) error { return rowsOf(q.FindingDecisions(ctx, finding, latest)) },
		"FindingDecisionsLatest": func(q *Queries) error { return rowsOf(q.FindingDecisionsLatest(ctx, findingIDs, latest)) },
		"Rules":                  func(q *Queries) error { return rowsOf(q.Rules(ctx, scan)) },
		"RuleText":               func(q *Queries) error { return rowsOf(q.RuleText(ctx, scan, "lint", "rule1")) },
		"Components": func(q *Queries) error {
			return rowsOf(q.Components(ctx, ComponentsParams{ScanID: scan, Text: "absent", Most: 50}))
		},
		"Facets":               func(q *Queries) error { return rowsOf(q.Facets(ctx, scan)) },
		"LayoutsOf":            func(q *Queries) error { return rowsOf(q.LayoutsOf(ctx, ids)) },
		"ScanIdentities":       func(q *Queries) error { return rowsOf(q.ScanIdentities(ctx, scan)) },
		"ScanIdentitiesAround": func(q *Queries) error { return rowsOf(q.ScanIdentitiesAround(ctx, ids, keys)) },
		"IdentityLinks":        func(q *Queries) error { return rowsOf(q.IdentityLinks(ctx, project)) },

		"AlertsByID":           func(q *Queries) error { return rowsOf(q.AlertsByID(ctx, findingIDs)) },
		"AlertsInFull":         func(q *Queries) error { return rowsOf(q.AlertsInFull(ctx, findingIDs)) },
		"AlertIDsOfIdentities": func(q *Queries) error { return rowsOf(q.AlertIDsOfIdentities(ctx, keys, project)) },
		"AlertIDsShareable":    func(q *Queries) error { return rowsOf(q.AlertIDsShareable(ctx, project, []string{"main.go"})) },
		"AlertSubjects":        func(q *Queries) error { return rowsOf(q.AlertSubjects(ctx, findingIDs)) },
		"AlertIdentities":      func(q *Queries) error { return rowsOf(q.AlertIdentities(ctx, finding)) },
		"AlertEvents":          func(q *Queries) error { return rowsOf(q.AlertEvents(ctx, finding)) },
		"ProjectHasAlerts":     func(q *Queries) error { return rowsOf(q.ProjectHasAlerts(ctx, project)) },

		"Decisions":                   func(q *Queries) error { return rowsOf(q.Decisions(ctx, ids)) },
		"DecisionsBetween":            func(q *Queries) error { return rowsOf(q.DecisionsBetween(ctx, scan, 1, 9)) },
		"DecisionsWithCopies":         func(q *Queries) error { return rowsOf(q.DecisionsWithCopies(ctx, ids)) },
		"OriginalDecisions":           func(q *Queries) error { return rowsOf(q.OriginalDecisions(ctx, ids)) },
		"OriginalDecisionsOn":         func(q *Queries) error { return rowsOf(q.OriginalDecisionsOn(ctx, project, keys)) },
		"DecidedIdentitiesOnBranches": func(q *Queries) error { return rowsOf(q.DecidedIdentitiesOnBranches(ctx, project, []string{"main"})) },
		"DecidedIdentitiesElsewhere":  func(q *Queries) error { return rowsOf(q.DecidedIdentitiesElsewhere(ctx, project, "next", "trunk")) },
		"DecidedIdentitiesFromScan":   func(q *Queries) error { return rowsOf(q.DecidedIdentitiesFromScan(ctx, scan)) },
		"ProjectHasFixedDecisions":    func(q *Queries) error { return rowsOf(q.ProjectHasFixedDecisions(ctx, project)) },

		"PartsOfRefs":            func(q *Queries) error { return rowsOf(q.PartsOfRefs(ctx, project, []string{"refs/heads/main"})) },
		"PartsAttemptedBy":       func(q *Queries) error { return rowsOf(q.PartsAttemptedBy(ctx, scan)) },
		"PartsOfDefaultBranches": func(q *Queries) error { return rowsOf(q.PartsOfDefaultBranches(ctx, ids)) },
		"PartScansBefore":        func(q *Queries) error { return rowsOf(q.PartScansBefore(ctx, 1, latest)) },

		"ScanHead":    func(q *Queries) error { return rowsOf(q.ScanHead(ctx, scan)) },
		"ScansInFull": func(q *Queries) error { return rowsOf(q.ScansInFull(ctx, ids)) },
		"ScanIDs":     func(q *Queries) error { return rowsOf(q.ScanIDs(ctx, project, latest, 50)) },
		"ScanIDsOfBranch": func(q *Queries) error {
			return rowsOf(q.ScanIDsOfBranch(ctx, ScanIDsOfBranchParams{ProjectID: project, Branch: "main", Before: latest, Most: 50}))
		},
		"ScanBranches":                 func(q *Queries) error { return rowsOf(q.ScanBranches(ctx, project)) },
		"ScansOfCommit":                func(q *Queries) error { return rowsOf(q.ScansOfCommit(ctx, project, "1")) },
		"ScansUnfinished":              func(q *Queries) error { return rowsOf(q.ScansUnfinished(ctx, ids)) },
		"ScansWithExpiryDue":           func(q *Queries) error { return rowsOf(q.ScansWithExpiryDue(ctx)) },
		"ScansUnsettledOfBranch":       func(q *Queries) error { return rowsOf(q.ScansUnsettledOfBranch(ctx, project, "main")) },
		"ScansUnsettledOfCommit":       func(q *Queries) error { return rowsOf(q.ScansUnsettledOfCommit(ctx, project, "1")) },
		"ScansWatchedWithUndoneCopies": func(q *Queries) error { return rowsOf(q.ScansWatchedWithUndoneCopies(ctx, project, "main")) },
		"UndosUnspread":                func(q *Queries) error { return rowsOf(q.UndosUnspread(ctx)) },
		"ScanListsLike":                func(q *Queries) error { return rowsOf(q.ScanListsLike(ctx, ids, "rules", "digest")) },
		"ScanDelete":                   func(q *Queries) error { return q.ScanDelete(ctx, scan) },

		"AlertAdvisories":    func(q *Queries) error { return rowsOf(q.AlertAdvisories(ctx, ids)) },
		"Watches":            func(q *Queries) error { return rowsOf(q.Watches(ctx, ids)) },
		"WatchesConfirm":     func(q *Queries) error { return q.WatchesConfirm(ctx, 2, ids) },
		"WatchSetPackages":   func(q *Queries) error { return q.WatchSetPackages(ctx, scan, new("npm\tleft\t1.0.0")) },
		"WatchLatestJob":     func(q *Queries) error { return rowsOf(q.WatchLatestJob(ctx)) },
		"RechecksOf":         func(q *Queries) error { return rowsOf(q.RechecksOf(ctx, scan)) },
		"RechecksUnfinished": func(q *Queries) error { return rowsOf(q.RechecksUnfinished(ctx)) },
		"ScansUnderWay":      func(q *Queries) error { return rowsOf(q.ScansUnderWay(ctx, project)) },

		"JobClaim": func(q *Queries) error {
			return rowsOf(q.JobClaim(ctx, JobClaimParams{Worker: "worker", Kind: "scan", Lease: time.Minute, MayWork: true}))
		},
		"JobByKey": func(q *Queries) error { return rowsOf(q.JobByKey(ctx, "ci", "scan", new("1"))) },
		"Jobs": func(q *Queries) error {
			return rowsOf(q.Jobs(ctx, JobsParams{ProjectID: project, Before: latest, Most: 50}))
		},
		"JobsActiveOn":   func(q *Queries) error { return rowsOf(q.JobsActiveOn(ctx, new(scan))) },
		"JobsActiveIn":   func(q *Queries) error { return rowsOf(q.JobsActiveIn(ctx, new(project))) },
		"AdvisoryJobs":   func(q *Queries) error { return rowsOf(q.AdvisoryJobs(ctx, 5)) },
		"MetricsOfQueue": func(q *Queries) error { return rowsOf(q.MetricsOfQueue(ctx)) },

		"AdviceLatest":      func(q *Queries) error { return rowsOf(q.AdviceLatest(ctx, scan, finding)) },
		"AdviceVerdicts":    func(q *Queries) error { return rowsOf(q.AdviceVerdicts(ctx, scan)) },
		"AdviceJobs":        func(q *Queries) error { return rowsOf(q.AdviceJobs(ctx, ids)) },
		"WebhookDeliveries": func(q *Queries) error { return rowsOf(q.WebhookDeliveries(ctx, project, 50)) },
		"AlertsInBrief":     func(q *Queries) error { return rowsOf(q.AlertsInBrief(ctx, findingIDs)) },
		"AuditEvents": func(q *Queries) error {
			return rowsOf(q.AuditEvents(ctx, AuditEventsParams{ProjectID: project, Before: latest, PageSize: 50}))
		},
	}
}
