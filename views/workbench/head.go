package workbench

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"path"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/views"
	"vaglio/views/rich"
)

// FindingsTab is the label of the workbench among a scan's pages.
const FindingsTab = "Findings"

const coverageTab, componentsTab = "Coverage", "Components"

// Head is the data at the top of each of a scan's pages: the scan, its project and the viewer.
type Head struct {
	Scan    apitype.Scan
	Project project.Project
	Actor   auth.Actor
	// KeptBaselines are those of the scan's baselines that have not been deleted.
	KeptBaselines []int64
}

func (h Head) can(role auth.Role) bool { return h.Actor.Can(h.Scan.ProjectID, role) }

func (h Head) published() bool { return h.Scan.PublishedAt != nil }

func (h Head) forge() rich.Forge { return rich.Forge{URL: h.Project.ForgeURL, Commit: h.Scan.Commit} }

func (h Head) mayCancel() bool {
	own := h.Scan.SubmittedBy == h.Actor.Name && h.can(auth.Submitter)
	return !h.Scan.Final() && !h.Scan.CancelRequested && (own || h.can(auth.Maintainer))
}

// Stamp is a checksum of the scan. A page is redrawn only when it changes.
func (h Head) Stamp() string {
	digest := crc32.NewIEEE()
	_ = json.MarshalWrite(digest, h.Scan, json.Deterministic(true)) // The API sends the same value.
	return fmt.Sprint(digest.Sum32())
}

// phase is 0 while the scan runs, 1 once it has published findings and 2 once it has ended.
func (h Head) phase() int {
	switch {
	case h.Scan.Final():
		return 2
	case h.published():
		return 1
	}
	return 0
}

func (h Head) status() string {
	if h.Scan.CancelRequested && !h.Scan.Final() {
		return "cancelling"
	}
	return string(h.Scan.Status)
}

func (h Head) label() string {
	if h.Scan.Input == "folder" {
		return "Folder " + path.Base(h.Scan.Label)
	}
	return cmp.Or(h.Scan.Label, "Uploaded "+h.Scan.Input)
}

func (h Head) tabs() []views.Link {
	tabs := []views.Link{{Label: FindingsTab, URL: views.ScanURL(h.Scan.ID)}, {Label: coverageTab, URL: scanPath(h.Scan.ID, "/coverage")}}
	if h.Scan.HasSBOM {
		tabs = append(tabs, views.Link{Label: componentsTab, URL: scanPath(h.Scan.ID, "/components")})
	}
	return tabs
}

var stages = map[string]string{
	"starting": "Starting", "unpacking": "Taking a snapshot", "reading": "Reading the report", "scanning": "Scanning",
	"matching": "Matching advisories", "sealing": "Redacting and sealing", "publishing": "Publishing",
	"acknowledging": "Published, clean-up pending", "retrying": "Waiting to try again",
}

func (h Head) stage() string {
	if h.Scan.CancelRequested && !h.Scan.Final() {
		return "Waiting for a worker to stop it"
	}
	if h.Scan.StartedAt == nil && h.Scan.Waiting == "" {
		return "Waiting for a worker"
	}
	return cmp.Or(stages[h.Scan.Stage], views.Words(h.Scan.Stage))
}

func (h Head) counts() string {
	var parts []string
	progress := h.Scan.Progress
	if h.Scan.Attempt > 1 {
		parts = append(parts, fmt.Sprint("attempt ", h.Scan.Attempt))
	}
	if progress.Advisories != "" {
		parts = append(parts, progress.Advisories)
	}
	if progress.Files > 0 {
		parts = append(parts, views.Count(progress.Files, "file"))
	}
	if progress.Findings > 0 {
		parts = append(parts, views.Count(progress.Findings, "finding"))
	}
	if progress.Published > 0 {
		parts = append(parts, views.Number(progress.Published)+" written")
	}
	return strings.Join(parts, " · ")
}

func (h Head) evidence() string {
	if h.published() {
		return "Its findings had been published by then, and stay."
	}
	return "Nothing was published."
}

func engineLabel(engine finding.Coverage) string {
	label := rich.Start(engine.Scanner, 60) + " " + strings.ToLower(views.Words(engine.Outcome))
	if engine.Findings > 0 {
		label += " · " + views.Number(engine.Findings)
	}
	return label
}

var gateTones = map[gate.Outcome]views.Tone{gate.Pass: views.Good, gate.Fail: views.Bad, gate.Incomplete: views.Warn, gate.NotConfigured: views.Neutral}

// reasonURL returns the page that shows what a gate reason is about.
func (h Head) reasonURL(reason gate.Reason) string {
	if reason.Code == gate.CodeOverdue {
		return views.ReasonInInbox(h.Scan.Project, reason)
	}
	switch {
	case reason.Filter != "":
		return scanPath(h.Scan.ID, "?"+reason.Filter)
	case h.Scan.Gate.Outcome == gate.Incomplete:
		return scanPath(h.Scan.ID, "/coverage")
	}
	return views.ScanURL(h.Scan.ID)
}
