package workbench

import (
	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/views"
)

// Inbox is the data of the workbench over alerts: the list and the open one.
type Inbox struct {
	Actor auth.Actor
	Place InboxPlace
	List  AlertList
	// Open is nil when there is nothing to show.
	Open  *OpenAlert
	Draft Draft
	// Done is the decision that was just made or undone. Notice reports any other change.
	Done   apitype.AlertDecision
	Notice string
	// Refusal is why the draft was not recorded.
	Refusal   *fault.Error
	Conflicts AlertConflicts
	// Sent is the form for handing over or commenting, if that was refused.
	Sent views.Form
}

// typed is what a field of the refused form held, or else its initial value.
func (b *Inbox) typed(name, initial string) string {
	if b.Sent.Typed.Has(name) {
		return b.Sent.Typed.Get(name)
	}
	return initial
}

// problemOf is the refusal of the form that has that field, if it is the one that was refused.
func (b *Inbox) problemOf(field string) *fault.Error {
	return when(b.Sent.Typed.Has(field), b.Sent.Problem)
}

// AlertList is one page of alerts or of groups. A row of alerts has no Value.
type AlertList struct {
	Rows          []alert.Group
	Total, Offset int
	// Revision is that of all the actor's alerts, which the page's event stream follows.
	Revision int64
	alert.Extent
	// Each of these is nil when there is no such page.
	Previous, Next *InboxPlace
	// Elsewhere is, for an empty list, the number that match in any state and status.
	Elsewhere int
}

// OpenAlert is the alert in the detail pane.
type OpenAlert struct {
	apitype.AlertDetail
	Project project.Project
	// Lead is the finding whose evidence is shown, and Commit that of its scan. An alert that has ended has only a little of it.
	Lead   review.Detail
	Commit string
	// OwnerChoices are the accounts that can own it.
	OwnerChoices []string
	// ScopeCounts has the number of alerts that each bulk scope would decide.
	ScopeCounts map[string]int
	// PublicURL makes its link whole, for use outside the page.
	PublicURL string
	// Chosen and Wrapped mean the same as for a finding.
	Chosen, Wrapped bool
}

// AlertConflicts are the alerts that were in the way of a decision.
type AlertConflicts struct {
	// First are some of them, each with its decision.
	First []apitype.Alert
	// Count is the number of them all, and Others that of the alerts that were not in the way.
	Count, Others int
}

// ConflictsListed is the most alerts that a refusal lists.
const ConflictsListed = 20

// Reviews reports whether the actor is a reviewer of the alert's project.
func (b *Inbox) Reviews(a apitype.Alert) bool { return b.Actor.Can(a.ProjectID, auth.Reviewer) }

// Decides reports whether the actor may decide the alert.
func (b *Inbox) Decides(a apitype.Alert) bool { return b.Reviews(a) && a.Status == apitype.AlertOpen }

// leadView lets the components that show a scan's finding show the alert's.
func (b *Inbox) leadView() *View {
	lead := b.Open.Lead
	return &View{
		Head:    Head{Scan: apitype.Scan{ID: lead.ScanID, Commit: b.Open.Commit}, Project: b.Open.Project, Actor: b.Actor},
		Open:    &Open{Detail: lead},
		ruleURL: views.InboxURL(alert.ByRule, lead.Rule),
	}
}

// decidedByOthers reports whether someone else's decision is in force on one of the alert's findings.
func (b *Inbox) decidedByOthers() bool {
	for _, f := range b.Open.Findings {
		if f.Decision != nil && f.Decision.By != b.Actor.Name {
			return true
		}
	}
	return false
}

// FindingOf returns what an alert itself knows of its finding.
func FindingOf(a apitype.Alert) apitype.Finding {
	f := apitype.Finding{Rule: a.Rule, Category: a.Category, Severity: a.Severity, Path: a.Path, Line: a.Line, Message: a.Message, Metadata: a.Metadata, Threat: a.Threat}
	if len(a.Scanners) > 0 {
		f.Scanner = a.Scanners[0]
	}
	return f
}
