package workbench

import (
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/facet"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
)

// View is the data of the workbench: the list of findings and the open one.
type View struct {
	Head
	Place Place
	List  List
	// Open is nil when there is nothing to show.
	Open  *Open
	Draft Draft
	Done  Done
	// Refusal is why the draft was not recorded. Conflicts are the findings that others decided meanwhile.
	Refusal   *fault.Error
	Conflicts []apitype.Finding
	// ruleURL, if set, is where the open finding's rule leads instead of to the scan's list.
	ruleURL string
}

// Decides reports whether the page has decision controls.
func (b *View) Decides() bool { return b.can(auth.Reviewer) && !b.Place.Gone }

// List is one page of findings or of groups.
type List struct {
	Rows          []Row
	Total, Offset int
	Revision      int64
	// Changed says that the scan changed after the link to this page was made.
	Changed bool
	Counts  map[facet.Name][]facet.Count
	// Advised says that there may be advice to filter by.
	Advised bool
	// Each of these is nil when there is no such page.
	Previous, Next, Last *Place
}

// Row is a finding, or a group with its worst finding.
type Row struct {
	apitype.Finding
	Group string
	Count int
}

// Open is the finding in the detail pane.
type Open struct {
	review.Detail
	Advisor secondopinion.PanelState
	// ScopeCounts has the number of findings that each bulk scope would decide, at the revision Collection.
	ScopeCounts map[string]int
	Collection  int64
	// Chosen is false when it is open only because it is the list's first.
	Chosen bool
	// Wrapped says that a decision reached the end of the list, so that this one lies before it.
	Wrapped bool
}

// The scopes of a decision. The others are review.Groupings.
const (
	ScopeFinding  = "finding"
	ScopeSelected = "selected"
	ScopeAll      = "all"
	ScopeSecret   = "secret"
	ScopePlace    = "place"
)

// Draft is the decision form as it was sent.
type Draft struct {
	State                  finding.State
	Reason, Expires, Scope string
	Finding                review.Expected
	Selected               []review.Expected
	// Collection and Seen say how old the list was: the first in a scan, the second in the inbox.
	Collection int64
	Seen       string
}

// SparesOpen reports whether the decision is for a selection without the open row.
func (d Draft) SparesOpen() bool {
	return d.Scope == ScopeSelected && !slices.ContainsFunc(d.Selected, func(e review.Expected) bool { return e.ID == d.Finding.ID })
}

// Done describes the decision that was just recorded, so that it can be undone. Without a State it describes an undo.
type Done struct {
	Revision int64
	Count    int
	// Finding is the one that was open.
	Finding int64
	State   finding.State
}

// URL adds the decision to the place's URL, so that the page can report it after a redirect.
func (d Done) URL(p Place) string {
	return p.at("", "done", fmt.Sprintf("%d %d %d %s", d.Revision, d.Count, d.Finding, d.State))
}

// ParseDone reads what URL added. Anything else gives the zero Done.
func ParseDone(text string) (d Done) {
	_, _ = fmt.Fscan(strings.NewReader(text), &d.Revision, &d.Count, &d.Finding, &d.State)
	if d.State != "" && !d.State.Valid() {
		return Done{}
	}
	return d
}
