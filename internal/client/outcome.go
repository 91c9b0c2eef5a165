package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/model/safetext"
)

// The exit statuses of the client's commands.
const (
	ExitPass       = 0
	ExitFail       = 1
	ExitError      = 2
	ExitIncomplete = 3
)

const (
	shownFindings   = 20
	maxMessageBytes = 300
)

// Outcome is a scan with what stands in its way.
type Outcome struct {
	apitype.Scan
	URL string `json:"url"`
	// Blocking has the worst of the findings behind the gate's reasons.
	Blocking     []apitype.Finding `json:"blocking"`
	MoreBlocking bool              `json:"more_blocking"`
}

// Link is the scan's page.
func (c *Client) Link(scanID int64) string { return fmt.Sprintf("%s/scans/%d", c.URL, scanID) }

// Outcome fetches the findings that block a scan.
func (c *Client) Outcome(ctx context.Context, judged apitype.Scan) (Outcome, error) {
	outcome := Outcome{Scan: judged, URL: c.Link(judged.ID)}
	for _, reason := range judged.Gate.Reasons {
		if judged.Gate.Outcome != gate.Fail || reason.Filter == "" {
			continue
		}
		var page apitype.Page
		if err := c.call(ctx, http.MethodGet, fmt.Sprintf("/scans/%d/findings?limit=%d&%s", judged.ID, shownFindings+1, reason.Filter), &page); err != nil {
			return outcome, err
		}
		outcome.Blocking = append(outcome.Blocking, page.Items...)
	}
	slices.SortFunc(outcome.Blocking, func(a, b apitype.Finding) int { return cmp.Compare(a.ID, b.ID) })
	outcome.Blocking = slices.CompactFunc(outcome.Blocking, func(a, b apitype.Finding) bool { return a.ID == b.ID })
	if len(outcome.Blocking) > shownFindings {
		outcome.Blocking, outcome.MoreBlocking = outcome.Blocking[:shownFindings], true
	}
	return outcome, nil
}

// Exit is the status for the verdict. One that this client does not know is an error.
func (o Outcome) Exit() int {
	switch o.Gate.Outcome {
	case gate.Pass, gate.NotConfigured:
		return ExitPass
	case gate.Fail:
		return ExitFail
	case gate.Incomplete:
		return ExitIncomplete
	default:
		return ExitError
	}
}

func (o Outcome) verdict() string { return strings.ReplaceAll(string(o.Gate.Outcome), "_", " ") }

func (o Outcome) counts() string {
	if o.PublishedAt == nil {
		return "no findings published"
	}
	return fmt.Sprintf("%s, %d to review", counted(o.Summary.Total, "finding"), o.Summary.Counted)
}

// Text is the outcome for a terminal or a log.
func (o Outcome) Text(coloured bool) string {
	var text strings.Builder
	for i := range o.Blocking {
		text.WriteString(FindingLine(&o.Blocking[i]) + "\n")
	}
	if o.MoreBlocking {
		fmt.Fprintf(&text, "More findings block the gate; `vaglio findings %d` lists all that are to review.\n", o.ID)
	}
	if len(o.Blocking) > 0 {
		text.WriteString("\n")
	}
	verdict := Line("Gate: " + o.verdict())
	if coloured {
		verdict = fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", [...]int{ExitPass: 32, ExitFail: 31, ExitError: 39, ExitIncomplete: 33}[o.Exit()], verdict)
	}
	fmt.Fprintf(&text, "%s (%s)\n", verdict, o.counts())
	for _, reason := range o.Gate.Reasons {
		text.WriteString("  - " + Line(reason.Message) + "\n")
	}
	return text.String() + "Review: " + o.URL + "\n"
}

// Markdown is the outcome for a pull request's comment or a job's summary.
func (o Outcome) Markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "### Vaglio gate: %s\n\n[Scan %d](<%s>): %s.\n\n", code(o.verdict()), o.ID, o.URL, o.counts())
	for _, reason := range o.Gate.Reasons {
		text.WriteString("- " + code(reason.Message) + "\n")
	}
	if len(o.Blocking) > 0 {
		text.WriteString("\n#### Blocking findings\n\n")
	}
	for _, f := range o.Blocking {
		place := cmp.Or(f.Path, "no file")
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		fmt.Fprintf(&text, "- %s %s %s: %s\n", code(string(f.Severity)), code(place), code(f.Rule), code(safetext.Fit(f.Message, maxMessageBytes)))
	}
	if o.MoreBlocking {
		fmt.Fprintf(&text, "\nThese are the first %d.\n", len(o.Blocking))
	}
	return text.String()
}

// FindingLine is a finding as a compiler would print it, so that editors can jump to it.
func FindingLine(f *apitype.Finding) string {
	line := fmt.Sprintf("%s:%d:%d: %s: %s [%s %s]", cmp.Or(f.Path, "-"), max(f.Line, 1), max(f.Column, 1),
		f.Severity, strings.Join(strings.Fields(safetext.Fit(f.Message, maxMessageBytes)), " "), f.Scanner, f.Rule)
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
