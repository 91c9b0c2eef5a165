package webhook

import (
	"fmt"
	"strings"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/outbox"
)

const maxReasons = 5

// headline says in one line what happened. Users' text goes through quote.
func headline(event outbox.Event, quote func(string) string) string {
	about := quote(event.Project)
	if event.Scan != nil {
		about += fmt.Sprintf(", scan %d", event.Scan.ID)
		if event.Scan.Branch != "" {
			about += " of " + quote(event.Scan.Branch)
		}
	}
	switch event.Type {
	case outbox.VerdictReached:
		return fmt.Sprintf("%s: %s", about, outcomeLabel(event.Gate.Outcome))
	case outbox.VerdictChanged:
		return fmt.Sprintf("%s: %s (was %s)", about, outcomeLabel(event.Gate.Outcome), outcomeLabel(event.Previous))
	case outbox.AlertsAssigned:
		return fmt.Sprintf("%s: %s to %s by %s", about, Summary(event), quote(event.Owner), quote(event.By))
	case outbox.Test:
		return fmt.Sprintf("This is a test of Vaglio's webhook for %s.", about)
	}
	return fmt.Sprintf("%s: %s (%s)", about, Summary(event), breakdown(event.Alerts))
}

// Summary says what happened to the alerts of an event that has some, such as "3 alerts opened".
func Summary(event outbox.Event) string {
	alerts := counted(event.Alerts.Count, "alert")
	switch event.Type {
	case outbox.AlertsOpened:
		return alerts + " opened"
	case outbox.AlertsAssigned:
		return alerts + " assigned"
	case outbox.AlertsOverdue:
		return alerts + " now overdue"
	}
	return counted(event.Alerts.Count, "acceptance") + " about to expire"
}

func counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

func outcomeLabel(outcome gate.Outcome) string { return strings.ReplaceAll(string(outcome), "_", " ") }

func breakdown(alerts *outbox.Alerts) string {
	var counts []string
	for _, severity := range finding.Severities {
		if count := alerts.Severities[severity]; count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, severity))
		}
	}
	if alerts.Regressions == 0 {
		return strings.Join(counts, ", ")
	}
	return strings.Join(counts, ", ") + "; " + counted(alerts.Regressions, "regression")
}

// details returns the lines under the headline. They hold users' text, not yet escaped.
func details(event outbox.Event) (lines []string) {
	noteRest := func(total int) {
		if more := total - len(lines); more > 0 {
			lines = append(lines, fmt.Sprintf("and %d more", more))
		}
	}
	switch {
	case event.Gate != nil:
		for _, reason := range event.Gate.Reasons[:min(len(event.Gate.Reasons), maxReasons)] {
			lines = append(lines, reason.Message)
		}
		noteRest(len(event.Gate.Reasons))
		lines = append(lines, event.Gate.Scope.Lines()...)
	case event.Alerts != nil:
		for _, alert := range event.Alerts.Items {
			lines = append(lines, alertLine(event.Type, alert))
		}
		noteRest(event.Alerts.Count)
	}
	return lines
}

func alertLine(eventType string, alert outbox.Alert) string {
	line := fmt.Sprintf("%s: %s", alert.Severity, alert.Rule)
	switch {
	case alert.Package != "":
		line += " in " + alert.Package
	case alert.Path != "" && alert.Line > 0:
		line += fmt.Sprintf(" at %s:%d", alert.Path, alert.Line)
	case alert.Path != "":
		line += " in " + alert.Path
	}
	if alert.Regression {
		line += ", a regression"
	}
	if eventType == outbox.AcceptancesExpiring && alert.ExpiresAt != nil {
		line += ", until " + alert.ExpiresAt.UTC().Format(time.DateOnly)
	} else if alert.DueAt != nil {
		line += ", due " + alert.DueAt.UTC().Format(time.DateOnly)
	}
	if alert.Owner != "" && eventType != outbox.AlertsAssigned {
		line += ", owned by " + alert.Owner
	}
	return line
}
