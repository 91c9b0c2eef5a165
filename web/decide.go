package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/access"
	"vaglio/internal/service/review"
	"vaglio/views/workbench"
)

var errFindingGone = &fault.Error{Code: fault.RevisionConflict, Detail: "That finding is not in this scan, or has been deleted. Nothing was changed."}

// parseExpected reads a finding's id and revision, as a form holds them.
func parseExpected(text string) review.Expected {
	id, revision, _ := strings.Cut(text, " ")
	return review.Expected{ID: wholeNumber(id), Revision: int32(wholeNumber(revision))}
}

func parseDraft(form url.Values) workbench.Draft {
	draft := workbench.Draft{
		State: finding.State(form.Get("state")), Reason: form.Get("reason"), Expires: form.Get("expires"), Scope: form.Get("scope"),
		Finding: parseExpected(form.Get("finding")), Seen: form.Get("seen"),
	}
	for _, text := range form["selected"] {
		draft.Selected = append(draft.Selected, parseExpected(text))
	}
	return draft
}

func choiceOf(draft workbench.Draft) (review.Choice, error) {
	choice := review.Choice{State: draft.State, Reason: draft.Reason}
	// The form hides the date, but still sends it, for the states that cannot expire.
	if draft.Expires == "" || !draft.State.MayExpire() {
		return choice, nil
	}
	day, err := time.Parse(time.DateOnly, draft.Expires)
	if err != nil {
		return choice, fault.InvalidRequest.New("Give the expiry as a date such as 2031-12-31.")
	}
	choice.ExpiresAt = &day
	return choice, nil
}

func (s *server) decide(w http.ResponseWriter, r *http.Request) error {
	place, err := workbench.ParsePlace(pathID(r), r.URL.Query())
	if err != nil {
		return err
	}
	draft := parseDraft(r.PostForm)
	applied, open, refusal := s.record(r, place, draft)
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	if refusal != nil {
		b.Draft, b.Place.Finding = draft, draft.Finding.ID
		return s.refuseDraft(w, r, b, refusal)
	}
	b.Done = workbench.Done{Revision: applied.Revision, Count: applied.Applied, Finding: draft.Finding.ID, State: draft.State}
	// Deciding the open finding keeps the rest of the selection, with the revisions at which it was ticked.
	if draft.Scope == workbench.ScopeFinding {
		b.Draft.Selected = slices.DeleteFunc(draft.Selected, func(e review.Expected) bool { return e.ID == draft.Finding.ID })
	}
	if err := b.advance(r.Context(), rowsAfterDecision(place, draft, open, applied.Applied)); err != nil {
		return err
	}
	return s.answer(w, r, b)
}

// record makes the decision. In a grouped or sorted list it also returns the finding that was open.
func (s *server) record(r *http.Request, place workbench.Place, draft workbench.Draft) (applied review.Applied, wasOpen apitype.Finding, err error) {
	ctx, actor := r.Context(), actorOf(r)
	choice, err := choiceOf(draft)
	if err != nil {
		return applied, wasOpen, err
	}
	var open review.Detail
	if place.Group != "" || place.Sort != "" || !slices.Contains([]string{workbench.ScopeFinding, workbench.ScopeSelected, workbench.ScopeAll}, draft.Scope) {
		if open, err = s.Review.Get(ctx, actor, draft.Finding.ID); err != nil {
			return applied, wasOpen, err
		}
	}
	switch filter, wide := place.Scopes(open)[draft.Scope]; {
	case place.Gone:
		err = fault.InvalidRequest.New("Findings that are gone are decided in their own scan.")
	case draft.Scope == workbench.ScopeFinding:
		applied, err = s.Review.DecideEach(ctx, actor, place.ScanID, []review.Expected{draft.Finding}, choice)
	case draft.Scope == workbench.ScopeSelected && len(draft.Selected) > 0:
		applied, err = s.Review.DecideEach(ctx, actor, place.ScanID, draft.Selected, choice)
	case wide:
		listed := review.Listed{Filter: filter, Seen: wholeNumber(draft.Seen), LeaveOutUnseen: r.PostForm.Has("leave_out")}
		applied, err = s.Review.DecideListed(ctx, actor, place.ScanID, listed, choice)
	default:
		err = fault.InvalidRequest.New("Select some findings, or choose what else the decision applies to.")
	}
	return applied, open.Finding, err
}

// rowsAfterDecision returns a test for whether a row comes after those that were just decided.
func rowsAfterDecision(place workbench.Place, draft workbench.Draft, wasOpen apitype.Finding, decided int) func(workbench.Row) bool {
	if group := workbench.GroupOf(place.Group, wasOpen); place.Group != "" {
		// Groups are sorted by size, then by name. A group that was only partly decided stays open.
		return func(row workbench.Row) bool {
			if row.Group == group {
				return draft.Scope != place.Group
			}
			return cmp.Or(decided-row.Count, strings.Compare(row.Group, group)) > 0
		}
	}
	wasOpen.ID = draft.Finding.ID // It is all that an unsorted list needs.
	return func(row workbench.Row) bool {
		return review.Compare(place.Sort, row.Finding, wasOpen) > 0 || draft.SparesOpen() && row.ID == draft.Finding.ID
	}
}

func (s *server) undo(w http.ResponseWriter, r *http.Request) error {
	applied, refusal := s.Review.Undo(r.Context(), actorOf(r), pathID(r), wholeNumber(r.PostForm.Get("revision")))
	b, err := s.newWorkbenchLoader(r)
	if err != nil {
		return err
	}
	b.Place.Finding = wholeNumber(r.PostForm.Get("finding"))
	// The page must start no later than that finding. In a sorted list, ids do not tell which comes first.
	if b.Place.From > b.Place.Finding || b.Place.From != 0 && b.Place.Sort != "" {
		b.Place.From = b.Place.Finding
	}
	if refusal != nil {
		return s.refuseDraft(w, r, b, refusal)
	}
	b.Done = workbench.Done{Count: applied.Applied}
	if err := b.load(r.Context()); err != nil {
		return err
	}
	return s.answer(w, r, b)
}

func (s *server) answer(w http.ResponseWriter, r *http.Request, b *workbenchLoader) error {
	if !fromHTMX(r) {
		return redirect(w, r, b.Done.URL(b.Place))
	}
	w.Header().Set("HX-Replace-Url", b.Place.URL())
	return s.show(w, r, workbench.DecisionResponse(&b.View))
}

// refuseDraft shows the same place again, with the draft as it was typed.
func (s *server) refuseDraft(w http.ResponseWriter, r *http.Request, b *workbenchLoader, refusal error) error {
	if errors.Is(refusal, access.ErrNoFinding) {
		refusal = errFindingGone
	}
	b.Refusal = fault.From(refusal)
	if err := b.load(r.Context()); err != nil {
		return err
	}
	if err := b.loadConflicts(r.Context(), refusal); err != nil {
		return err
	}
	return s.refuse(w, r, refusal, func(*fault.Error) templ.Component {
		if !fromHTMX(r) {
			return workbench.Page(&b.View)
		}
		w.Header().Set("HX-Replace-Url", b.Place.URL())
		return workbench.DecisionResponse(&b.View)
	})
}

// loadConflicts finds the decisions that others made while the reviewer was typing. It drops a stale revision from the
// draft only when the page also shows what changed, so nobody overwrites a decision that they have not seen.
func (b *workbenchLoader) loadConflicts(ctx context.Context, refusal error) (err error) {
	draft := &b.Draft
	unseen, inTheWay := errors.AsType[*review.UnseenError](refusal)
	switch {
	case b.Open == nil || b.Open.ID != draft.Finding.ID:
		// The finding has been deleted. Clear the chosen state, so that it is not applied to the one that opens next.
		draft.State = ""
	case inTheWay:
		// The draft keeps the revision that it had seen, so saving it again is refused again.
		b.Unseen = unseen
		b.Conflicts, err = b.reviews.Findings(ctx, b.Actor, unseen.IDs[:min(len(unseen.IDs), workbench.ConflictsListed)])
	case b.Refusal.Code != fault.RevisionConflict:
	case draft.Scope == workbench.ScopeFinding && b.Open.Decision != nil:
		b.Conflicts, draft.Finding.Revision = []apitype.Finding{b.Open.Finding}, 0
	case draft.Scope == workbench.ScopeSelected:
		ids := make([]int64, len(draft.Selected))
		for i, e := range draft.Selected {
			ids[i] = e.ID
		}
		var found []apitype.Finding
		found, err = b.reviews.Findings(ctx, b.Actor, ids)
		current := map[int64]apitype.Finding{}
		for _, f := range found {
			current[f.ID] = f
		}
		draft.Selected = slices.DeleteFunc(draft.Selected, func(e review.Expected) bool {
			f := current[e.ID]
			if f.Revision == e.Revision {
				return false
			}
			if b.Unselected = append(b.Unselected, e.ID); f.Decision != nil {
				b.Conflicts = append(b.Conflicts, f)
			}
			return true
		})
	}
	return err
}
