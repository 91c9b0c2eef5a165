package apitype

import (
	"time"

	"vaglio/internal/model/finding"
)

// The statuses of an alert.
const (
	AlertOpen = "open"
	// AlertResolved is an alert that a complete scan no longer found.
	AlertResolved = "resolved"
	// AlertClosed is an alert that left the standing without being fixed.
	AlertClosed = "closed"
)

// ClosedBecause is why an alert is closed.
type ClosedBecause string

// The causes.
const (
	ClosedAsFindingDeleted ClosedBecause = "finding_deleted"
	ClosedAsScanDeleted    ClosedBecause = "scan_deleted"
	ClosedAsExcluded       ClosedBecause = "excluded"
	ClosedAsRetired        ClosedBecause = "part_retired"
	ClosedAsReleaseRetired ClosedBecause = "release_retired"
	ClosedAsBranchChanged  ClosedBecause = "default_branch_changed"
	ClosedAsKeyReplaced    ClosedBecause = "key_replaced"
)

// Alert is one problem in the standing of a project's default branch or of a release.
type Alert struct {
	ID        int64  `json:"id"`
	Project   string `json:"project"`
	ProjectID int64  `json:"-"`
	// Severity is the worst among its findings.
	Severity      finding.Severity `json:"severity"`
	Category      finding.Category `json:"category"`
	Status        string           `json:"status" enum:"open,resolved,closed"`
	ClosedBecause ClosedBecause    `json:"closed_because,omitempty"`
	// State is that of its current findings. If they differ, it is the one that leaves most to do.
	State finding.State `json:"state"`
	// Regression says that it came back after it had been fixed.
	Regression bool `json:"regression"`
	// OnDefaultBranch is false for an open alert that only releases still have.
	OnDefaultBranch bool `json:"on_default_branch"`

	Scanners   []string         `json:"scanners"`
	Targets    []string         `json:"targets"`
	Rule       string           `json:"rule"`
	Path       string           `json:"path"`
	Line       int32            `json:"line"`
	Message    string           `json:"message"`
	Metadata   finding.Metadata `json:"metadata"`
	Advisories []string         `json:"advisories"`
	Threat

	FirstSeenAt time.Time  `json:"first_seen_at"`
	FirstScanID int64      `json:"first_scan_id"`
	FirstCommit string     `json:"first_commit"`
	ResolvedAt  *time.Time `json:"resolved_at"`
	ClosedAt    *time.Time `json:"closed_at,omitempty"`
	Revision    int32      `json:"revision"`

	// Owner is an account's name. OwnerLeft says that the account has since been disabled, or has lost its role in the project.
	Owner     *string `json:"owner"`
	OwnerLeft bool    `json:"owner_left,omitzero"`
	// DueAt follows from the project's fix_days, unless OwnDueDate says that a person set it.
	DueAt      *time.Time `json:"due_at"`
	OwnDueDate bool       `json:"own_due_date"`
	// Overdue says that it is past its due date, and still open or in need of review.
	Overdue   bool    `json:"overdue"`
	TicketURL *string `json:"ticket_url"`
	// ExpiresAt is when the first of the decisions on its findings ends.
	ExpiresAt *time.Time `json:"expires_at,omitempty"`
	// Decision is the one that gives it its state. Only exports and the register of accepted risks have it.
	Decision *Decision `json:"decision,omitempty"`
}

// The kinds of entry in an alert's history.
const (
	EventOpened   = "opened"
	EventResolved = "resolved"
	EventClosed   = "closed"
	// EventFixedOnDefaultBranch leaves the alert open, since a release still has it.
	EventFixedOnDefaultBranch = "fixed_on_default_branch"
	EventRegressed            = "regressed"
	// EventReopened is a return that is no regression, as when an old version is released.
	EventReopened = "reopened"
	EventDecided  = "decided"
	EventUndone   = "undone"
	EventExpired  = "expired"
	// The detail of these three is the new owner, date or URL. It is empty if that was removed.
	EventAssigned   = "assigned"
	EventDueDateSet = "due_date_set"
	EventTicketSet  = "ticket_set"
	EventCommented  = "commented"
)

// AlertEvent is one entry of an alert's history.
type AlertEvent struct {
	Kind string    `json:"kind"`
	At   time.Time `json:"at"`
	By   string    `json:"by,omitempty"`
	// ScanID is the scan that showed it, or on which it was decided. That scan may have been deleted since.
	ScanID int64  `json:"scan_id,omitzero"`
	Commit string `json:"commit,omitempty"`
	// Branch, State and ExpiresAt belong to a decision.
	Branch    string        `json:"branch,omitempty"`
	State     finding.State `json:"state,omitempty"`
	ExpiresAt *time.Time    `json:"expires_at,omitempty"`
	// Detail is a decision's reason, a comment, a new value, or why the alert was closed.
	Detail string `json:"detail,omitempty"`
}

// AlertFinding is one current finding of an alert, with the part that has it.
type AlertFinding struct {
	Finding
	Target  string `json:"target"`
	Branch  string `json:"branch,omitempty"`
	Release string `json:"release,omitempty"`
}

// AlertDetail is an alert with its current findings and its history, the oldest entry first.
type AlertDetail struct {
	Alert
	Findings []AlertFinding `json:"findings"`
	History  []AlertEvent   `json:"history"`
}

// AlertPage is some alerts. Unless a sort was asked for, the worst come first, and among those the earliest due.
type AlertPage struct {
	Items      []Alert `json:"items"`
	Total      int     `json:"total"`
	NextCursor *string `json:"next_cursor"`
}

// AlertDecision is one decision on one or more alerts.
type AlertDecision struct {
	ID       int64         `json:"id"`
	State    finding.State `json:"state"`
	Applied  int           `json:"applied"`
	At       time.Time     `json:"at"`
	UndoneAt *time.Time    `json:"undone_at"`
	// FirstAlertID is the first of the alerts that were decided.
	FirstAlertID int64 `json:"first_alert_id"`
}
