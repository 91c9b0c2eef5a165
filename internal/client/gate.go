package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/gate"
)

// longestGateWait is how long one request waits, well within what a proxy allows.
const longestGateWait = 20 * time.Second

// Subject is what a project's gate is asked about. One of its fields is set.
type Subject struct{ Branch, Commit, Release string }

func (s Subject) query() url.Values {
	switch {
	case s.Commit != "":
		return url.Values{"commit": {s.Commit}}
	case s.Release != "":
		return url.Values{"release": {s.Release}}
	}
	return url.Values{"branch": {s.Branch}}
}

func (s Subject) String() string {
	switch {
	case s.Commit != "":
		return "commit " + s.Commit
	case s.Release != "":
		return "release " + s.Release
	}
	return "branch " + s.Branch
}

// Gate returns the verdict on a branch, a commit or a release. The server waits that long at most for it to settle.
func (c *Client) Gate(ctx context.Context, projectName string, subject Subject, wait time.Duration) (judged apitype.ProjectGate, err error) {
	query := subject.query()
	query.Set("wait", fmt.Sprintf("%.3f", max(wait, 0).Seconds()))
	err = c.call(ctx, http.MethodGet, "/projects/"+url.PathEscape(projectName)+"/gate?"+query.Encode(), &judged)
	if err == nil && (judged.Outcome == "" || judged.Project != projectName) {
		err = c.errNotVaglio()
	}
	return judged, err
}

// AwaitGate waits for the scans that are accepted already, and for as long as wait for the uploads that are still missing.
func (c *Client) AwaitGate(ctx context.Context, projectName string, subject Subject, wait time.Duration) (apitype.ProjectGate, error) {
	deadline := time.Now().Add(wait)
	for serverWait := time.Duration(0); ; {
		next := time.Now().Add(pollInterval)
		judged, err := c.Gate(ctx, projectName, subject, serverWait)
		switch left := time.Until(deadline); {
		case err != nil:
			return judged, err
		case judged.Unfinished > 0:
			c.status.Show(fmt.Sprintf("Waiting for %s of %s", counted(judged.Unfinished, "scan"), subject), "")
			serverWait = pollInterval
		case left > 0 && lacksUploads(judged):
			c.status.Show(fmt.Sprintf("Waiting for more uploads for %s", subject), "")
			serverWait = min(left, longestGateWait)
		default:
			return judged, nil
		}
		// A server that is stopping answers at once.
		if err := sleep(ctx, time.Until(next)); err != nil {
			return judged, err
		}
	}
}

func lacksUploads(judged apitype.ProjectGate) bool {
	return len(judged.Parts) == 0 || slices.ContainsFunc(judged.Reasons, func(reason gate.Reason) bool { return reason.Code == "scanner_missing" })
}

// GateOutcome is a project's gate with what stands in its way.
type GateOutcome struct {
	apitype.ProjectGate
	URL string `json:"url"`
	Highlights
}

// GateOutcome fetches the findings to show with the verdict.
func (c *Client) GateOutcome(ctx context.Context, judged apitype.ProjectGate) (outcome GateOutcome, err error) {
	outcome = GateOutcome{ProjectGate: judged, URL: c.URL + "/projects/" + url.PathEscape(judged.Project)}
	if judged.Branch != "" {
		outcome.URL += "?branch=" + url.QueryEscape(judged.Branch)
	}
	outcome.Highlights, err = c.highlights(ctx, judged.Verdict, Standing(judged))
	return outcome, err
}

// Printout is the outcome as people read it.
func (o GateOutcome) Printout() Printout {
	printout := Printout{
		Verdict: o.Verdict, Highlights: o.Highlights, subject: "Project " + codeSpan(o.Project), url: o.URL,
		counts: fmt.Sprintf("%d to review", o.Counted), listCommand: "vaglio findings SCAN", from: Standing(o.ProjectGate),
		details: []string{fmt.Sprintf("Judged %s.", Subject{o.Branch, o.Commit, o.Release})},
	}
	for _, part := range o.Parts {
		printout.details = append(printout.details, describePart(part))
	}
	return printout
}

func describePart(part apitype.Part) string {
	name := cmp.Or(part.Scanner, "an upload")
	if part.Target != "" {
		name += " on " + part.Target
	}
	line := fmt.Sprintf("Scan %d, %s: %s, %s", part.ScanID, name, strings.ReplaceAll(string(part.Outcome), "_", " "), counted(part.Findings, "finding"))
	if part.Stale {
		line += ", not reported since " + part.ReportedAt.Format(time.DateOnly)
	}
	return line + "."
}
