package decisionimport

import (
	"cmp"
	"net/url"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

type sarifLog struct {
	Runs list[struct {
		Tool struct {
			Driver struct {
				Name  text             `json:"name"`
				Rules list[identified] `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Results list[sarifResult] `json:"results"`
	}] `json:"runs"`
}

type identified struct {
	ID text `json:"id"`
}

type message struct {
	Text text `json:"text"`
}

type sarifResult struct {
	RuleID    text       `json:"ruleId"`
	RuleIndex *int       `json:"ruleIndex"`
	Rule      identified `json:"rule"`
	Message   message    `json:"message"`
	Locations list[struct {
		Physical struct {
			Artifact struct {
				URI text `json:"uri"`
			} `json:"artifactLocation"`
			Region  sarifRegion `json:"region"`
			Context sarifRegion `json:"contextRegion"`
		} `json:"physicalLocation"`
	}] `json:"locations"`
	Fingerprints struct {
		Own text `json:"vaglio/v1"`
	} `json:"fingerprints"`
	Suppressions list[struct {
		Status        text `json:"status"`
		Justification text `json:"justification"`
		Decision      struct {
			By        text `json:"by"`
			At        text `json:"at"`
			ExpiresAt text `json:"expires_at"`
		} `json:"properties"`
	}] `json:"suppressions"`
	Properties struct {
		State    text `json:"vaglio/state"`
		Reason   text `json:"vaglio/reason"`
		Metadata struct {
			Advisories []text `json:"advisories"`
			Package    text   `json:"package"`
			Version    text   `json:"version"`
			PURL       text   `json:"purl"`
		} `json:"vaglio/metadata"`
	} `json:"properties"`
}

type sarifRegion struct {
	StartLine   text    `json:"startLine"`
	StartColumn text    `json:"startColumn"`
	Snippet     message `json:"snippet"`
}

func (log sarifLog) addTo(f *file) {
	for _, run := range log.Runs {
		scanner, rules := report.ScannerOf(string(run.Tool.Driver.Name)), run.Tool.Driver.Rules
		for i := range run.Results {
			result := &run.Results[i]
			rule, own := cmp.Or(result.RuleID, result.Rule.ID), result.Properties.Metadata
			if at := result.RuleIndex; rule == "" && at != nil && *at >= 0 && *at < len(rules) {
				rule = rules[*at].ID
			}
			e := entry{
				names: names(append([]text{rule}, own.Advisories...)...), scanner: scanner, fingerprint: string(result.Fingerprints.Own),
				message: string(result.Message.Text), dependency: newDependency(own.Package, own.Version, own.PURL), source: "SARIF",
			}
			result.locate(&e)
			result.decide(&e)
			f.add(e)
		}
	}
}

func (r *sarifResult) locate(e *entry) {
	if len(r.Locations) == 0 {
		return
	}
	place := r.Locations[0].Physical
	e.path = strings.TrimPrefix(string(place.Artifact.URI), "file://")
	if unescaped, err := url.PathUnescape(e.path); err == nil {
		e.path = unescaped
	}
	e.line, e.column = place.Region.StartLine.position(), place.Region.StartColumn.position()
	e.code = cmp.Or(codeAt(string(place.Context.Snippet.Text), place.Context.StartLine.position(), e.line), codeAt(string(place.Region.Snippet.Text), 0, 0))
}

// decide follows SARIF: a suppression that was rejected or is under review outweighs the others.
func (r *sarifResult) decide(e *entry) {
	e.state, e.reason = finding.Open, string(r.Properties.Reason)
	if finding.State(r.Properties.State) == finding.NeedsReview {
		e.state = finding.NeedsReview
	}
	underReview := false
	for _, suppression := range r.Suppressions {
		switch suppression.Status {
		case "", "accepted":
			// SARIF does not say why a result is suppressed, so it is merely ignored.
			e.state = stateOr(r.Properties.State, finding.Ignore)
		case "underReview":
			underReview = true
		default:
			e.state = finding.Open
			return
		}
		decision := suppression.Decision
		e.reason, e.by, e.at = cmp.Or(string(suppression.Justification), e.reason), string(decision.By), string(decision.At)
		e.expiresAt = cmp.Or(e.expiresAt, parseExpiry(decision.ExpiresAt))
	}
	if underReview {
		e.state = finding.NeedsReview
	}
}
