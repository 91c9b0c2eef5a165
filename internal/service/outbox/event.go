package outbox

import (
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/store/db"
)

// The types of event.
const (
	VerdictReached      = "verdict.reached"
	VerdictChanged      = "verdict.changed"
	AlertsOpened        = "alerts.opened"
	AlertsAssigned      = "alerts.assigned"
	AlertsOverdue       = "alerts.overdue"
	AcceptancesExpiring = "acceptances.expiring"
	Test                = "test"
)

// Types lists the events that a webhook can choose. Every webhook gets its own tests.
var Types = []string{VerdictReached, VerdictChanged, AlertsOpened, AlertsAssigned, AlertsOverdue, AcceptancesExpiring}

// Event is what a receiver is told. It is stored as JSON, so fields may be added but not renamed.
type Event struct {
	Type      string        `json:"type"`
	Timestamp time.Time     `json:"timestamp"`
	Project   string        `json:"project"`
	Scan      *Scan         `json:"scan,omitempty"`
	Gate      *gate.Verdict `json:"gate,omitempty"`
	// Previous is the outcome that a change replaced.
	Previous gate.Outcome `json:"previous_outcome,omitempty"`
	Alerts   *Alerts      `json:"alerts,omitempty"`
	// Owner is who was given the alerts, and By is who gave them.
	Owner string `json:"owner,omitempty"`
	By    string `json:"by,omitempty"`
}

// Scan is the one that was judged, or that opened the alerts.
type Scan struct {
	ID       int64             `json:"id"`
	Status   scanstatus.Status `json:"status"`
	Branch   string            `json:"branch"`
	Commit   string            `json:"commit"`
	Revision int64             `json:"findings_revision"`
	Total    int               `json:"total"`
	Counted  int               `json:"counted"`
}

func describeScan(scan db.Scan) *Scan {
	return &Scan{
		ID: scan.ID, Status: scan.Status, Branch: scan.Branch, Commit: scan.Commit,
		Revision: scan.FindingsRevision, Total: scan.Summary.Total, Counted: scan.Summary.Counted,
	}
}

// Alerts sums up the alerts that one event is about.
type Alerts struct {
	Count       int                      `json:"count"`
	Severities  map[finding.Severity]int `json:"severities"`
	Regressions int                      `json:"regressions,omitzero"`
	// Items are the worst few.
	Items []Alert `json:"items"`
}

// Alert is one of them.
type Alert struct {
	ID         int64            `json:"id"`
	Severity   finding.Severity `json:"severity"`
	Regression bool             `json:"regression,omitzero"`

	// The rest is filled in for each delivery and never stored, so that deleting a finding leaves no copy of it here.
	Rule      string     `json:"rule,omitempty"`
	Path      string     `json:"path,omitempty"`
	Line      int32      `json:"line,omitzero"`
	Package   string     `json:"package,omitempty"`
	Owner     string     `json:"owner,omitempty"`
	DueAt     *time.Time `json:"due_at,omitempty"`
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	URL       string     `json:"url,omitempty"`
}
