package apitype

import (
	"time"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/scanstatus"
)

// Submission is what comes with a scan's input.
type Submission struct {
	// Format is "source" for an archive, a report's format, or empty to tell that by content.
	Format     string
	AllowEmpty bool
	// Root is the project's folder on the machine that wrote a report with absolute paths.
	Root           string
	Branch, Commit string
	// Target is what was looked at, such as one image. When it is empty, each report names its own.
	Target string
	// Release pins the scan under that name.
	Release string
	// DefaultBranch is the repository's own. A project that has only assumed one takes it with its first scan.
	DefaultBranch string
	Reapply       bool
	// Key makes a repeat of the same submission return the same scan.
	Key string
}

// Scan is one examination of a project, from its acceptance to its verdict.
type Scan struct {
	ID      int64  `json:"id"`
	JobID   int64  `json:"job_id"`
	Project string `json:"project"`
	// Input is report, archive or folder, and Label the names of the files or the folder.
	Input  string `json:"input"`
	Label  string `json:"label"`
	Branch string `json:"branch"`
	Commit string `json:"commit"`
	// Target is what was looked at. Reports of several targets in one scan are listed with commas.
	Target  string `json:"target"`
	Release string `json:"release"`
	// Rechecks is set in a scan that nobody submitted. It is the scan whose SBOM was matched again after an advisory update.
	Rechecks int64             `json:"rechecks,omitzero"`
	Status   scanstatus.Status `json:"status"`
	Stage    string            `json:"stage"`
	Progress Progress          `json:"progress"`
	Attempt  int32             `json:"attempt"`
	// Waiting says why the job went back to the queue.
	Waiting         string `json:"waiting,omitempty"`
	CancelRequested bool   `json:"cancel_requested"`

	FindingsRevision int64         `json:"findings_revision"`
	Summary          facet.Summary `json:"summary"`
	Gate             gate.Verdict  `json:"gate"`
	// FirstGate is the verdict that the scan got when it finished. Decisions and policy never change it.
	FirstGate gate.Verdict       `json:"first_gate"`
	Changes   Changes            `json:"changes"`
	Coverage  []finding.Coverage `json:"coverage"`
	// Baselines has, per scanner, the scan that "new" was judged against.
	Baselines map[string]int64 `json:"baselines"`
	HasSBOM   bool             `json:"has_sbom"`
	// Cleanup is none until publication, and then pending, done or unconfirmed: whether the scanner has dropped its copy.
	Cleanup string       `json:"cleanup"`
	Error   *fault.Error `json:"error,omitempty"`

	SubmittedBy string     `json:"submitted_by"`
	AcceptedAt  time.Time  `json:"accepted_at"`
	StartedAt   *time.Time `json:"started_at"`
	PublishedAt *time.Time `json:"published_at"`
	FinishedAt  *time.Time `json:"finished_at"`

	ProjectID int64 `json:"-"`
}

// Final reports whether the scan has its status for good. Its gate still follows decisions and policy.
func (s Scan) Final() bool { return s.FinishedAt != nil }

// Progress is what people watch while a scan runs.
type Progress struct {
	Files     int                `json:"files,omitzero"`
	Findings  int                `json:"findings,omitzero"`
	Published int                `json:"published,omitzero"`
	Engines   []finding.Coverage `json:"engines,omitempty"`
	// Advisories says how far the download is that the scan waits for.
	Advisories string `json:"advisories,omitempty"`
}
