package report

import (
	"cmp"
	"strings"

	"vaglio/internal/model/finding"
)

type trivyVulnerability struct {
	VulnerabilityID, PkgName, PkgPath, InstalledVersion, FixedVersion string
	Title, Description, Severity, SeveritySource, PrimaryURL          string
	PkgIdentifier                                                     struct{ PURL string }
	VendorIDs                                                         few[string]
	CweIDs                                                            words
	CVSS                                                              map[string]struct{ V2Score, V3Score, V40Score float64 }
}

func (e *trivyVulnerability) send(d *document, target *trivyTarget) error {
	if isBlank(e.VulnerabilityID) && isBlank(e.PkgName) {
		return d.missing("VulnerabilityID")
	}
	draft := target.draft(d, firstText(e.VulnerabilityID, unnamedRule), e.PkgPath)
	draft.Metadata = finding.Metadata{
		CWE: cwes(e.CweIDs...), Advisories: addIDs(addIDs(nil, e.VulnerabilityID), e.VendorIDs...), HelpURL: e.PrimaryURL,
		Ecosystem: target.kind, Package: e.PkgName, Version: e.InstalledVersion, PURL: e.PkgIdentifier.PURL, FixedVersion: e.FixedVersion,
	}
	// Trivy picks the source that knows the package best, such as its distribution.
	chosen, others := opinion{label: e.Severity, labelFirst: true}, opinion{}
	for source, cvss := range e.CVSS {
		score := cmp.Or(cvss.V3Score, cvss.V40Score)
		if source == e.SeveritySource {
			chosen.score, chosen.oldScore = score, cvss.V2Score
		}
		others.score, others.oldScore = max(others.score, score), max(others.oldScore, cvss.V2Score)
	}
	rate(draft, chosen, others)
	identifyPackage(draft)
	draft.Message = packageMessage(&draft.Metadata, draft.Rule, e.Title)
	return d.emitWithRule(draft, e.Title, e.Description)
}

type trivyMisconfiguration struct {
	ID, AVDID, Title, Description, Message, Resolution, Severity, PrimaryURL, Status string
	CauseMetadata                                                                    struct {
		Resource           string
		StartLine, EndLine ordinal
		Code               struct {
			Lines few[struct {
				Number    ordinal
				Content   string
				Truncated bool
			}]
		}
		Occurrences few[struct {
			Resource, Filename string
			Location           struct{ StartLine ordinal }
		}]
	}
}

func (e *trivyMisconfiguration) send(d *document, target *trivyTarget) error {
	if e.Status == "PASS" {
		return nil
	}
	draft, cause := target.draft(d, firstText(e.ID, e.AVDID), ""), &e.CauseMetadata
	if draft.Rule == "" {
		return d.missing("ID")
	}
	draft.Category, draft.Severity, draft.Message = finding.Configuration, severityOrHigh(e.Severity), firstText(e.Message, e.Title)
	draft.Line, draft.EndLine = int32(cause.StartLine), int32(cause.EndLine)
	draft.SuppressedInSource, draft.Metadata.HelpURL = e.Status == "EXCEPTION", e.PrimaryURL
	var lines []string
	for _, line := range cause.Code.Lines {
		if line.Truncated {
			break
		}
		draft.SnippetLine, lines = cmp.Or(draft.SnippetLine, int32(line.Number)), append(lines, line.Content)
	}
	draft.Snippet = strings.Join(lines, "\n")
	// One block can break one check in several ways, and one module can serve several resources.
	draft.Content = cause.Resource + "\n" + withoutPositions(draft.Message) + "\n" + draft.Snippet
	for _, o := range cause.Occurrences {
		draft.Metadata.Related = append(draft.Metadata.Related,
			finding.Step{Path: d.roots.relative(o.Filename), Line: int32(o.Location.StartLine), Message: o.Resource})
	}
	return d.emitWithRule(draft, e.Title, e.Description, e.Resolution)
}

type trivySecret struct {
	RuleID, Title, Severity, Match string
	StartLine, EndLine             ordinal
}

func (e *trivySecret) send(d *document, target *trivyTarget) error {
	if isBlank(e.RuleID) {
		return d.missing("RuleID")
	}
	draft := target.draft(d, e.RuleID, "")
	draft.Severity, draft.Message, draft.Snippet = severityOrHigh(e.Severity), e.Title, e.Match
	draft.Line, draft.EndLine = int32(e.StartLine), int32(e.EndLine)
	if strings.Contains(e.Match, "***") {
		identifySecret(draft, "") // Trivy masks the secret in its line.
	} else {
		identifySecretInCode(draft, e.Match, "")
	}
	return d.emitWithRule(draft, e.Title)
}

type trivyLicence struct{ Name, Category, Severity, PkgName, FilePath, Link string }

func (e *trivyLicence) send(d *document, target *trivyTarget) error {
	if isBlank(e.Name) && isBlank(e.PkgName) && isBlank(e.FilePath) {
		return d.missing("Name")
	}
	draft := target.draft(d, firstText(e.Name, "unknown-licence"), e.FilePath)
	// Trivy calls a licence's severity unknown when it has no class for it, which is common and no flaw.
	draft.Category, draft.Severity = finding.Licence, cmp.Or(severityOfLabel(e.Severity), finding.Info)
	draft.Metadata.Package, draft.Metadata.HelpURL, draft.Content = e.PkgName, e.Link, "licence:"+e.PkgName
	draft.Message = cmp.Or(e.PkgName, "This file") + " is under " + draft.Rule + ", which Trivy classes as " + cmp.Or(e.Category, "unknown") + "."
	return d.emitWithRule(draft, "")
}
