// Package rating turns what databases and scanners say of an advisory into a severity.
package rating

import (
	"cmp"
	"strings"

	"vaglio/internal/model/cvss"
	"vaglio/internal/model/finding"
)

// Rating is a severity, with the CVSS score that it came from, if any. The zero value is unrated.
// Advisory packs store it under these JSON names.
type Rating struct {
	Severity finding.Severity `json:"severity"`
	Score    float64          `json:"score,omitzero"`
}

// OfScore rates a CVSS score.
func OfScore(score float64) Rating { return Rating{finding.SeverityOfScore(score), score} }

// OfVector rates a CVSS vector. Any other text is unrated.
func OfVector(vector string) Rating {
	if score, ok := cvss.Score(vector); ok {
		return OfScore(score)
	}
	return Rating{}
}

// OfLabel rates one of the words that tools use for a severity. Any other word is unrated.
func OfLabel(label string) Rating {
	switch strings.ToLower(strings.TrimSpace(label)) {
	case "critical":
		return Rating{Severity: finding.Critical}
	case "high", "important", "error":
		return Rating{Severity: finding.High}
	case "medium", "moderate", "warning":
		return Rating{Severity: finding.Medium}
	case "low", "note":
		return Rating{Severity: finding.Low}
	case "info", "informational", "none", "negligible", "unimportant":
		return Rating{Severity: finding.Info}
	}
	return Rating{}
}

// Rated reports whether there is a severity.
func (r Rating) Rated() bool { return r.Severity != "" }

// Worse returns the rating with the higher severity, or else with the higher score.
func (r Rating) Worse(other Rating) Rating {
	if !r.Rated() || other.Rated() && cmp.Or(r.Severity.Rank()-other.Severity.Rank(), cmp.Compare(other.Score, r.Score)) > 0 {
		return other
	}
	return r
}

// Apply gives the finding this rating. An advisory that nobody rated is high, and is marked as unrated.
func (r Rating) Apply(f *finding.Finding) {
	f.Severity, f.Metadata.Score, f.Metadata.Unrated = cmp.Or(r.Severity, finding.High), r.Score, !r.Rated()
}

// OfNotice rates RustSec's kinds of informational advisory, which report no known vulnerability. Any other word is unrated.
func OfNotice(kind string) Rating {
	switch kind {
	case "unsound":
		return Rating{Severity: finding.Low}
	case "unmaintained", "notice":
		return Rating{Severity: finding.Info}
	}
	return Rating{}
}
