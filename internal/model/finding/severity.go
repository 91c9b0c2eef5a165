package finding

import "slices"

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Critical Severity = "critical"
	High     Severity = "high"
	Medium   Severity = "medium"
	Low      Severity = "low"
	Info     Severity = "info"
)

// Severities lists them in publication order, worst first.
var Severities = []Severity{Critical, High, Medium, Low, Info}

// Rank is the severity's place in Severities, or -1.
func (s Severity) Rank() int { return slices.Index(Severities, s) }

// SeverityOfScore rates a CVSS or security-severity score.
func SeverityOfScore(score float64) Severity {
	switch {
	case score >= 9:
		return Critical
	case score >= 7:
		return High
	case score >= 4:
		return Medium
	case score > 0:
		return Low
	default:
		return Info
	}
}

// Category is the sort of problem that a finding reports.
type Category string

// The categories.
const (
	Secret        Category = "secret"
	Vulnerability Category = "vulnerability"
	Code          Category = "code"
	Configuration Category = "configuration"
	Licence       Category = "licence"
)

// Categories lists them all.
var Categories = []Category{Secret, Vulnerability, Code, Configuration, Licence}
