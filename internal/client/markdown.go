package client

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
)

// The smallest limit of the forges is GitHub's 65,536 characters for a comment. The other bounds keep one text from using it up.
const (
	maxSummaryBytes = 60_000
	maxHeadBytes    = 12_000
	maxSpanBytes    = 600
	maxCodeLines    = 5
	maxLineBytes    = 160
)

// Markdown is for a pull request's comment or a job's summary. If that gets too long, it goes without code and advice.
func (p Printout) Markdown() string {
	if whole := p.markdown(true); len(whole) <= maxSummaryBytes {
		return whole
	}
	return wholeLines(p.markdown(false), maxSummaryBytes)
}

func (p Printout) markdown(detailed bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "### Vaglio gate: %s\n\n[%s](<%s>): %s.\n\n", codeSpan(p.outcome()), p.subject, p.url, p.counts)
	for _, reason := range p.Reasons {
		text.WriteString("- " + codeSpan(reason.Message) + "\n")
	}
	for _, line := range slices.Concat(p.Scope.Lines(), p.details) {
		text.WriteString("\n" + codeSpan(line) + "\n")
	}
	summary := wholeLines(text.String(), maxHeadBytes)
	details := p.request
	summary += details.section("Blocking findings", p.Blocking, p.MoreBlocking, detailed)
	summary += details.section("Found so far", p.Found, p.MoreFound, detailed)
	// An incomplete verdict cannot say that a finding does not block.
	if p.Outcome != gate.Incomplete {
		summary += details.section("New, but not blocking", details.newOthers, details.moreNewOthers, detailed)
	}
	return summary + details.section("Fixed", p.fixed, p.moreFixed, false)
}

// wholeLines cuts between lines, so that no code span is left open.
func wholeLines(text string, size int) string {
	const note = "\nThe rest is left out; follow the link at the top.\n"
	if len(text) <= size {
		return text
	}
	return text[:strings.LastIndexByte(text[:size-len(note)], '\n')+1] + note
}

func (r requestDetails) section(title string, findings []apitype.Finding, more, detailed bool) string {
	if len(findings) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n#### " + title + "\n\n")
	for i := range findings {
		f := &findings[i]
		place := cmp.Or(f.Path, "no file")
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		fmt.Fprintf(&text, "- %s %s %s: %s\n", codeSpan(string(f.Severity)), shortSpan(place), shortSpan(f.Rule), codeSpan(shortMessage(f)))
		if detailed {
			text.WriteString(codeBlock(f))
			if advice := r.advice(f); advice != "" {
				text.WriteString("\n  Fix: " + shortSpan(advice) + "\n\n")
			}
		}
		if r.server != "" && f.ID != 0 {
			fmt.Fprintf(&text, "  [Review](<%s>)\n", r.linkTo(f))
		}
	}
	if more {
		fmt.Fprintf(&text, "\nThese are the first %d.\n", len(findings))
	}
	return text.String()
}

func shortSpan(text string) string { return codeSpan(safetext.Fit(text, maxSpanBytes)) }

// advice is the version that fixes a dependency, or else the rule's own help.
func (r requestDetails) advice(f *apitype.Finding) string {
	if m := f.Metadata; m.FixedVersion != "" {
		return fmt.Sprintf("Upgrade %s to %s.", cmp.Or(m.Package, "the package"), m.FixedVersion)
	}
	return strings.Join(strings.Fields(r.ruleHelp[f.ID]), " ")
}

// codeBlock begins every line with its number, so that none can close the block or be a command where the file is printed.
func codeBlock(f *apitype.Finding) string {
	if strings.TrimSpace(f.Snippet) == "" {
		return ""
	}
	lines, first := strings.Split(strings.TrimRight(f.Snippet, "\r\n"), "\n"), int(cmp.Or(f.SnippetLine, f.Line, 1))
	skipped := min(max(int(f.Line)-first-maxCodeLines/2, 0), len(lines)-1)
	var text strings.Builder
	text.WriteString("  ```\n")
	for i, line := range lines[skipped:min(len(lines), skipped+maxCodeLines)] {
		text.WriteString("  " + Line(fmt.Sprintf("%d | %s", first+skipped+i, safetext.Fit(line, maxLineBytes))) + "\n")
	}
	return text.String() + "  ```\n"
}
