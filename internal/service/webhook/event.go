// Package webhook tells a project's receiver when a verdict is reached or changes.
package webhook

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
	"vaglio/internal/model/scanstatus"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
)

// Kind is the kind of the jobs that deliver an event.
const Kind = "webhook"

// The types of event.
const (
	Reached = "verdict.reached"
	Changed = "verdict.changed"
	Test    = "test"
)

// The text for chat has only the first reasons.
const (
	maxTextReasons = 5
	maxTextLine    = 300
)

// Event is what a receiver is told.
type Event struct {
	Type      string        `json:"type"`
	Timestamp time.Time     `json:"timestamp"`
	Project   string        `json:"project"`
	Scan      *Scan         `json:"scan,omitempty"`
	Gate      *gate.Verdict `json:"gate,omitempty"`
	// Previous is the outcome that a change replaced.
	Previous gate.Outcome `json:"previous_outcome,omitempty"`
}

// Scan is the one that was judged.
type Scan struct {
	ID       int64             `json:"id"`
	Status   scanstatus.Status `json:"status"`
	Branch   string            `json:"branch"`
	Commit   string            `json:"commit"`
	Revision int64             `json:"findings_revision"`
	Total    int               `json:"total"`
	Counted  int               `json:"counted"`
}

// Announce queues a delivery in the transaction that gives the scan a verdict with a new
// outcome. Without a webhook that costs one look-up, and with the same outcome nothing.
func Announce(ctx context.Context, tx *db.Queries, project db.Project, scan db.Scan, verdict gate.Verdict) error {
	if verdict.Outcome == scan.Gate.Outcome {
		return nil
	}
	event := Event{Type: Reached, Gate: &verdict, Scan: &Scan{
		ID: scan.ID, Status: scan.Status, Branch: scan.Branch, Commit: scan.Commit,
		Revision: scan.FindingsRevision, Total: scan.Summary.Total, Counted: scan.Summary.Counted,
	}}
	if scan.Gate.Outcome != gate.Pending {
		event.Type, event.Previous = Changed, scan.Gate.Outcome
	}
	_, err := queue(ctx, tx, auth.System(), "", project, event)
	return err
}

// queue returns no job when the project has no webhook.
func queue(ctx context.Context, tx *db.Queries, actor auth.Actor, key string, project db.Project, event Event) (db.Job, error) {
	if found, err := tx.WebhookLock(ctx, project.ID); err != nil || found == 0 {
		return db.Job{}, err
	}
	event.Project, event.Timestamp = project.Name, time.Now().UTC()
	stored, err := json.Marshal(event)
	if err != nil {
		return db.Job{}, err
	}
	about := map[string]string{"project": project.Name, "type": event.Type}
	accepted, fresh, err := job.DefaultLimits().Accept(ctx, tx, job.Request{
		Kind: Kind, Client: actor.Client, By: actor.Name, Key: key, Command: about, Payload: about, Attempts: attempts,
	})
	if err != nil || !fresh {
		return accepted, err
	}
	return accepted, tx.WebhookDeliveryCreate(ctx, accepted.ID, project.ID, stored)
}

// message is the body of a delivery.
type message struct {
	Event
	// Sequence grows in the order in which a project's events were committed.
	Sequence int64  `json:"sequence"`
	URL      string `json:"url,omitempty"`
	Text     string `json:"text"`
}

func (e Event) message(sequence int64, publicURL string) message {
	m := message{Event: e, Sequence: sequence}
	if e.Scan == nil {
		m.Text = fmt.Sprintf("This is a test of Vaglio's webhook for `%s`.", escapeForChat(e.Project))
		return m
	}
	m.Text = fmt.Sprintf("`%s`, scan %d", escapeForChat(e.Project), e.Scan.ID)
	if e.Scan.Branch != "" {
		m.Text += fmt.Sprintf(" of `%s`", escapeForChat(e.Scan.Branch))
	}
	m.Text += ": " + outcomeLabel(e.Gate.Outcome)
	if e.Previous != "" {
		m.Text += " (was " + outcomeLabel(e.Previous) + ")"
	}
	m.Text += "\n```\n"
	for _, reason := range e.Gate.Reasons[:min(len(e.Gate.Reasons), maxTextReasons)] {
		m.Text += escapeForChat(reason.Message) + "\n"
	}
	if more := len(e.Gate.Reasons) - maxTextReasons; more > 0 {
		m.Text += fmt.Sprintf("and %d more\n", more)
	}
	for _, line := range e.Gate.Scope.Lines() {
		m.Text += escapeForChat(line) + "\n"
	}
	m.Text += "```"
	if publicURL != "" {
		m.URL = fmt.Sprintf("%s/scans/%d", publicURL, e.Scan.ID)
		m.Text += "\n" + m.URL
	}
	return m
}

func outcomeLabel(outcome gate.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }

// Slack reads its links and mentions between angle brackets. Other receivers take a bare
// @name for a mention, which a zero-width space prevents.
var markup = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", "@", "@\u200b")

// escapeForChat makes users' text safe between backticks, where a receiver does not format it.
func escapeForChat(text string) string {
	return markup.Replace(safetext.OneLine(safetext.Fit(text, maxTextLine)))
}
