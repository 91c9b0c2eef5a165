package report

import "vaglio/internal/model/finding"

// rateByLabel is rate for tools whose label may be adjusted to the package's distribution or by the team's
// own policy. The label decides, and the score is only shown, unless there is no label.
func rateByLabel(draft *finding.Draft, label string, scores opinion) {
	scores.label, scores.labelFirst = label, true
	rate(draft, scores)
}

// opinionOf takes a CVSS 3 or 4 score as a tool wrote it.
func opinionOf(score word) opinion {
	if value, ok := score.score(); ok {
		return opinion{score: value}
	}
	return opinion{}
}
