package webhook

import (
	"math"
	"strings"

	"vaglio/internal/model/safetext"
)

// Format is the shape of a webhook's body.
type Format string

// The formats. Vaglio's own has the whole event, and the others a message for that chat service.
const (
	Vaglio     Format = "vaglio"
	Slack      Format = "slack"
	Mattermost Format = "mattermost"
	Teams      Format = "teams"
	Discord    Format = "discord"
)

// Formats lists them.
var Formats = []Format{Vaglio, Slack, Mattermost, Teams, Discord}

// Sizes are in bytes, so a text within them is also within a limit that counts characters.
const (
	maxLine = 300
	// Slack and Mattermost may split a longer text into several posts, which would end its code block early.
	// For Teams it keeps the whole body well below the 28 KB that are allowed.
	maxChatText    = 4000
	maxDiscordText = 2000
)

// Each of these makes users' text inert for one service. The first three apply to text that is set as code.
var (
	// Slack reads links and mentions between angle brackets. A zero-width space keeps a bare @name from being one.
	escapeForSlack = strings.NewReplacer("`", "'", "&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b")
	// Mattermost rewrites Slack's links and mentions even within code, where it would show an entity as it is written.
	escapeForMattermost = strings.NewReplacer("`", "'", "<", "‹", ">", "›", "@", "@\u200b")
	escapeForDiscord    = strings.NewReplacer("`", "'")
	// A card's text runs have no Markdown, but they do have functions such as {{DATE(…)}}.
	escapeForTeams = strings.NewReplacer("{", "{\u200b")
)

// discordSuppressEmbeds is the flag that turns off previews of links.
const discordSuppressEmbeds = 1 << 2

type object = map[string]any

// body returns what is posted, as a value to encode as JSON.
func (f Format) body(m message) any {
	switch f {
	case Slack:
		return object{"text": markdown(m, escapeForSlack, maxChatText), "unfurl_links": false, "unfurl_media": false}
	case Mattermost:
		return object{"text": markdown(m, escapeForMattermost, maxChatText)}
	case Teams:
		return teamsMessage(m)
	case Discord:
		return object{"content": markdown(m, escapeForDiscord, maxDiscordText), "allowed_mentions": object{"parse": []string{}}, "flags": discordSuppressEmbeds}
	default:
		m.Text = markdown(m, escapeForSlack, math.MaxInt)
		return m
	}
}

// markdown sets all of users' text as code, in a message of at most size bytes.
func markdown(m message, escape *strings.Replacer, size int) string {
	const openBlock, closeBlock = "\n```\n", "\n```"
	text := headline(m.Event, func(name string) string { return "`" + inert(name, escape) + "`" })
	var link string
	if m.URL != "" {
		link = "\n" + m.URL
	}
	if lines := fitLines(details(m.Event), escape, size-len(text+openBlock+closeBlock+link)); len(lines) > 0 {
		text += openBlock + strings.Join(lines, "\n") + closeBlock
	}
	return text + link
}

func inert(text string, escape *strings.Replacer) string {
	return escape.Replace(safetext.OneLine(safetext.Fit(text, maxLine)))
}

// fitLines escapes as many whole lines as fit in size bytes. An ellipsis stands for the rest.
func fitLines(lines []string, escape *strings.Replacer, size int) (kept []string) {
	const ellipsis = "…"
	for _, line := range lines {
		line = inert(line, escape)
		if size -= len(line) + len("\n"); size < len(ellipsis) {
			return append(kept, ellipsis)
		}
		kept = append(kept, line)
	}
	return kept
}

// teamsMessage wraps an Adaptive Card, which is what a Teams workflow takes. A TextBlock would be read as Markdown.
func teamsMessage(m message) object {
	title := headline(m.Event, func(name string) string { return inert(name, escapeForTeams) })
	blocks := []object{{"type": "RichTextBlock", "inlines": []object{{"type": "TextRun", "text": title, "weight": "bolder"}}}}
	for _, line := range fitLines(details(m.Event), escapeForTeams, maxChatText) {
		blocks = append(blocks, object{"type": "RichTextBlock", "spacing": "small", "inlines": []object{{"type": "TextRun", "text": line}}})
	}
	card := object{"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": blocks}
	if m.URL != "" {
		card["actions"] = []object{{"type": "Action.OpenUrl", "title": "Open in Vaglio", "url": m.URL}}
	}
	return object{"type": "message", "attachments": []object{{"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": nil, "content": card}}}
}
