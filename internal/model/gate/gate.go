// Package gate turns a project's policy and a scan's counts into a verdict.
package gate

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/scanstatus"
)

// Outcome is the verdict in a word.
type Outcome string

// The outcomes.
const (
	Pending       Outcome = "pending"
	Pass          Outcome = "pass"
	Fail          Outcome = "fail"
	Incomplete    Outcome = "incomplete"
	NotConfigured Outcome = "not_configured"
)

// Verdict is an outcome with its reasons, of which there is always at least one.
type Verdict struct {
	Outcome Outcome  `json:"outcome"`
	Reasons []Reason `json:"reasons"`
	Scope   Scope    `json:"scope,omitzero"`
}

// Reason is one thing that a person can act on.
type Reason struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Filter is the query string that lists the findings behind the reason.
	Filter string `json:"filter,omitempty"`
	// Scanner is the required one that is missing.
	Scanner string `json:"scanner,omitempty"`
}

// Counts are numbers of findings in the states that count.
type Counts struct {
	Severities map[finding.Severity]int `json:"severities"`
	Secrets    int                      `json:"secrets"`
	// Blocked are those that the policy always blocks.
	Blocked   int `json:"always_blocked,omitzero"`
	Exploited int `json:"exploited,omitzero"`
}

// Scan is what the gate knows of a finished scan.
type Scan struct {
	Status scanstatus.Status
	// Failure is the cause of a failed scan.
	Failure  string
	Coverage []finding.Coverage
	// OtherBranch is true for a scan of a named branch that is not the default one, and was compared with that.
	OtherBranch bool
	// LacksBaseline names the default branch when that had no completed scan to compare with.
	LacksBaseline string
	All, New      Counts
	// FirstDue is the earliest due date among the alerts that count. It is set for the default branch only.
	FirstDue *time.Time
}

// Evaluate judges a finished scan.
func Evaluate(policy Policy, scan Scan) Verdict {
	outcome, reasons := judge(policy, scan)
	return Verdict{Outcome: outcome, Reasons: reasons, Scope: ScopeOf(scan.Coverage)}
}

func judge(policy Policy, scan Scan) (Outcome, []Reason) {
	if scan.Status != scanstatus.Completed {
		return Incomplete, whyIncomplete(scan)
	}
	if policy.Off {
		return NotConfigured, []Reason{{Code: "gate_off", Message: "A maintainer turned this project's gate off."}}
	}
	if missing := missingScanners(policy, scan); len(missing) > 0 {
		return Incomplete, missing
	}
	onlyNew := policy.OnlyNew && scan.OtherBranch
	counts, which := scan.All, ""
	if onlyNew {
		counts, which = scan.New, "new "
	}
	var reasons []Reason
	for _, severity := range finding.Severities {
		if most, limited := policy.Most[severity]; limited && counts.Severities[severity] > most {
			found := plural(counts.Severities[severity], which+string(severity)+" finding")
			reasons = append(reasons, Reason{Code: "too_many_findings", Message: fmt.Sprintf("%s; the policy allows %s.", found, allowance(most)),
				Filter: filter("severity", string(severity), onlyNew)})
		}
	}
	if policy.FailOnExploited && counts.Exploited > 0 {
		reasons = append(reasons, Reason{Code: "known_exploited", Message: plural(counts.Exploited, which+"finding") + " known to be exploited; the policy allows none.",
			Filter: filter("exploited", "true", onlyNew)})
	}
	if policy.FailOnSecrets && counts.Secrets > 0 {
		reasons = append(reasons, Reason{Code: "secrets_found", Message: plural(counts.Secrets, which+"secret") + "; the policy allows none.",
			Filter: filter("category", string(finding.Secret), onlyNew) + "&doubtful=false"})
	}
	if counts.Blocked > 0 {
		reasons = append(reasons, blockedReason(counts.Blocked, which, onlyNew))
	}
	if policy.FailOnOverdue && scan.FirstDue != nil && scan.FirstDue.Before(time.Now()) {
		reasons = append(reasons, overdueReason(*scan.FirstDue))
	}
	if len(reasons) > 0 && onlyNew && scan.LacksBaseline != "" {
		reasons = append(reasons, Reason{Code: "no_baseline", Message: fmt.Sprintf(
			"All are new, because %s had no completed scan by these scanners. Scan it, or correct the project's default branch, and then scan this branch again.", scan.LacksBaseline)})
	}
	if len(reasons) > 0 {
		return Fail, reasons
	}
	return Pass, []Reason{{Code: "within_policy", Message: "The " + which + "findings that count are within the policy."}}
}

func whyIncomplete(scan Scan) []Reason {
	switch scan.Status {
	case scanstatus.Cancelled:
		return []Reason{{Code: "scan_cancelled", Message: "The scan was cancelled. Submit it again."}}
	case scanstatus.Failed:
		return []Reason{{Code: "scan_failed", Message: "The scan failed: " + scan.Failure}}
	}
	var reasons []Reason
	for _, coverage := range scan.Coverage {
		if coverage.Outcome.Whole() {
			continue
		}
		open := coverage.OpenGaps()
		if reasons = append(reasons, gapReasons(open)...); len(open) > 0 && len(coverage.Problems) == 0 {
			continue
		}
		message := fmt.Sprintf("%s did not cover everything (%s).", coverage.Scanner, strings.ReplaceAll(string(coverage.Outcome), "_", " "))
		for _, sentence := range slices.Concat(coverage.Problems[:min(1, len(coverage.Problems))], []string{coverage.Remedy}) {
			if sentence != "" {
				message += " " + strings.TrimSuffix(sentence, ".") + "."
			}
		}
		reasons = append(reasons, Reason{Code: "scan_partial", Message: message})
	}
	if len(reasons) == 0 {
		return []Reason{{Code: "scan_partial", Message: "No scanner examined the input. Enable an engine that applies to it, or submit a report with a run in it."}}
	}
	return reasons
}

func missingScanners(policy Policy, scan Scan) []Reason {
	var reasons []Reason
	for _, required := range policy.RequiredScanners {
		ended := func(outcome finding.Outcome) bool {
			return slices.ContainsFunc(scan.Coverage, func(c finding.Coverage) bool { return c.Outcome == outcome && strings.EqualFold(c.Scanner, required) })
		}
		switch {
		case ended(finding.Covered):
		case ended(finding.NotApplicable):
			reasons = append(reasons, Reason{Code: "scanner_missing", Scanner: required,
				Message: fmt.Sprintf("The policy requires %s, which found nothing to examine. Check the input and the exclusions, or stop requiring it.", required)})
		default:
			reasons = append(reasons, Reason{Code: "scanner_missing", Scanner: required,
				Message: fmt.Sprintf("The policy requires %s, which this scan lacks. Submit its report with the others, or enable its engine.", required)})
		}
	}
	return reasons
}

func filter(facet, value string, onlyNew bool) string {
	query := url.Values{facet: {value}, "state": finding.CountedStates()}
	if onlyNew {
		query.Set("new", "true")
	}
	return query.Encode()
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

func allowance(most int) string {
	if most == 0 {
		return "none"
	}
	return humanize.Comma(int64(most))
}
