package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/finding"
)

type snykVulnerability struct {
	ID             string      `json:"id"`
	Type           string      `json:"type"`
	Title          string      `json:"title"`
	Description    string      `json:"description"`
	Severity       string      `json:"severity"`
	FullSeverity   string      `json:"severityWithCritical"`
	Score          word        `json:"cvssScore"`
	Language       string      `json:"language"`
	PackageManager string      `json:"packageManager"`
	Package        string      `json:"packageName"`
	Name           string      `json:"name"`
	Version        word        `json:"version"`
	Licence        string      `json:"license"`
	FixedIn        few[string] `json:"fixedIn"`
	Identifiers    struct {
		CVE, GHSA few[string]
		CWE       words
	} `json:"identifiers"`
}

func (e *snykVulnerability) send(d *document, file string) error {
	if isBlank(e.ID) {
		return d.missing("id")
	}
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "snyk", Rule: e.ID, Path: file, Metadata: finding.Metadata{
		CWE: cwes(e.Identifiers.CWE...), Ecosystem: e.PackageManager, Package: cmp.Or(e.Name, e.Package), Version: string(e.Version),
		FixedVersion: strings.Join(e.FixedIn, ", "),
	}}}
	m := &draft.Metadata
	if e.PackageManager == "rubygems" {
		m.Ecosystem = ecosystem.RubyGems
	}
	if e.Language == "linux" { // Such a name is "source/binary".
		m.Package = m.Package[strings.IndexByte(m.Package, '/')+1:]
	}
	rateByLabel(draft, cmp.Or(e.FullSeverity, e.Severity), opinionOf(e.Score))
	identifyPackage(draft)
	if e.Type == "license" {
		draft.Category = finding.Licence
		draft.Message = cmp.Or(m.Package, "A package") + " is under " + firstText(e.Licence, e.Title, e.ID) + ", which Snyk's licence policy flags."
	} else {
		m.Advisories = addIDs(addIDs(addIDs(nil, e.ID), e.Identifiers.CVE...), e.Identifiers.GHSA...)
		m.HelpURL, draft.Message = "https://security.snyk.io/vuln/"+e.ID, packageMessage(m, e.ID, e.Title)
	}
	return d.emitWithRule(draft, e.Title, e.Description)
}

// snykBinaries holds the vulnerabilities of runtimes in an image that no package manager installed.
type snykBinaries struct {
	Found struct {
		Issues   map[string]*snykVulnerability `json:"issuesData"`
		Packages map[string]struct {
			Package struct {
				Name    string `json:"name"`
				Version word   `json:"version"`
			} `json:"pkg"`
			Issues map[string]struct{} `json:"issues"`
		} `json:"affectedPkgs"`
	} `json:"binariesVulns"`
}

func (b *snykBinaries) vulnerabilities() (list []snykVulnerability) {
	for _, key := range slices.Sorted(maps.Keys(b.Found.Packages)) {
		affected := b.Found.Packages[key]
		for _, id := range slices.Sorted(maps.Keys(affected.Issues)) {
			e := *cmp.Or(b.Found.Issues[id], &snykVulnerability{})
			e.ID, e.Name, e.Version = id, affected.Package.Name, affected.Package.Version
			list = append(list, e)
		}
	}
	return list
}

type snykConfigurationIssue struct {
	ID       string `json:"id"`
	Title    string `json:"title"`
	Severity string `json:"severity"`
	Line     word   `json:"lineNumber"`
	// Setting is the path to the setting at fault, such as "resource.aws_s3_bucket[logs].acl".
	Setting string `json:"msg"`
	HelpURL string `json:"documentation"`
	Ignored bool   `json:"isIgnored"`
	Text    struct {
		Issue   string `json:"issue"`
		Impact  string `json:"impact"`
		Resolve string `json:"resolve"`
	} `json:"iacDescription"`
}

func (e *snykConfigurationIssue) send(d *document, file string) error {
	if isBlank(e.ID) {
		return d.missing("id")
	}
	draft := &finding.Draft{Finding: finding.Finding{
		Scanner: "snyk", Rule: e.ID, Category: finding.Configuration, Severity: severityOrHigh(e.Severity), Path: file, Line: parseOrdinal(string(e.Line)),
		Message: joinTexts(": ", e.Title, e.Setting), SuppressedInSource: e.Ignored, Metadata: finding.Metadata{HelpURL: e.HelpURL},
	}, Content: e.Setting}
	return d.emitWithRule(draft, e.Title, e.Text.Issue, e.Text.Impact, e.Text.Resolve)
}
