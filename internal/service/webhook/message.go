package webhook

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"vaglio/internal/service/outbox"
	"vaglio/internal/store/db"
)

// message is an event as it is sent. It is also the body in Vaglio's own format.
type message struct {
	outbox.Event
	// Sequence grows in the order in which a project's events were committed.
	Sequence int64  `json:"sequence"`
	URL      string `json:"url,omitempty"`
	Text     string `json:"text"`
}

// complete adds what the outbox does not store: the alerts' details, and links if the server's address is known.
func (m *message) complete(ctx context.Context, queries *db.Queries, publicURL string) error {
	link := func(path string) string {
		if publicURL == "" || path == "" {
			return ""
		}
		return publicURL + path
	}
	m.URL = link(PathOf(m.Event))
	if m.Alerts == nil {
		return nil
	}
	ids := make([]int64, len(m.Alerts.Items))
	for i, item := range m.Alerts.Items {
		ids[i] = item.ID
	}
	rows, err := queries.AlertsInBrief(ctx, ids)
	for _, row := range rows {
		item := &m.Alerts.Items[slices.Index(ids, row.ID)]
		item.Rule, item.Path, item.Line, item.Package = row.Rule, row.Path, row.Line, row.Package
		item.Owner, item.DueAt, item.ExpiresAt, item.URL = row.Owner, row.DueAt, row.ExpiresAt, link(alertPath(row.ID))
	}
	return err
}

// PathOf returns the page that shows what an event is about. A test has none. Names of projects need no escaping.
func PathOf(event outbox.Event) string {
	switch {
	case event.Alerts != nil && event.Alerts.Count == 1:
		return alertPath(event.Alerts.Items[0].ID)
	case event.Scan != nil:
		return fmt.Sprintf("/scans/%d", event.Scan.ID)
	case event.Type == outbox.AlertsOverdue:
		return fmt.Sprintf("/alerts?project=%s&overdue=true", event.Project)
	case event.Type == outbox.AcceptancesExpiring:
		return fmt.Sprintf("/alerts?project=%s&expires_within=%d", event.Project, NoticeDays)
	case event.Type == outbox.AlertsAssigned:
		return fmt.Sprintf("/alerts?project=%s&owner=%s", event.Project, url.QueryEscape(event.Owner))
	}
	return ""
}

func alertPath(id int64) string { return fmt.Sprintf("/alerts/%d", id) }
