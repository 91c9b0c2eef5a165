package apitype

import (
	"cmp"
	"time"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
)

// Finding is a piece of evidence together with where review has put it.
type Finding struct {
	ID          int64            `json:"id"`
	ScanID      int64            `json:"scan_id"`
	Scanner     string           `json:"scanner"`
	Rule        string           `json:"rule"`
	Category    finding.Category `json:"category"`
	Severity    finding.Severity `json:"severity"`
	Path        string           `json:"path"`
	Line        int32            `json:"line"`
	Column      int32            `json:"column"`
	EndLine     int32            `json:"end_line"`
	Message     string           `json:"message"`
	Snippet     string           `json:"snippet"`
	SnippetLine int32            `json:"snippet_line"`
	Fingerprint string           `json:"fingerprint"`
	// Twins is the size of the group that only position tells apart, or 0.
	Twins              int32            `json:"twins"`
	Metadata           finding.Metadata `json:"metadata"`
	New                bool             `json:"new"`
	Regression         bool             `json:"regression"`
	SuppressedInSource bool             `json:"suppressed_in_source"`
	State              finding.State    `json:"state"`
	Suppressed         bool             `json:"suppressed"`
	Revision           int32            `json:"revision"`
	Threat
	// Decision is the one in force, if there has been any.
	Decision *Decision `json:"decision,omitempty"`
}

// Decision is one entry of a finding's history.
type Decision struct {
	// Kind is decision, reapplied, rule, expiry, undo or withdrawal.
	Kind      string        `json:"kind"`
	State     finding.State `json:"state"`
	Reason    string        `json:"reason"`
	By        string        `json:"by"`
	At        time.Time     `json:"at"`
	ExpiresAt *time.Time    `json:"expires_at,omitempty"`
	// OriginBy, OriginAt and OriginScanID say who made a decision that was reapplied or restored by an undo, when and where.
	OriginAt     *time.Time `json:"origin_at,omitempty"`
	OriginBy     string     `json:"origin_by,omitempty"`
	OriginScanID int64      `json:"origin_scan_id,omitzero"`

	// ID is this entry's, and ScanID the scan whose history has it.
	ID, ScanID int64 `json:"-"`
	// OriginalID is the person's decision behind the entry, if that is known.
	OriginalID int64 `json:"-"`
}

// ExpiredBy reports whether the decision had ended by that time.
func (d *Decision) ExpiredBy(now time.Time) bool {
	return d.ExpiresAt != nil && !d.ExpiresAt.After(now)
}

// Page is some findings at one collection revision.
type Page struct {
	Items []Finding `json:"items"`
	// The cursors are null where there is nowhere to go.
	NextCursor     *string `json:"next_cursor"`
	PreviousCursor *string `json:"previous_cursor"`
	LastCursor     *string `json:"last_cursor"`
	Revision       int64   `json:"findings_revision"`
	// Total is the number that match, and Offset the number before this page.
	Total  int `json:"total"`
	Offset int `json:"offset"`
	// Counts has, per facet asked for, what each value would match under the rest of the filter.
	Counts map[facet.Name][]facet.Count `json:"counts,omitempty"`
	// Changed says that the cursor came from another revision.
	Changed bool `json:"-"`
	// Advised says that advice was asked for on the scan.
	Advised bool `json:"-"`
}

// Decider returns the person who made the decision and when, however it came to this finding.
func (d *Decision) Decider() (name string, at time.Time) {
	return cmp.Or(d.OriginBy, d.By), *cmp.Or(d.OriginAt, &d.At)
}
