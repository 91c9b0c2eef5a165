package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/a-h/templ"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/export"
	"vaglio/views"
	"vaglio/views/workbench"
)

// inboxPoll is how often an open inbox is checked for changes.
const inboxPoll = time.Second

func (s *server) inboxRoutes(r routes) {
	r.get("/alerts", s.inboxPage)
	r.get("/alerts/events", s.inboxEvents)
	r.get("/alerts/changes", s.alertChanges)
	r.get("/alerts/menu", s.inboxMenu)
	r.get("/alerts/recent", s.recentMenu)
	r.get("/alerts/export", s.exportAlerts)
	r.post("/alerts/decide", s.decideAlerts)
	r.post("/alerts/undo", s.undoAlerts)

	r.get("/alerts/{id}", s.inboxPage)
	r.post("/alerts/{id}/handover", s.handOver)
	r.post("/alerts/{id}/comments", s.comment)
}

// newInboxLoader parses the URL. It loads nothing yet.
func (s *server) newInboxLoader(r *http.Request) (b *inboxLoader, err error) {
	b = &inboxLoader{server: s, Inbox: workbench.Inbox{Actor: actorOf(r)}}
	b.Place, err = workbench.ParseInboxPlace(r.URL.Query())
	return b, err
}

// inboxPage shows the inbox, or one alert alone. It loads only the part that htmx asked for.
func (s *server) inboxPage(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	if r.URL.Path != views.InboxPath {
		b.Place.Alert, b.Place.Alone = pathID(r), true
	}
	target := r.Header.Get("HX-Target")
	if target == "detail" {
		if err := b.open(r.Context(), b.Place.Alert); err != nil {
			return err
		}
		return s.show(w, r, workbench.AlertDetail(&b.Inbox))
	}
	if err := b.loadDone(r.Context(), wholeNumber(r.URL.Query().Get("done"))); err != nil {
		return err
	}
	if err := b.load(r.Context()); err != nil {
		return err
	}
	if target == "panes" {
		w.Header().Set("HX-Push-Url", b.Place.URL())
		return s.show(w, r, workbench.InboxPanes(&b.Inbox))
	}
	return s.show(w, r, workbench.InboxPage(&b.Inbox))
}

// inboxEvents sends a number that grows whenever an alert changes in a project that the visitor may see.
func (s *server) inboxEvents(w http.ResponseWriter, r *http.Request) error {
	return s.stream(w, r, func(ctx context.Context, out *events) error {
		for {
			actor, err := out.actor(ctx)
			if err != nil {
				return err
			}
			revision, err := s.Alerts.Revision(ctx, actor)
			if err != nil {
				return err
			}
			if err := out.sendText("alerts", fmt.Sprint(revision)); err != nil {
				return err
			}
			select {
			case <-time.After(inboxPoll):
			case <-ctx.Done():
				return nil
			}
		}
	})
}

// alertChanges returns the current states of the alerts that a page shows.
func (s *server) alertChanges(w http.ResponseWriter, r *http.Request) error {
	seen, ids := parseShown(r.URL.Query())
	rows, err := s.Alerts.ByID(r.Context(), actorOf(r), ids)
	if err != nil {
		return err
	}
	open, err := s.Alerts.WithDecisions(r.Context(), actorOf(r), []int64{seen.ID})
	if err != nil {
		return err
	}
	var moved *apitype.Alert
	if len(open) > 0 && open[0].Revision != seen.Revision {
		moved = &open[0]
	}
	return s.show(w, r, workbench.AlertChanges(rows, moved))
}

func (s *server) inboxMenu(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	key := r.URL.Query().Get("menu")
	if err != nil {
		return err
	} else if !slices.Contains(workbench.CountedMenus, key) {
		return errNoPage
	}
	counts, err := s.Alerts.Counts(r.Context(), b.Actor, b.Place.Filter, key)
	if err != nil {
		return err
	}
	return s.showInboxMenu(w, r, views.Words(key), workbench.InboxMenu(b.Place, key, counts))
}

func (s *server) recentMenu(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	recent, err := s.Alerts.Recent(r.Context(), b.Actor)
	if err != nil {
		return err
	}
	return s.showInboxMenu(w, r, "Undo", workbench.RecentMenu(b.Place, recent))
}

func (s *server) showInboxMenu(w http.ResponseWriter, r *http.Request, title string, lines templ.Component) error {
	if fromHTMX(r) {
		return s.show(w, r, lines)
	}
	return s.show(w, r, workbench.InboxMenuPage(title, lines))
}

func (s *server) exportAlerts(w http.ResponseWriter, r *http.Request) error {
	b, err := s.newInboxLoader(r)
	if err != nil {
		return err
	}
	file, err := export.Alerts(r.Context(), s.Alerts, b.Actor, b.Place.Filter, r.URL.Query().Get("format"))
	if err == nil {
		s.sendDownload(w, r, file)
	}
	return err
}
