package apitype

import (
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
)

// ProjectGate is the verdict on a branch's or a release's whole standing, or on all uploads for one commit.
// Only here can several uploads meet the required scanners: a single scan that lacks one stays incomplete.
type ProjectGate struct {
	gate.Verdict
	// Counted is the number of problems that count. One that several scanners report counts once.
	Counted int         `json:"counted"`
	Counts  gate.Counts `json:"counts"`
	Project string      `json:"project"`
	// One of these three is what was judged.
	Branch  string `json:"branch,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Release string `json:"release,omitempty"`
	// Unfinished is the number of its scans that are accepted and not yet judged.
	Unfinished int    `json:"unfinished"`
	Parts      []Part `json:"parts"`
}

// Part is what one scanner reports on one target.
type Part struct {
	// ID is 0 in a commit's gate.
	ID int64 `json:"id"`
	// Target is empty for a report from before scans had targets, and for a failed upload that named none.
	Target string `json:"target"`
	// Source tells an engine of a source scan from an uploaded report.
	Source bool `json:"source"`
	// Scanner is empty for an upload that failed or was cancelled before it published anything.
	Scanner string `json:"scanner"`
	// ScanID is the latest attempt, which the next five fields describe.
	ScanID     int64           `json:"scan_id"`
	Label      string          `json:"label"`
	Commit     string          `json:"commit"`
	ReportedAt time.Time       `json:"reported_at"`
	Outcome    finding.Outcome `json:"outcome"`
	Findings   int             `json:"findings"`
	// Complete says that the latest attempt covered the part wholly.
	Complete bool `json:"complete"`
	// ScanIDs are the scans whose findings by this scanner stand, the latest first.
	ScanIDs []int64 `json:"scan_ids"`
	// Stale says that the part has stopped reporting. It counts until a maintainer retires it.
	Stale bool `json:"stale"`
}

// Release is a version that was shipped.
type Release struct {
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
	// RetiredAt is when it stopped being watched.
	RetiredAt *time.Time `json:"retired_at"`
}

// Changes is how a scan differs from the default branch's standing at its publication.
type Changes struct {
	New int `json:"new"`
	// Fixed counts the standing's findings that the scan no longer has, where it looked.
	Fixed int `json:"fixed"`
}
