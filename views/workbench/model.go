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
	// Unseen is set if a decision on all that match was refused. Conflicts then holds the first of those in the way.
	Unseen *review.UnseenError
	// Unselected are the findings that a refusal took out of the selection.
	Unselected []int64
	// ruleURL, if set, is where the open finding's rule leads instead of to the scan's list.
	ruleURL string
}

// Decides reports whether the page has decision controls.
func (b *View) Decides() bool { return b.can(auth.Reviewer) && !b.Place.Gone }

// savedAlready reports whether all that is in the draft's way is the same decision by the same person, as after a lost answer.
func (b *View) savedAlready() bool {
	if len(b.Conflicts) == 0 || b.Unseen != nil && b.Unseen.Others > 0 || b.Draft.Scope == ScopeSelected && len(b.Draft.Selected) > 0 {
		return false
	}
	return !slices.ContainsFunc(b.Conflicts, func(f apitype.Finding) bool {
		d := f.Decision
		return d == nil || d.By != b.Actor.Name || d.State != b.Draft.State || d.Reason != strings.TrimSpace(b.Draft.Reason)
	})
}

// hiddenByState is the number of findings that only the filter by state keeps out of the list.
func (b *View) hiddenByState() (hidden int) {
	for _, c := range b.List.Counts[facet.State] {
		if len(b.Place.Filter.Facets[facet.State]) > 0 && !b.Place.has(facet.State, c.Value) {
			hidden += c.Count
		}
	}
	return hidden
}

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
	// ScopeCounts has the number of findings that each bulk scope would decide.
	ScopeCounts map[string]int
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
	// Seen says how old the list was.
	Seen string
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
