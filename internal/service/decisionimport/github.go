package decisionimport

import (
	"cmp"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/report"
)

// githubStates has the reasons for dismissing a code scanning alert, and then those for a Dependabot alert.
var githubStates = map[text]finding.State{
	"false positive": finding.FalsePositive, "won't fix": finding.AcceptedRisk, "used in tests": finding.Ignore,

	"inaccurate": finding.FalsePositive, "not_used": finding.FalsePositive, "tolerable_risk": finding.AcceptedRisk,
	"no_bandwidth": finding.AcceptedRisk, "fix_started": finding.NeedsReview,
}

// githubAlert is an alert of code scanning, which has an Instance, or of Dependabot, which has an Advisory.
type githubAlert struct {
	Number  text `json:"number"`
	State   text `json:"state"`
	Why     text `json:"dismissed_reason"`
	Comment text `json:"dismissed_comment"`
	At      text `json:"dismissed_at"`
	By      any  `json:"dismissed_by"`

	AlertRule identified `json:"rule"`
	Tool      struct {
		Name text `json:"name"`
	} `json:"tool"`
	Instance *struct {
		Message  message `json:"message"`
		Location struct {
			Path   text `json:"path"`
			Line   text `json:"start_line"`
			Column text `json:"start_column"`
		} `json:"location"`
	} `json:"most_recent_instance"`

	Advisory *struct {
		GHSA text `json:"ghsa_id"`
		CVE  text `json:"cve_id"`
	} `json:"security_advisory"`
	Dependency struct {
		Package struct {
			Name text `json:"name"`
		} `json:"package"`
		Manifest text `json:"manifest_path"`
	} `json:"dependency"`
}

func (a githubAlert) addTo(f *file) {
	e := entry{state: finding.Open, reference: string(a.Number), reason: string(cmp.Or(a.Comment, a.Why)), at: string(a.At)}
	switch a.State {
	case "dismissed":
		e.state = cmp.Or(githubStates[a.Why], finding.Ignore)
	case "open":
	default:
		return // GitHub sets fixed and auto_dismissed by itself, so they are nobody's decisions.
	}
	if user, ok := a.By.(map[string]any); ok {
		e.by, _ = user["login"].(string)
	}
	if a.Instance != nil {
		place := a.Instance.Location
		e.source, e.names, e.scanner = "GitHub code scanning alert", names(a.AlertRule.ID), report.ScannerOf(string(a.Tool.Name))
		e.path, e.line, e.column, e.message = string(place.Path), place.Line.position(), place.Column.position(), string(a.Instance.Message.Text)
	} else {
		e.source, e.names = "Dependabot alert", names(a.Advisory.GHSA, a.Advisory.CVE)
		e.path, e.dependency = string(a.Dependency.Manifest), newDependency(a.Dependency.Package.Name, "", "")
	}
	f.add(e)
}
