package export

import (
	"cmp"
	"slices"

	"vaglio/internal/model/facet"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/safetext"
	"vaglio/internal/service/review"
)

// maxDescription is GitHub's limit on a rule's descriptions.
const maxDescription = 1024

// githubScores lie within the ranges by which GitHub names a security severity. It has none for info.
var githubScores = map[finding.Severity]string{finding.Critical: "9.5", finding.High: "8.0", finding.Medium: "5.5", finding.Low: "2.0"}

type sarifRule struct {
	ID          string    `json:"id"`
	Title       sarifText `json:"shortDescription"`
	Description sarifText `json:"fullDescription"`
	Help        sarifText `json:"help"`
	Properties  struct {
		Score string   `json:"security-severity,omitzero"`
		Tags  []string `json:"tags"`
	} `json:"properties"`
}

// describeRules lists a scanner's rules, also those that it did not describe. GitHub reads a severity only from
// the rule, so each has that of its worst finding.
func describeRules(findings review.Stream, scanner string, known []finding.Rule) []sarifRule {
	worst := map[string]finding.Severity{}
	for _, severity := range finding.Severities {
		for _, used := range findings.Only(facet.Severity, string(severity)).Counts(facet.Rule) {
			if earlier, seen := worst[used.Value]; !seen || severity.Rank() < earlier.Rank() {
				worst[used.Value] = severity
			}
		}
	}
	var rules []sarifRule
	for _, rule := range known {
		if rule.Scanner == scanner {
			rules = append(rules, describeRule(rule, worst[rule.ID]))
			delete(worst, rule.ID)
		}
	}
	described := len(rules)
	for id, severity := range worst {
		rules = append(rules, describeRule(finding.Rule{ID: id}, severity))
	}
	slices.SortFunc(rules[described:], func(a, b sarifRule) int { return cmp.Compare(a.ID, b.ID) })
	return rules
}

func describeRule(rule finding.Rule, severity finding.Severity) sarifRule {
	title := cmp.Or(rule.Title, rule.ID)
	described := sarifRule{
		ID: rule.ID, Title: sarifText{Text: safetext.Cut(title, maxDescription)}, Description: sarifText{Text: safetext.Cut(title, maxDescription)},
		Help: sarifText{cmp.Or(rule.Help, title), rule.Help},
	}
	described.Properties.Score, described.Properties.Tags = githubScores[severity], []string{"security"}
	return described
}
