package gate

import (
	"fmt"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
)

// Day is the unit of due dates and of the limit on acceptances.
const Day = 24 * time.Hour

// maxDays is ten years.
const maxDays = 3650

// CodeOverdue is the code of the reason that overdue alerts give.
const CodeOverdue = "alerts_overdue"

// FixDays is the time allowed for fixing an alert, by severity. A severity that is absent has no due date.
type FixDays map[finding.Severity]int

// Due returns the due date of an alert, or nil if it has none.
func (f FixDays) Due(severity finding.Severity, firstSeen time.Time) *time.Time {
	days, limited := f[severity]
	if !limited {
		return nil
	}
	return new(firstSeen.Add(time.Duration(days) * Day))
}

// Check refuses unknown severities and impossible numbers.
func (f FixDays) Check() error {
	for severity, days := range f {
		if severity.Rank() < 0 {
			return fault.InvalidRequest.New("%q is not a severity; use critical, high, medium, low or info.", severity)
		}
		if days < 1 || days > maxDays {
			return fault.InvalidRequest.New("The days to fix %s alerts must be from 1 to %d. Leave them out for no due date.", severity, maxDays)
		}
	}
	return nil
}

// CheckAcceptance refuses an acceptance or an exemption that would last longer than the policy allows.
func (p Policy) CheckAcceptance(state finding.State, expiresAt *time.Time, now time.Time) error {
	latest := now.Add(time.Duration(p.MaxAcceptanceDays) * Day)
	if p.MaxAcceptanceDays == 0 || !state.MayExpire() || expiresAt != nil && !expiresAt.After(latest) {
		return nil
	}
	return fault.InvalidRequest.New("The project's policy accepts a risk for at most %s. Give an expiry no later than %s.",
		plural(p.MaxAcceptanceDays, "day"), latest.UTC().Format(time.DateOnly))
}

// overdueReason gives no count, since that changes with the clock and a changed reason is announced as news.
func overdueReason(since time.Time) Reason {
	return Reason{Code: CodeOverdue, Filter: "overdue=true",
		Message: fmt.Sprintf("Alerts are overdue, the first since %s; the policy allows none.", since.UTC().Format(time.DateOnly))}
}
