package standing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/service/history"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
)

const codeNoScan, codeScannerMissing = "no_scan", "scanner_missing"

func (b *basis) judge() apitype.ProjectGate {
	judged := apitype.ProjectGate{
		Project: b.project.Name, Branch: b.subject.Branch, Commit: b.subject.Commit, Release: b.subject.Release,
		Unfinished: b.unfinished, Counts: gate.Counts{Severities: map[finding.Severity]int{}, Secrets: b.counts.Secrets, Blocked: b.counts.Blocked, Exploited: b.counts.Exploited}, Parts: []apitype.Part{},
	}
	for _, severity := range finding.Severities {
		judged.Counts.Severities[severity] = b.counts.Severities[severity]
		judged.Counted += b.counts.Severities[severity]
	}
	var coverage []finding.Coverage
	var shortfalls []gate.Reason
	for _, part := range b.parts {
		described, covered := b.describe(part)
		if judged.Parts, coverage = append(judged.Parts, described), append(coverage, covered...); !described.Complete {
			shortfalls = append(shortfalls, b.whyIncomplete(described, covered)...)
		}
	}
	slices.SortFunc(judged.Parts, func(a, b apitype.Part) int {
		return cmp.Or(strings.Compare(a.Target, b.Target), strings.Compare(a.Scanner, b.Scanner))
	})
	judged.Verdict = gate.Evaluate(b.project.Policy, gate.Scan{Status: scanstatus.Completed, Coverage: coverage, OtherBranch: b.otherBranch, All: b.counts, New: b.counts, FirstDue: b.firstDue()})
	switch {
	// A commit is one event, and its verdict waits for all of it. A branch always has a standing, whatever is under way.
	case b.unfinished > 0 && (b.subject.Commit != "" || len(b.parts) == 0):
		judged.Outcome, judged.Reasons = gate.Pending, []gate.Reason{{Code: "scan_pending", Message: "A scan has not finished yet."}}
	case len(b.parts) == 0:
		name := cmp.Or(b.subject.Commit, b.subject.Release, b.subject.Branch)
		judged.Outcome, judged.Reasons = gate.Incomplete, []gate.Reason{{Code: codeNoScan, Message: "There is no scan of " + name + " yet."}}
	case len(shortfalls) > 0:
		missing := slices.DeleteFunc(judged.Reasons, func(r gate.Reason) bool { return r.Code != codeScannerMissing || b.attempted(r) })
		judged.Outcome, judged.Reasons = gate.Incomplete, append(compactReasons(shortfalls), missing...)
	}
	return judged
}

// firstDue is set for the default branch, and for a commit that was scanned on it.
func (b *basis) firstDue() *time.Time {
	due := verdict.FirstDue(b.project, b.subject.Branch)
	if b.subject.Commit != "" {
		for _, scan := range b.scans {
			due = cmp.Or(due, verdict.FirstDue(b.project, scan.Branch))
		}
	}
	return due
}

// attempted reports whether the scanner that a reason calls missing has reported, though not completely.
func (b *basis) attempted(reason gate.Reason) bool {
	return slices.ContainsFunc(b.parts, func(part db.Part) bool { return !part.Failed && strings.EqualFold(part.Scanner, reason.Scanner) })
}

func compactReasons(reasons []gate.Reason) (distinct []gate.Reason) {
	for _, reason := range reasons {
		if !slices.Contains(distinct, reason) {
			distinct = append(distinct, reason)
		}
	}
	return distinct
}

// describe returns the part, and its latest attempt's coverage if that published any.
func (b *basis) describe(part db.Part) (apitype.Part, []finding.Coverage) {
	scan := b.scans[part.LatestScanID]
	described := apitype.Part{
		ID: part.ID, Target: part.Target, Source: part.Source, ScanID: scan.ID, Label: scan.Label, Commit: scan.Commit, ReportedAt: history.ReportedAt(scan),
		Outcome: finding.Failed, Complete: part.WholeScanID == part.LatestScanID, ScanIDs: append([]int64{}, part.ScanIds...), Stale: b.isStale(part),
	}
	at := slices.IndexFunc(scan.Coverage, func(c finding.Coverage) bool { return c.Scanner == part.Scanner })
	if part.Failed || at < 0 {
		return described, nil
	}
	described.Scanner, described.Outcome, described.Findings = part.Scanner, scan.Coverage[at].Outcome, scan.Coverage[at].Findings
	return described, scan.Coverage[at : at+1]
}

// isStale is false for a release or a commit, which are not expected to report again.
func (b *basis) isStale(part db.Part) bool {
	// A recheck is no report, so each part goes by the scan that was submitted.
	asSubmitted := func(part db.Part) db.Part {
		part.LatestScanID = history.Submitted(b.scans[part.LatestScanID])
		return part
	}
	all := make([]db.Part, len(b.parts))
	for i, other := range b.parts {
		all[i] = asSubmitted(other)
	}
	return b.subject.Branch != "" && hasStopped(asSubmitted(part), all, history.ReportedAt(b.scans[part.LatestScanID]))
}

// hasStopped is also true at once for an engine that a later source scan of the target no longer ran.
func hasStopped(part db.Part, all []db.Part, reportedAt time.Time) bool {
	turnedOff := part.Source && slices.ContainsFunc(all, func(other db.Part) bool {
		return other.Source && !other.Failed && other.Target == part.Target && other.LatestScanID > part.LatestScanID
	})
	return turnedOff || time.Since(reportedAt) > history.StaleAfter
}

// whyIncomplete gives the reasons that the part's latest scan gives for this scanner, and says which scan that is.
func (b *basis) whyIncomplete(part apitype.Part, coverage []finding.Coverage) []gate.Reason {
	scan := b.scans[part.ScanID]
	status := scan.Status
	if status == scanstatus.Completed {
		status = scanstatus.Partial
	}
	reasons := gate.Evaluate(b.project.Policy, gate.Scan{Status: status, Failure: scan.ErrorDetail, Coverage: coverage}).Reasons
	where := fmt.Sprint("Scan ", scan.ID)
	if part.Target != history.Repository && part.Target != "" {
		where += " of " + part.Target
	}
	for i := range reasons {
		if reasons[i].Message = where + ": " + reasons[i].Message; part.Stale {
			reasons[i].Message += " If this no longer reports, a maintainer can retire it on the project's page."
		}
	}
	return reasons
}
