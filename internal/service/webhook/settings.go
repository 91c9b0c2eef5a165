package webhook

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/outbox"
)

// DefaultName is that of the webhook to which the API's paths without a name refer.
const DefaultName = "default"

const maxPerProject = 20

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,39}$`)

// Choices say what a webhook is sent.
type Choices struct {
	Format      Format           `json:"format,omitempty" doc:"vaglio, slack, mattermost, teams or discord. A new webhook has vaglio."`
	Events      []string         `json:"events,omitzero" doc:"Of verdict.reached, verdict.changed, alerts.opened, alerts.assigned, alerts.overdue and acceptances.expiring. A new webhook has the first two."`
	MinSeverity finding.Severity `json:"min_severity,omitempty" doc:"Events about alerts leave out those below it. A new webhook has info."`
}

// DefaultChoices are those of a new webhook.
func DefaultChoices() Choices {
	return Choices{Format: Vaglio, Events: []string{outbox.VerdictReached, outbox.VerdictChanged}, MinSeverity: finding.Info}
}

// Settings change a webhook. What they leave out stays as it is.
type Settings struct {
	URL string `json:"url,omitempty" doc:"Where to post. It is stored encrypted and never shown again. Giving it makes a new secret."`
	Choices
}

// over checks the choices, and takes those that were left out from earlier ones.
func (c Choices) over(earlier Choices) (Choices, error) {
	c.Format, c.MinSeverity = cmp.Or(c.Format, earlier.Format), cmp.Or(c.MinSeverity, earlier.MinSeverity)
	if c.Events == nil {
		c.Events = earlier.Events
	}
	if len(c.Events) == 0 {
		return c, fault.InvalidRequest.New("Choose at least one event.")
	}
	err := cmp.Or(oneOf("format", Formats, c.Format), oneOf("event", outbox.Types, c.Events...), oneOf("severity", finding.Severities, c.MinSeverity))
	chosen := c.Events
	c.Events = slices.DeleteFunc(slices.Clone(outbox.Types), func(event string) bool { return !slices.Contains(chosen, event) })
	return c, err
}

func oneOf[Name ~string](what string, known []Name, given ...Name) error {
	for _, name := range given {
		if !slices.Contains(known, name) {
			choices := make([]string, len(known))
			for i, choice := range known {
				choices[i] = string(choice)
			}
			return fault.InvalidRequest.New("There is no %s %.40q. Choose from %s.", what, name, strings.Join(choices, ", "))
		}
	}
	return nil
}
