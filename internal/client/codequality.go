package client

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

var gitlabSeverities = map[finding.Severity]string{
	finding.Critical: "blocker", finding.High: "critical", finding.Medium: "major", finding.Low: "minor", finding.Info: "info",
}

type codeQualityIssue struct {
	Description string `json:"description"`
	CheckName   string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int32 `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// WriteCodeQuality writes all that is to review, not only what is new: GitLab compares the report with the target branch's.
func (c *Client) WriteCodeQuality(ctx context.Context, w io.Writer, p Printout) error {
	buffered := bufio.NewWriter(w)
	out := jsontext.NewEncoder(buffered)
	if err := out.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	err := c.eachFinding(ctx, p.from, url.Values{"state": finding.CountedStates()}, func(f *apitype.Finding) error {
		issue := codeQualityIssue{
			Description: Line(cmp.Or(shortMessage(f), f.Rule)), CheckName: Line(f.Scanner + " " + f.Rule), Severity: gitlabSeverities[f.Severity],
			// Two folders of one repository can have a file of the same name and code.
			Fingerprint: f.Fingerprint + p.request.folders[f.ScanID],
		}
		issue.Location.Path, issue.Location.Lines.Begin = p.request.pathOf(f), max(f.Line, 1)
		return json.MarshalEncode(out, &issue)
	})
	if err != nil {
		return err
	}
	return cmp.Or(out.WriteToken(jsontext.EndArray), buffered.Flush())
}
