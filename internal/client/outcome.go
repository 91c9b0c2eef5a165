package client

import (
	"context"
	"fmt"
	"net/http"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
)

// The exit statuses of the client's commands.
const (
	ExitPass       = 0
	ExitFail       = 1
	ExitError      = 2
	ExitIncomplete = 3
)

// ExitFor is the status for a verdict. One that this client does not know is an error.
func ExitFor(outcome gate.Outcome) int {
	switch outcome {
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

// Outcome is a scan with what stands in its way, and what it fixed.
type Outcome struct {
	apitype.Scan
	URL string `json:"url"`
	Highlights
	// Fixed has the worst of the default branch's findings that the scan no longer has.
	Fixed []apitype.Finding `json:"fixed"`
}

// Link is the scan's page.
func (c *Client) Link(scanID int64) string { return fmt.Sprintf("%s/scans/%d", c.URL, scanID) }

// Outcome fetches the findings to show with a scan's verdict.
func (c *Client) Outcome(ctx context.Context, judged apitype.Scan) (outcome Outcome, err error) {
	outcome = Outcome{Scan: judged, URL: c.Link(judged.ID)}
	if judged.PublishedAt == nil {
		return outcome, nil
	}
	if outcome.Highlights, err = c.highlights(ctx, judged.Gate, []Selection{{ScanID: judged.ID}}); err != nil || judged.Changes.Fixed == 0 {
		return outcome, err
	}
	var fixed apitype.Page
	err = c.call(ctx, http.MethodGet, fmt.Sprintf("/scans/%d/fixed", judged.ID), &fixed)
	outcome.Fixed = fixed.Items[:min(len(fixed.Items), shownFixed)]
	return outcome, err
}

// Printout is the outcome as people read it.
func (o Outcome) Printout() Printout {
	printout := Printout{
		Verdict: o.Gate, Highlights: o.Highlights, subject: fmt.Sprint("Scan ", o.ID), url: o.URL,
		counts: "no findings published", listCommand: fmt.Sprint("vaglio findings ", o.ID),
		fixed: o.Fixed, moreFixed: o.Changes.Fixed > len(o.Fixed),
	}
	if o.PublishedAt != nil {
		printout.from = []Selection{{ScanID: o.ID}}
		printout.counts = fmt.Sprintf("%s, %d to review", counted(o.Summary.Total, "finding"), o.Summary.Counted)
	}
	if len(o.Baselines) > 0 {
		printout.details = []string{fmt.Sprintf("Compared with the default branch: %d new, %d fixed.", o.Changes.New, o.Changes.Fixed)}
	}
	return printout
}
