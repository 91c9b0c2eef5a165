package decisionimport

import (
	"cmp"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
)

// dojoPage is an answer of DefectDojo's /api/v2/findings/.
type dojoPage struct {
	Count   *int              `json:"count"`
	Results list[dojoFinding] `json:"results"`
}

type dojoFinding struct {
	ID               text `json:"id"`
	Title            text `json:"title"`
	Rule             text `json:"vuln_id_from_tool"`
	VulnerabilityIDs list[struct {
		ID text `json:"vulnerability_id"`
	}] `json:"vulnerability_ids"`
	Path    text `json:"file_path"`
	Line    text `json:"line"`
	Package text `json:"component_name"`
	Version text `json:"component_version"`

	FalsePositive *bool `json:"false_p"`
	RiskAccepted  bool  `json:"risk_accepted"`
	OutOfScope    bool  `json:"out_of_scope"`
	UnderReview   bool  `json:"under_review"`
	Active        bool  `json:"active"`
	Duplicate     bool  `json:"duplicate"`
	ChangedAt     text  `json:"last_status_update"`

	Acceptances list[dojoAcceptance] `json:"accepted_risks"`
	Notes       list[dojoNote]       `json:"notes"`
}

type dojoAcceptance struct {
	Name      text `json:"name"`
	Details   text `json:"decision_details"`
	By        text `json:"accepted_by"`
	Created   text `json:"created"`
	ExpiresAt text `json:"expiration_date"`
}

type dojoNote struct {
	Entry   text `json:"entry"`
	Date    text `json:"date"`
	Private bool `json:"private"`
	Author  struct {
		Name text `json:"username"`
	} `json:"author"`
}

func (p dojoPage) addTo(f *file) error {
	for _, result := range p.Results {
		if result.FalsePositive == nil {
			return errUnknownFormat
		}
		result.addTo(f)
	}
	return nil
}

func (d dojoFinding) addTo(f *file) {
	// DefectDojo's readers put a rule's id in either field, and Bandit's after its name and a colon.
	ids := []text{d.Rule, d.Rule[strings.LastIndex(string(d.Rule), ":")+1:]}
	for _, listed := range d.VulnerabilityIDs {
		ids = append(ids, listed.ID)
	}
	e := entry{
		names: names(append(ids, d.Title)...), path: string(d.Path), line: d.Line.position(), dependency: newDependency(d.Package, d.Version, ""),
		source: "DefectDojo finding", reference: string(d.ID), at: string(d.ChangedAt),
	}
	public := slices.DeleteFunc(d.Notes, func(note dojoNote) bool { return note.Private })
	if len(public) > 0 {
		latest := slices.MaxFunc(public, func(a, b dojoNote) int { return cmp.Compare(a.Date, b.Date) })
		e.reason, e.by = string(latest.Entry), string(latest.Author.Name)
	}
	switch {
	case *d.FalsePositive:
		e.state = finding.FalsePositive
	case d.RiskAccepted:
		e.state = finding.AcceptedRisk
		if len(d.Acceptances) > 0 {
			latest := slices.MaxFunc(d.Acceptances, func(a, b dojoAcceptance) int { return cmp.Compare(a.Created, b.Created) })
			e.reason, e.by = cmp.Or(join(": ", latest.Name, latest.Details), e.reason), cmp.Or(string(latest.By), e.by)
			e.expiresAt = parseExpiry(latest.ExpiresAt)
		}
	case d.OutOfScope:
		e.state = finding.Ignore
	case d.UnderReview:
		e.state = finding.NeedsReview
	case d.Active && !d.Duplicate:
		e.state = finding.Open
	default:
		return // A mitigated finding that is still here was not fixed, and a duplicate says nothing of its own.
	}
	f.add(e)
}
