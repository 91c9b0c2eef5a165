package export

import (
	"net/url"
	"strconv"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
)

var sarifLevels = map[finding.Severity]string{
	finding.Critical: "error", finding.High: "error", finding.Medium: "warning", finding.Low: "note", finding.Info: "note",
}

type sarifResult struct {
	RuleID       string          `json:"ruleId"`
	Level        string          `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Related      []sarifLocation `json:"relatedLocations,omitzero"`
	CodeFlows    []sarifCodeFlow `json:"codeFlows,omitzero"`
	Fingerprints struct {
		Own string `json:"vaglio/v1"`
	} `json:"fingerprints"`
	// GitHub recognises a result in a later upload by this key alone.
	PartialFingerprints struct {
		Line string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
	// SARIF wants this list in all results of a run or in none.
	Suppressions []sarifSuppression `json:"suppressions"`
	Properties   sarifProperties    `json:"properties"`
}

type sarifProperties struct {
	Score              string           `json:"security-severity,omitzero"`
	CWE                []string         `json:"cwe,omitempty"`
	ID                 int64            `json:"vaglio/id"`
	Severity           finding.Severity `json:"vaglio/severity"`
	Category           finding.Category `json:"vaglio/category"`
	URL                string           `json:"vaglio/url,omitzero"`
	State              finding.State    `json:"vaglio/state"`
	Reason             string           `json:"vaglio/reason,omitzero"`
	SuppressedInSource bool             `json:"vaglio/suppressed_in_source,omitzero"`
	Metadata           finding.Metadata `json:"vaglio/metadata,omitzero"`
}

type sarifSuppression struct {
	Kind          string            `json:"kind"`
	Status        string            `json:"status"`
	Justification string            `json:"justification"`
	Decision      *apitype.Decision `json:"properties"`
}

type sarifLocation struct {
	// ID keeps related locations distinct, as the schema demands.
	ID       int `json:"id,omitzero"`
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region  sarifRegion `json:"region,omitzero"`
		Context sarifRegion `json:"contextRegion,omitzero"`
	} `json:"physicalLocation,omitzero"`
	Message sarifText `json:"message,omitzero"`
}

type sarifRegion struct {
	StartLine   int32     `json:"startLine"`
	StartColumn int32     `json:"startColumn,omitzero"`
	EndLine     int32     `json:"endLine,omitzero"`
	Snippet     sarifText `json:"snippet,omitzero"`
}

type sarifCodeFlow struct {
	Threads [1]struct {
		Steps []sarifStep `json:"locations"`
	} `json:"threadFlows"`
}

type sarifStep struct {
	Location sarifLocation `json:"location"`
}

// describe overwrites the result and reuses its memory.
func (r *sarifResult) describe(f *apitype.Finding) {
	*r = sarifResult{
		RuleID: f.Rule, Level: sarifLevels[f.Severity], Message: sarifText{Text: f.Message}, Locations: r.Locations[:0], Suppressions: r.Suppressions[:0],
		Properties: sarifProperties{
			CWE: weaknesses(f), ID: f.ID, Severity: f.Severity, Category: f.Category, State: f.State, SuppressedInSource: f.SuppressedInSource, Metadata: f.Metadata,
		},
	}
	rest := &r.Properties.Metadata
	rest.CWE, rest.Flow, rest.Related = nil, nil, nil
	r.Fingerprints.Own, r.PartialFingerprints.Line = f.Fingerprint, f.Fingerprint+f.Metadata.LineHash
	if f.State == finding.NeedsReview {
		r.Properties.Reason = f.Decision.Reason
	}
	if score := f.Metadata.Score; score > 0 && finding.SeverityOfScore(score) == f.Severity {
		r.Properties.Score = strconv.FormatFloat(score, 'f', -1, 64)
	} else if f.Severity == finding.Critical {
		r.Properties.Score = "9.0" // No level says critical.
	}
	if strings.Contains(f.Path, "://") { // As a location, a web finding's URL is read back as a file's path.
		r.Properties.URL = f.Path
	}
	r.Locations = append(r.Locations, mainLocation(f))
	for i, step := range f.Metadata.Related {
		r.Related = append(r.Related, locate(step))
		r.Related[i].ID = i + 1
	}
	if len(f.Metadata.Flow) > 0 {
		r.CodeFlows = make([]sarifCodeFlow, 1)
		thread := &r.CodeFlows[0].Threads[0]
		for _, step := range f.Metadata.Flow {
			thread.Steps = append(thread.Steps, sarifStep{locate(step)})
		}
	}
	// Only a reviewer suppresses. A mark in the source does not, and many readers hide even what is underReview.
	if !f.State.Counts() {
		// Readers take by and at for the decider, not for whoever carried the decision here.
		decision := *f.Decision
		decision.By, decision.At = f.Decision.Decider()
		r.Suppressions = append(r.Suppressions, sarifSuppression{"external", "accepted", decision.Reason, &decision})
	}
}

func locate(step finding.Step) (location sarifLocation) {
	location.Message.Text = step.Message
	// GitHub refuses a whole file for one location without a path, so the project's folder stands in.
	location.Physical.Artifact.URI = "."
	if step.Path != "" {
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = uriOf(step.Path), step.Line
	}
	return location
}

// uriOf escapes a colon too, which would make the start of a path a scheme.
func uriOf(path string) string {
	return strings.ReplaceAll((&url.URL{Path: path}).EscapedPath(), ":", "%3A")
}

func mainLocation(f *apitype.Finding) sarifLocation {
	location := locate(finding.Step{Path: f.Path, Line: f.Line})
	if f.Line == 0 || f.Path == "" {
		return location
	}
	region := &location.Physical.Region
	if region.StartColumn = f.Column; f.EndLine > f.Line {
		region.EndLine = f.EndLine
	}
	if f.SnippetLine > 0 && f.SnippetLine < f.Line {
		last := f.SnippetLine + int32(strings.Count(strings.TrimSuffix(f.Snippet, "\n"), "\n"))
		location.Physical.Context = sarifRegion{StartLine: f.SnippetLine, EndLine: max(last, f.Line, f.EndLine), Snippet: sarifText{Text: f.Snippet}}
	} else {
		region.Snippet.Text = f.Snippet
	}
	return location
}
