package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a-h/templ"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/alert"
	"vaglio/internal/service/review"
	"vaglio/views"
	"vaglio/views/workbench"
)

func requestOf(place workbench.InboxPlace, draft workbench.Draft, form url.Values) (request alert.Request, err error) {
	request = alert.Request{Seen: alert.ParseSeen(draft.Seen), Key: form.Get("key"), LeaveOutChanged: form.Has("leave_out")}
	if request.Choice, err = choiceOf(draft); err != nil {
		return request, err
	}
	switch group := form.Get("group_value"); {
	case draft.Scope == workbench.ScopeFinding:
		request.Alerts = []review.Expected{draft.Finding}
	case draft.Scope == workbench.ScopeSelected && len(draft.Selected) > 0:
		request.Alerts = draft.Selected
	case draft.Scope == workbench.ScopeAll && !place.Alone:
		request.Filter = place.Filter
	case draft.Scope == place.Group && slices.Contains(alert.Groupings, place.Group) && group != "":
		request.Filter = place.Into(place.Group, group).Filter
	default:
		err = fault.InvalidRequest.New("Select some alerts, or choose what else the decision applies to.")
	}
	return request, err
}

func (s *server) decideAlerts(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	draft := parseDraft(r.PostForm)
	wasOpen, err := s.Alerts.ByID(r.Context(), b.Actor, []int64{draft.Finding.ID})
	if err != nil {
		return err
	}
	request, refusal := requestOf(b.Place, draft, r.PostForm)
	if refusal == nil {
		b.Done, refusal = s.Alerts.DecideAll(r.Context(), b.Actor, request)
	}
	if refusal != nil {
		b.Draft = draft
		return s.refuseInInbox(w, r, b, refusal)
	}
	if b.Done.ID == 0 {
		b.Notice = "Nothing was left to decide."
	}
	if draft.Scope == workbench.ScopeFinding {
		b.Draft.Selected = slices.DeleteFunc(draft.Selected, func(e review.Expected) bool { return e.ID == draft.Finding.ID })
	}
	isAfter := func(alert.Group) bool { return true }
	if len(wasOpen) > 0 {
		isAfter = alertsAfterDecision(b.Place, draft, wasOpen[0], b.Done.Applied)
	}
	if err := b.advance(r.Context(), isAfter); err != nil {
		return err
	}
	return s.answerInInbox(w, r, b)
}

// alertsAfterDecision returns a test for whether a row comes after those that were just decided.
func alertsAfterDecision(place workbench.InboxPlace, draft workbench.Draft, wasOpen apitype.Alert, decided int) func(alert.Group) bool {
	if group := alert.GroupOf(place.Group, wasOpen); place.Group != "" {
		// A group that was only partly decided stays open.
		return func(row alert.Group) bool {
			if row.Value == group {
				return draft.Scope != place.Group
			}
			return cmp.Or(row.First.Severity.Rank()-wasOpen.Severity.Rank(), decided-row.Count, strings.Compare(row.Value, group)) > 0
		}
	}
	return func(row alert.Group) bool {
		return alert.Compare(place.Sort, row.First, wasOpen) > 0 || draft.SparesOpen() && row.First.ID == wasOpen.ID
	}
}

func (s *server) undoAlerts(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	undone, refusal := s.Alerts.Undo(r.Context(), b.Actor, wholeNumber(r.PostForm.Get("decision")))
	if refusal != nil {
		return s.refuseInInbox(w, r, b, refusal)
	}
	if b.Done = undone; !b.Place.Alone {
		b.Place.Alert = undone.FirstAlertID
	}
	if err := b.load(r.Context()); err != nil {
		return err
	}
	return s.answerInInbox(w, r, b)
}

func (s *server) answerInInbox(w http.ResponseWriter, r *http.Request, b *inboxLoader) error {
	if !fromHTMX(r) {
		return redirect(w, r, b.Place.AfterDecision(b.Done))
	}
	return s.show(w, r, b.answer(w, r))
}

// answer is the page as it is after a form.
func (b *inboxLoader) answer(w http.ResponseWriter, r *http.Request) templ.Component {
	if !fromHTMX(r) {
		return workbench.InboxPage(&b.Inbox)
	}
	w.Header().Set("HX-Replace-Url", b.Place.URL())
	return workbench.InboxPanes(&b.Inbox)
}

// refuseInInbox shows the same place again, with the draft as it was typed. The draft keeps what it had seen, so saving
// it again is refused again. Only a single alert takes its new revision, since the refusal shows all that it would replace.
func (s *server) refuseInInbox(w http.ResponseWriter, r *http.Request, b *inboxLoader, refusal error) error {
	b.Refusal = fault.From(refusal)
	if err := b.load(r.Context()); err != nil {
		return err
	}
	if b.Open == nil || b.Open.ID != b.Draft.Finding.ID {
		b.Draft.State = "" // It must not be applied to whichever alert is open instead.
	}
	if conflict, ok := errors.AsType[*alert.ConflictError](refusal); ok {
		first, err := s.Alerts.WithDecisions(r.Context(), b.Actor, conflict.IDs[:min(len(conflict.IDs), workbench.ConflictsListed)])
		if err != nil {
			return err
		}
		b.Conflicts = workbench.AlertConflicts{First: first, Count: len(conflict.IDs), Others: conflict.Others}
		if b.Draft.Scope == workbench.ScopeFinding {
			b.Draft.Finding.Revision = 0
		}
	}
	return s.refuse(w, r, refusal, func(*fault.Error) templ.Component { return b.answer(w, r) })
}

// handoverOf holds only the fields that were edited, so that it leaves alone what someone else changed meanwhile.
// A field that already has the typed value is left out too, which makes the form safe to send twice.
func handoverOf(form url.Values, current apitype.Alert) (wanted alert.Handover, err error) {
	stored := workbench.HandoverValues(current)
	edited := func(name string) *string {
		if typed := form.Get(name); typed != form.Get("was_"+name) && typed != stored[name] {
			return &typed
		}
		return nil
	}
	wanted.Owner, wanted.TicketURL = edited("owner"), edited("ticket")
	if text := edited("due"); text != nil {
		wanted.DueAt = &time.Time{}
		if day, err := time.Parse(time.DateOnly, *text); err == nil {
			*wanted.DueAt = day.Add(gate.Day - time.Second)
		} else if *text != "" {
			return wanted, fault.InvalidRequest.New("Give the due date as a date such as 2031-12-31.")
		}
	}
	return wanted, nil
}

var errHandoverOvertaken = fault.RevisionConflict.New("The alert changed meanwhile, and is shown above as it is now. Update again to apply what you entered.")

func (s *server) handOver(w http.ResponseWriter, r *http.Request) error {
	current, err := s.Alerts.Get(r.Context(), actorOf(r), pathID(r))
	if err != nil {
		return err
	}
	revision := int32(wholeNumber(r.PostForm.Get("revision")))
	wanted, err := handoverOf(r.PostForm, current.Alert)
	if wanted == (alert.Handover{}) {
		revision = current.Revision
	}
	if err == nil {
		_, err = s.Alerts.HandOver(r.Context(), actorOf(r), current.ID, revision, wanted)
	}
	if fault.Is(err, fault.RevisionConflict) {
		err = errHandoverOvertaken
	}
	return s.afterAlertForm(w, r, "Updated the alert.", err)
}

func (s *server) comment(w http.ResponseWriter, r *http.Request) error {
	return s.afterAlertForm(w, r, "Added your comment.", s.Alerts.Comment(r.Context(), actorOf(r), pathID(r), r.PostForm.Get("text")))
}

// afterAlertForm shows the alert again, with the notice or with the refused form.
func (s *server) afterAlertForm(w http.ResponseWriter, r *http.Request, notice string, refusal error) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	b.Place.Alert = pathID(r)
	if refusal == nil && !fromHTMX(r) {
		return s.done(w, r, b.Place.URL(), notice)
	}
	if err := b.load(r.Context()); err != nil {
		return err
	}
	if refusal == nil {
		b.Notice = notice
		return s.show(w, r, b.answer(w, r))
	}
	return s.refuse(w, r, refusal, func(problem *fault.Error) templ.Component {
		b.Sent = views.Form{Action: r.URL.Path, Typed: r.PostForm, Problem: problem}
		return b.answer(w, r)
	})
}
