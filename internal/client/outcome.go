package client

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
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
	// Found has the worst of what an incomplete scan did find.
	Found     []apitype.Finding `json:"found"`
	MoreFound bool              `json:"more_found"`
}

// Link is the scan's page.
func (c *Client) Link(scanID int64) string { return fmt.Sprintf("%s/scans/%d", c.URL, scanID) }

// Outcome fetches the findings that block a scan, or those that an incomplete scan found.
func (c *Client) Outcome(ctx context.Context, judged apitype.Scan) (Outcome, error) {
	outcome := Outcome{Scan: judged, URL: c.Link(judged.ID)}
	var err error
	switch {
	case judged.Gate.Outcome == gate.Fail:
		var filters []string
		for _, reason := range judged.Gate.Reasons {
			if reason.Filter != "" {
				filters = append(filters, reason.Filter)
			}
		}
		outcome.Blocking, outcome.MoreBlocking, err = c.worstFindings(ctx, judged.ID, filters)
	case judged.Gate.Outcome == gate.Incomplete && judged.Summary.Counted > 0:
		outcome.Found, outcome.MoreFound, err = c.foundSoFar(ctx, judged.ID)
	}
	return outcome, err
}

// worstFindings returns the first findings that match any of the filters, and whether there are more.
func (c *Client) worstFindings(ctx context.Context, scanID int64, filters []string) (found []apitype.Finding, more bool, err error) {
	for _, filter := range filters {
		var page apitype.Page
		if err := c.call(ctx, http.MethodGet, fmt.Sprintf("/scans/%d/findings?limit=%d&%s", scanID, shownFindings+1, filter), &page); err != nil {
			return nil, false, err
		}
		found = append(found, page.Items...)
	}
	slices.SortFunc(found, func(a, b apitype.Finding) int { return cmp.Compare(a.ID, b.ID) })
	found = slices.CompactFunc(found, func(a, b apitype.Finding) bool { return a.ID == b.ID })
	return found[:min(len(found), shownFindings)], len(found) > shownFindings, nil
}

// foundSoFar lists secrets before the other findings, because a leaked key cannot wait until the scan is repaired.
func (c *Client) foundSoFar(ctx context.Context, scanID int64) (found []apitype.Finding, more bool, err error) {
	toReview := url.Values{"state": finding.CountedStates()}.Encode()
	found, _, err = c.worstFindings(ctx, scanID, []string{toReview + "&category=" + string(finding.Secret)})
	if err != nil {
		return nil, false, err
	}
	found = slices.DeleteFunc(found, func(f apitype.Finding) bool { return f.Severity == finding.Info }) // Doubtful matches.
	worst, more, err := c.worstFindings(ctx, scanID, []string{toReview})
	for _, next := range worst {
		if !slices.ContainsFunc(found, func(f apitype.Finding) bool { return f.ID == next.ID }) {
			found = append(found, next)
		}
	}
	return found[:min(len(found), shownFindings)], more || len(found) > shownFindings, err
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
	listed := slices.Concat(o.Blocking, o.Found)
	for i := range listed {
		text.WriteString(FindingLine(&listed[i]) + "\n")
	}
	if o.MoreFound {
		fmt.Fprintf(&text, "More was found; `vaglio findings %d` lists all that are to review.\n", o.ID)
	}
	if o.MoreBlocking {
		fmt.Fprintf(&text, "More findings block the gate; `vaglio findings %d` lists all that are to review.\n", o.ID)
	}
	if len(listed) > 0 {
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
	for _, line := range o.Gate.Scope.Lines() {
		text.WriteString(Line(line) + "\n")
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
	for _, line := range o.Gate.Scope.Lines() {
		text.WriteString("\n" + code(line) + "\n")
	}
	text.WriteString(markdownFindings("Blocking findings", o.Blocking, o.MoreBlocking))
	text.WriteString(markdownFindings("Found so far", o.Found, o.MoreFound))
	return text.String()
}

func markdownFindings(title string, findings []apitype.Finding, more bool) string {
	if len(findings) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("\n#### " + title + "\n\n")
	for _, f := range findings {
		place := cmp.Or(f.Path, "no file")
		if f.Line > 0 {
			place += fmt.Sprint(":", f.Line)
		}
		fmt.Fprintf(&text, "- %s %s %s: %s\n", code(string(f.Severity)), code(place), code(f.Rule), code(safetext.Fit(f.Message, maxMessageBytes)))
	}
	if more {
		fmt.Fprintf(&text, "\nThese are the first %d.\n", len(findings))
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
