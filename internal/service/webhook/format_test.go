package webhook_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/service/outbox"
	"vaglio/internal/service/webhook"
	"vaglio/internal/testkit/apptest"
)

const markup = "```<!channel> @all <https://example.test|y> [y](https://example.test) {{DATE(2030-01-01T00:00:00Z)}}"

// longMessageIn returns the post for a scan whose alerts have markup in their rules, and as much text as fits a line.
func longMessageIn(t *testing.T, format webhook.Format, body any) (*world, post) {
	w := newWorld(t)
	w.choose(webhook.DefaultName, webhook.Choices{Format: format, Events: []string{outbox.AlertsOpened}})
	findings := manyFindings(12)
	for i := range findings {
		findings[i].Rule, findings[i].Path = markup, strings.Repeat("@{", 200)
	}
	w.Scan("shop", "main", findings...)
	sent := w.received()[0]
	// Mattermost refuses a "type" that it does not know, so no field may be there by accident.
	decoder := json.NewDecoder(strings.NewReader(string(sent.body)))
	decoder.DisallowUnknownFields()
	apptest.Check(t, decoder.Decode(body))
	return w, sent
}

// wantCodeBlock checks that all of users' text is within one code block, and has nothing that the service reads even there.
func (w *world) wantCodeBlock(text string, limit int, forbidden ...string) {
	w.Helper()
	shape := regexp.MustCompile("^`shop`, scan 1 of `main`: 12 alerts opened \\(12 high\\)\n```\nhigh: [^`]+\n```\nhttps://vaglio.test/scans/1$")
	if !shape.MatchString(text) || len(text) > limit || len(text) < limit/2 {
		w.Errorf("the text has %d bytes of %d: %s", len(text), limit, text)
	}
	for _, piece := range forbidden {
		if strings.Contains(text, piece) {
			w.Errorf("%q is in %s", piece, text)
		}
	}
}

func TestSlacksBody(t *testing.T) {
	var body struct {
		Text  string
		Links *bool `json:"unfurl_links"`
		Media *bool `json:"unfurl_media"`
	}
	w, _ := longMessageIn(t, webhook.Slack, &body)
	w.wantCodeBlock(body.Text, 4000, "<", ">", "@all")
	w.equal(*body.Links || *body.Media, false)
}

func TestMattermostsBody(t *testing.T) {
	var body struct{ Text string }
	w, _ := longMessageIn(t, webhook.Mattermost, &body)
	w.wantCodeBlock(body.Text, 4000, "<", "&lt;", "@all")
}

func TestDiscordsBody(t *testing.T) {
	var body struct {
		Content  string
		Mentions json.RawMessage `json:"allowed_mentions"`
		Flags    int
	}
	w, sent := longMessageIn(t, webhook.Discord, &body)
	w.wantCodeBlock(body.Content, 2000)
	w.equal([]any{string(body.Mentions), body.Flags, sent.query.Encode()}, `[{"parse":[]} 4 to=default&wait=true]`)
}

func TestTeamsBody(t *testing.T) {
	var body struct {
		Type        string
		Attachments []struct {
			ContentType string
			ContentURL  *string
			Content     struct {
				Schema        string `json:"$schema"`
				Type, Version string
				Body          []struct {
					Type, Spacing string
					Inlines       []struct{ Type, Text, Weight string }
				}
				Actions []struct{ Type, Title, URL string }
			}
		}
	}
	w, sent := longMessageIn(t, webhook.Teams, &body)
	card := body.Attachments[0].Content
	w.equal([]any{body.Type, body.Attachments[0].ContentType, card.Type, card.Actions[0].URL, len(sent.body) < 20_000},
		"[message application/vnd.microsoft.card.adaptive AdaptiveCard https://vaglio.test/scans/1 true]")
	w.equal(card.Body[0].Inlines[0].Text, "shop, scan 1 of main: 12 alerts opened (12 high)")
	w.equal(strings.Contains(card.Body[1].Inlines[0].Text, "<!channel>"), true)
	for _, block := range card.Body {
		w.equal([]any{block.Type, block.Inlines[0].Type, strings.Contains(block.Inlines[0].Text, "{{")}, "[RichTextBlock TextRun false]")
	}
}

func TestAChangeKeepsWhatItLeavesOutAndRefusesWhatIsUnknown(t *testing.T) {
	w := newWorld(t)
	set := func(name string, choices webhook.Choices) (webhook.Webhook, error) {
		return w.Webhooks.Set(t.Context(), admin, "shop", name, webhook.Settings{Choices: choices})
	}
	hook, err := set(webhook.DefaultName, webhook.Choices{MinSeverity: finding.High})
	apptest.Check(t, err)
	w.equal([]any{hook.Choices, hook.Secret}, "[{vaglio [verdict.reached verdict.changed] high} ]")
	w.test("")
	w.equal(w.received()[0].signedWith(w.secret), true)

	for want, choices := range map[string]webhook.Choices{
		`no format "irc"`: {Format: "irc"}, `no event "test"`: {Events: []string{"test"}}, "at least one": {Events: []string{}}, `no severity "grave"`: {MinSeverity: "grave"},
	} {
		if _, err := set(webhook.DefaultName, choices); !fault.Is(err, fault.InvalidRequest) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", choices, err)
		}
	}
	add := func(name string) fault.Code {
		_, err := w.Webhooks.Add(t.Context(), admin, "shop", name, webhook.Settings{URL: w.receiver.URL})
		return fault.From(err).Code
	}
	w.equal([]any{add(webhook.DefaultName), add("a/b"), add("")}, []any{fault.AlreadyExists, fault.InvalidRequest, fault.InvalidRequest})
	for n := range 19 {
		w.choose(fmt.Sprint("hook", n), webhook.Choices{})
	}
	w.equal(add("one-too-many"), fault.InvalidRequest)
}
