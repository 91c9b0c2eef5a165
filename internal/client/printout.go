package client

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
)

const maxMessageBytes = 300

// Printout is the verdict on a scan, a branch or a commit, as people read it.
type Printout struct {
	gate.Verdict
	Highlights
	// subject is what was judged, and url its page.
	subject, url, counts string
	// details are lines to show after the verdict's scope.
	details []string
	// listCommand prints all that is to review.
	listCommand string
	fixed       []apitype.Finding
	moreFixed   bool
	// from has the findings that were judged, and request what a pull request shows of them.
	from    []Selection
	request requestDetails
}

func (p Printout) outcome() string { return strings.ReplaceAll(string(p.Outcome), "_", " ") }

// Text is for a terminal or a log.
func (p Printout) Text(coloured bool) string {
	var text strings.Builder
	listed := slices.Concat(p.Blocking, p.Found)
	for i := range listed {
		text.WriteString(FindingLine(&listed[i]) + "\n")
	}
	if p.MoreFound {
		text.WriteString(Line("More was found; `"+p.listCommand+"` lists all that are to review.") + "\n")
	}
	if p.MoreBlocking {
		text.WriteString(Line("More findings block the gate; `"+p.listCommand+"` lists all that are to review.") + "\n")
	}
	// These do not begin with their place, so that an editor does not take them for errors.
	for _, f := range p.fixed {
		text.WriteString(Line(fmt.Sprintf("Fixed (%s): %s in %s [%s %s]", f.Severity, shortMessage(&f), cmp.Or(f.Path, "no file"), f.Scanner, f.Rule)) + "\n")
	}
	if len(listed)+len(p.fixed) > 0 {
		text.WriteString("\n")
	}
	verdict := Line("Gate: " + p.outcome())
	if coloured {
		verdict = fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", [...]int{ExitPass: 32, ExitFail: 31, ExitError: 39, ExitIncomplete: 33}[ExitFor(p.Outcome)], verdict)
	}
	fmt.Fprintf(&text, "%s (%s)\n", verdict, p.counts)
	for _, reason := range p.Reasons {
		text.WriteString("  - " + Line(reason.Message) + "\n")
	}
	for _, line := range slices.Concat(p.Scope.Lines(), p.details) {
		text.WriteString(Line(line) + "\n")
	}
	return text.String() + "Review: " + p.url + "\n"
}

func shortMessage(f *apitype.Finding) string {
	return strings.Join(strings.Fields(safetext.Fit(f.Message, maxMessageBytes)), " ")
}

// FindingLine is a finding as a compiler would print it, so that editors can jump to it.
func FindingLine(f *apitype.Finding) string {
	line := fmt.Sprintf("%s:%d:%d: %s: %s [%s %s]", cmp.Or(f.Path, "-"), max(f.Line, 1), max(f.Column, 1), f.Severity, shortMessage(f), f.Scanner, f.Rule)
	if f.State != finding.Open {
		line += " (" + string(f.State) + ")"
	}
	return Line(line)
}

// WriteJSON writes a value on one line.
func WriteJSON(w io.Writer, value any) error {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		return err
	}
	return CopyJSON(w, bytes.NewReader(append(data, '\n')))
}
