package report

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/model/finding"
)

var npmAuditFormat = format{
	name:  "npm-audit",
	marks: []string{"/auditReportVersion", "/advisories /muted", "/advisories /actions", "/advisories /metadata/vulnerabilities", "/error/summary /error/detail"},
	read:  readNPMAudit,
}

// npmAdvisory has the parts of an advisory in the layout of npm 7 and later, and in that of npm 6 and pnpm.
type npmAdvisory struct {
	Title    string `json:"title"`
	URL      string `json:"url"`
	Severity string `json:"severity"`
	CWE      words  `json:"cwe"`
	CVSS     struct {
		Score word `json:"score"`
	} `json:"cvss"`

	Source word   `json:"source"`
	Name   string `json:"name"`
	Range  string `json:"range"`

	ID             word        `json:"id"`
	Module         string      `json:"module_name"`
	CVEs           few[string] `json:"cves"`
	Vulnerable     string      `json:"vulnerable_versions"`
	Patched        string      `json:"patched_versions"`
	Overview       string      `json:"overview"`
	Recommendation string      `json:"recommendation"`
	Installed      []struct {
		Version string `json:"version"`
	} `json:"findings"`
}

// npmCause is why a package is listed: an advisory of its own, or only the name of a vulnerable dependency.
type npmCause struct{ advisory *npmAdvisory }

func (c *npmCause) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '"' {
		return decoder.SkipValue()
	}
	c.advisory = &npmAdvisory{}
	return json.UnmarshalDecode(decoder, c.advisory)
}

type npmPackage struct {
	Causes []npmCause `json:"via"`
	// Fix is false, true, or the upgrade that npm would make.
	Fix jsontext.Value `json:"fixAvailable"`
}

func readNPMAudit(d *document) error {
	coverage := finding.Coverage{Scanner: "npm-audit"}
	var listed, failed bool
	var packages, advisories, muted int
	var message word
	var failure optional[struct {
		Code    word `json:"code"`
		Summary word `json:"summary"`
	}]
	err := d.object(func(key string) error {
		switch key {
		case "vulnerabilities":
			listed = true
			return d.object(func(name string) error {
				sent, err := readNPMPackage(d, name)
				packages, advisories = packages+1, advisories+sent
				return err
			})
		case "advisories":
			listed = true
			return d.object(func(string) error { return readNPM6Advisory(d) })
		case "muted":
			return d.count(&muted)
		case "message":
			return d.decode(&message)
		case "error":
			failed = d.peek() != 'n'
			return d.decode(&failure)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case failed:
		cause := joinTexts(": ", string(failure.value.Code), string(failure.value.Summary), string(message))
		coverage.Problems = addNotes(nil, firstText(cause, "The audit failed."))
	case !listed:
		return d.missing("vulnerabilities")
	case packages > 0 && advisories == 0:
		coverage.Problems = addNotes(nil, "The report lists vulnerable packages, but none of their advisories.")
	}
	coverage.Unchecked = noteIgnored(muted)
	d.cover(coverage)
	return nil
}

// readNPMPackage sends a finding for each of the package's own advisories, and counts them.
func readNPMPackage(d *document, name string) (sent int, err error) {
	var p npmPackage
	if err := d.decode(&p); err != nil {
		return 0, err
	}
	if len(p.Causes) == 0 {
		return 0, d.missing("via")
	}
	for _, cause := range p.Causes {
		a := cause.advisory
		if a == nil {
			continue
		}
		canBeFixed := p.Fix.Kind() == 't' || p.Fix.Kind() == '{'
		if err := a.send(d, cmp.Or(a.Name, name), "", npmFixOfRange(a.Range, canBeFixed)); err != nil {
			return sent, err
		}
		sent++
	}
	return sent, nil
}

// npmFixOfRange returns what follows a range of vulnerable versions, such as ">=4.0.0 <4.3.1".
func npmFixOfRange(vulnerable string, canBeFixed bool) string {
	_, bound, _ := strings.Cut(vulnerable[max(0, strings.LastIndexByte(vulnerable, '<')):], "<")
	last, isInclusive := strings.CutPrefix(bound, "=")
	switch {
	case !isInclusive:
		return strings.TrimSpace(bound)
	case canBeFixed:
		return ">" + strings.TrimSpace(last)
	}
	return ""
}

// readNPM6Advisory sends a finding for each installed version.
func readNPM6Advisory(d *document) error {
	var a npmAdvisory
	if err := d.decode(&a); err != nil {
		return err
	}
	fixed := strings.TrimSpace(strings.TrimPrefix(a.Patched, ">="))
	if fixed == "<0.0.0" { // No version is patched.
		fixed = ""
	}
	if len(a.Installed) == 0 {
		return a.send(d, a.Module, "", fixed)
	}
	for _, installed := range a.Installed {
		if err := a.send(d, a.Module, installed.Version, fixed); err != nil {
			return err
		}
	}
	return nil
}

func (a *npmAdvisory) send(d *document, name, version, fixed string) error {
	rule := a.URL[strings.LastIndexByte(a.URL, '/')+1:]
	if !strings.HasPrefix(rule, "GHSA-") {
		number := firstText(string(a.Source), string(a.ID))
		if number == "" {
			return d.missing("source")
		}
		rule = "NPM-" + number
	}
	draft := &finding.Draft{Finding: finding.Finding{Scanner: "npm-audit", Rule: rule, Metadata: finding.Metadata{
		Advisories: addIDs(addIDs(nil, rule), a.CVEs...), HelpURL: a.URL,
		Ecosystem: ecosystem.NPM, Package: name, Version: version, FixedVersion: fixed, Match: cmp.Or(a.Range, a.Vulnerable),
	}}}
	m := &draft.Metadata
	for _, weaknesses := range a.CWE { // Some registries write the list inside a string.
		for weakness := range strings.SplitSeq(string(weaknesses), ",") {
			if len(m.CWE) < maxListed {
				m.CWE = addCWE(m.CWE, weakness)
			}
		}
	}
	rateByLabel(draft, a.Severity, opinionOf(a.CVSS.Score))
	identifyPackage(draft)
	draft.Message = packageMessage(m, rule, a.Title)
	return d.emitWithRule(draft, a.Title, a.Overview, a.Recommendation)
}
