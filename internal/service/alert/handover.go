package alert

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/history"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/review"
	"vaglio/internal/service/verdict"
	"vaglio/internal/store/db"
)

// The years within which a due date must lie.
const firstDueYear, lastDueYear = 2000, 2200

// Handover changes who has an alert, when it is due and where it is tracked. A nil field stays as it is, and a zero
// value removes it. Without a date of its own, an alert is due as the project's settings say.
type Handover struct {
	Owner, TicketURL *string
	DueAt            *time.Time
}

// HandOver applies the changes if the alert is still at that revision.
func (s *Service) HandOver(ctx context.Context, actor auth.Actor, id int64, revision int32, wanted Handover) (apitype.Alert, error) {
	err := s.changeOne(ctx, actor, id, func(session *review.Session, before db.Alert) error {
		if before.Revision != revision {
			return &ConflictError{IDs: []int64{id}, first: before}
		}
		edit := handoverEdit{after: before}
		if err := edit.apply(ctx, session.Queries, wanted); err != nil || len(edit.events) == 0 {
			return err
		}
		for _, event := range edit.events {
			event.AlertID, event.Actor = id, actor.Name
			if err := session.Queries.AlertEventCreate(ctx, event); err != nil {
				return err
			}
		}
		if edit.newOwner != "" {
			var assigned outbox.AlertSet
			assigned.Add(id, before.Severity)
			if err := outbox.AddAssigned(ctx, session.Queries, session.Project, edit.newOwner, actor.Name, &assigned); err != nil {
				return err
			}
		}
		if err := session.SaveHandover(ctx, before, edit.after); err != nil || !session.Project.Policy.FailOnOverdue {
			return err
		}
		project, err := session.Queries.ProjectByID(ctx, before.ProjectID)
		if err != nil {
			return err
		}
		return verdict.Rejudge(ctx, session.Queries, project)
	})
	if err != nil {
		return apitype.Alert{}, err
	}
	return s.loadOne(ctx, id)
}

// handoverEdit is an alert while a Handover is applied to it, with an event for each value that really changes.
type handoverEdit struct {
	after  db.Alert
	events []db.AlertEventCreateParams
	// newOwner is the name of whom this gives the alert to, if anyone.
	newOwner string
}

func (e *handoverEdit) note(kind, detail string) {
	e.events = append(e.events, db.AlertEventCreateParams{Kind: kind, Detail: detail})
}

func (e *handoverEdit) apply(ctx context.Context, tx *db.Queries, wanted Handover) error {
	if wanted.Owner != nil {
		if err := e.assign(ctx, tx, strings.TrimSpace(*wanted.Owner)); err != nil {
			return err
		}
	}
	if wanted.DueAt != nil {
		if err := e.setDueDate(wanted.DueAt.UTC().Truncate(time.Microsecond)); err != nil {
			return err
		}
	}
	if wanted.TicketURL != nil {
		return e.setTicket(strings.TrimSpace(*wanted.TicketURL))
	}
	return nil
}

func (e *handoverEdit) assign(ctx context.Context, tx *db.Queries, name string) error {
	var chosen db.AlertOwnerChoicesRow
	if name != "" {
		members, err := tx.AlertOwnerChoices(ctx, e.after.ProjectID)
		if err != nil {
			return err
		}
		at := slices.IndexFunc(members, func(member db.AlertOwnerChoicesRow) bool { return strings.EqualFold(member.Name, name) })
		if at < 0 {
			return fault.InvalidRequest.New("%.60q is not a member of this project. A maintainer can add them under Members.", name)
		}
		chosen = members[at]
	}
	if chosen.ID != e.after.OwnerID {
		e.after.OwnerID, e.newOwner = chosen.ID, chosen.Name
		e.note(apitype.EventAssigned, chosen.Name)
	}
	return nil
}

func (e *handoverEdit) setDueDate(due time.Time) error {
	switch {
	case due.IsZero():
		if e.after.OwnDueDate {
			e.after.OwnDueDate = false
			e.note(apitype.EventDueDateSet, "")
		}
	case due.Year() < firstDueYear || due.Year() > lastDueYear:
		return fault.InvalidRequest.New("A due date lies between the years %d and %d.", firstDueYear, lastDueYear)
	case !e.after.OwnDueDate || !history.SameTime(&due, e.after.DueAt):
		e.after.OwnDueDate, e.after.DueAt = true, &due
		e.note(apitype.EventDueDateSet, due.Format(time.RFC3339))
	}
	return nil
}

func (e *handoverEdit) setTicket(address string) error {
	if address == e.after.TicketURL {
		return nil
	}
	parsed, err := url.Parse(address)
	isPage := err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" && parsed.User == nil
	if address != "" && (!isPage || safetext.OneLine(safetext.Fit(address, finding.MaxPath)) != address) {
		return fault.InvalidRequest.New("A ticket's URL starts with https:// or http://, has no credentials, and takes at most %d bytes.", finding.MaxPath)
	}
	e.after.TicketURL = address
	e.note(apitype.EventTicketSet, address)
	return nil
}

// Comment adds text to the alert's history. The same text from the same person within a minute is taken for a repeat.
func (s *Service) Comment(ctx context.Context, actor auth.Actor, id int64, text string) error {
	return s.changeOne(ctx, actor, id, func(session *review.Session, _ db.Alert) error {
		text, err := s.maxComment.Required(text)
		if fault.Is(err, fault.ReasonRequired) {
			return fault.InvalidRequest.New("The comment is empty.")
		} else if err != nil {
			return fault.InvalidRequest.New("A comment has at most %d characters.", s.maxComment)
		}
		comment := db.AlertEventCreateParams{AlertID: id, Kind: apitype.EventCommented, Actor: actor.Name, Detail: text}
		if repeated, err := session.Queries.AlertEventJustMade(ctx, db.AlertEventJustMadeParams(comment)); err != nil || repeated {
			return err
		}
		return session.Queries.AlertEventCreate(ctx, comment)
	})
}
