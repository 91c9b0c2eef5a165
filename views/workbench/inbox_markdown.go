package workbench

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/safetext"
	"vaglio/views"
	"vaglio/views/rich"
)

// maxCopiedText bounds each of the message, the code and the advice in a copy.
const maxCopiedText = 2500

var backticks = regexp.MustCompile("`+")

// fenceFor returns a run of backticks that is longer than any in the text, and so cannot be closed by it.
func fenceFor(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

func codeSpan(text string) string {
	text = rich.Plain(safetext.OneLine(safetext.Cut(text, 300)))
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

func codeBlock(text string) string {
	text = rich.Plain(safetext.Cut(strings.Trim(text, "\r\n"), maxCopiedText))
	fence := fenceFor(text, 3)
	return fence + "\n" + text + "\n" + fence
}

// alertMarkdown words an alert for a ticket. All that comes from a report is set as code, so that it cannot link, embed or mention anything there.
func alertMarkdown(b *Inbox) string {
	a, f := b.Open, b.Open.Lead
	var out strings.Builder
	fmt.Fprintf(&out, "## %s: %s\n\n", views.Words(a.Severity), codeSpan(a.title()))
	item := func(name, value string, shown bool) {
		if shown {
			fmt.Fprintf(&out, "- %s: %s\n", name, value)
		}
	}
	section := func(title, text string) {
		if strings.TrimSpace(text) != "" {
			fmt.Fprintf(&out, "\n### %s\n\n%s\n", title, codeBlock(text))
		}
	}
	source := b.leadView().forgeOf(f.Finding).Line(f.Path, f.Line)
	item("Project", codeSpan(a.Project.Name), true)
	item("Place", codeSpan(f.Path+when(f.Line > 0, fmt.Sprint(":", f.Line)))+when(source != "", " <"+source+">"), f.Path != "")
	item("Rule", codeSpan(f.Rule)+" of "+codeSpan(strings.Join(a.Scanners, ", ")), true)
	item("Package", codeSpan(facet.PackageKey(f.Metadata.Package, f.Metadata.Version)), f.Metadata.Package != "")
	item("Advisories", codeSpan(strings.Join(a.Advisories, ", ")), len(a.Advisories) > 0)
	item("Fix", "upgrade to "+codeSpan(f.Metadata.FixedVersion), f.Metadata.FixedVersion != "")
	item("First seen", a.FirstSeenAt.UTC().Format(time.DateOnly), true)
	if a.DueAt != nil {
		item("Due", a.DueAt.UTC().Format(time.DateOnly), true)
	}
	item("Alert", "<"+a.PublicURL+views.AlertURL(a.ID)+">", true)
	section("Message", message(f.Finding))
	section("Code", f.Snippet)
	section("Advice", f.RuleHelp)
	if f.Advice != nil {
		section("A model's suggestion for the fix", f.Advice.Fix)
	}
	return out.String()
}
