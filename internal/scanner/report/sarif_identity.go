package report

import (
	"cmp"
	"path"
	"regexp"
	"strings"
	"sync"

	"vaglio/internal/model/finding"
)

// identifySecret finds the secret of a result. SARIF has no field for one: secret scanners put it
// in the snippet, and code scanners give the code that holds it.
func (r *sarifRun) identifySecret(e *sarifResult) {
	draft := &r.draft
	draft.Metadata.Commit = realCommit(string(cmp.Or(e.Fingerprints.Commit, e.Properties.Commit)))
	var code, marked string
	if draft.Snippet != "" {
		code = e.Locations[0].code()
		marked = markedText(draft, code, int32(e.Locations[0].Physical.Region.EndColumn))
	}
	draft.Content = ""
	switch password, quoted := quotedPassword(draft.Message); {
	case quoted:
		identifyPassword(draft, password, code)
	case r.tool.category != finding.Secret:
		identifySecretInCode(draft, code, marked)
	case e.Properties.Offender != "":
		identifySecret(draft, string(e.Properties.Offender))
	default:
		identifySecret(draft, code)
		if strings.ContainsAny(code, "=: ") { // It may be the whole line, and the secret may recur without it.
			addSecrets(draft, append(secretsInCode(code), marked)...)
		}
		for i := range e.Locations {
			addSecrets(draft, e.Locations[i].Physical.Region.Snippet.Text)
		}
	}
}

// lineHash returns CodeQL's hash of the first 100 characters from the start of the line, white space
// aside, with the result's place in that line. Other tools fill the same key with anything unique.
func (r *sarifRun) lineHash(e *sarifResult) string {
	if r.tool.scanner != "codeql" || e.Fingerprints.Line == "" {
		return ""
	}
	return string(e.Fingerprints.Line + "@" + e.Fingerprints.Column)
}

// packagePatterns match the ways in which dependency scanners name a package in a message.
var packagePatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		// Trivy, and the help of Grype's rules.
		regexp.MustCompile(`(?m)^Package: (?P<name>.+)\n(?:Installed )?Version: (?P<version>.*)`),
		// OSV-Scanner.
		regexp.MustCompile(`^Package '(?P<name>.+?)@(?P<version>[^@']*)' is vulnerable`),
		// Grype, new and old.
		regexp.MustCompile(`vulnerability in (?P<type>\S+) package: (?P<name>.+?), version (?P<version>\S+)`),
		regexp.MustCompile(`reports (?P<name>\S+) at version (?P<version>\S+)`),
		// Snyk.
		regexp.MustCompile(`introduces a vulnerable (?P<name>\S+) package`),
	}
})

// versionedFilePattern matches a file such as core-2.1.jar, which is all that some tools say of a package.
var versionedFilePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+?)[-@](\d+(?:\.\d+)+)`) })

var fixedPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^Fix(?:ed)? Version: (.*)`) })

func packageInText(text string) (m finding.Metadata) {
	text = text[:min(len(text), 2048)]
	for _, pattern := range packagePatterns() {
		if match := pattern.FindStringSubmatch(text); match != nil {
			group := func(name string) string {
				if i := pattern.SubexpIndex(name); i > 0 {
					return strings.Clone(strings.TrimSpace(match[i]))
				}
				return ""
			}
			m.Package, m.Version, m.Ecosystem = group("name"), group("version"), group("type")
			break
		}
	}
	if match := fixedPattern().FindStringSubmatch(text); match != nil {
		m.FixedVersion = strings.Clone(strings.TrimSpace(match[1]))
	}
	return m
}

func packageOfRule(e *sarifDescriptor) *finding.Metadata {
	m := packageInText(string(e.Help.Text))
	if purls := e.Properties.PURLs; len(purls) == 1 && len(purls[0]) < 1024 {
		m.PURL = string(purls[0])
	}
	return &m
}

// ruleName undoes Grype's habit of adding the package to the advisory's id.
func (r *sarifRun) ruleName(id string, rule *sarifRule) string {
	if r.tool.scanner == "grype" && rule.pkg != nil && rule.pkg.Package != "" {
		return cmp.Or(strings.TrimSuffix(id, "-"+rule.pkg.Package), id)
	}
	return id
}

func (r *sarifRun) identifyPackage(e *sarifResult, rule *sarifRule) {
	draft, m := &r.draft, &r.draft.Metadata
	named := packageInText(draft.Message)
	if len(e.Locations) > 0 {
		switch name := e.Locations[0].logicalName(); {
		case strings.HasPrefix(name, "pkg:"):
			named.PURL = name
		case named.Version == "" && strings.HasPrefix(name, named.Package+"@"):
			named.Version = name[len(named.Package)+1:]
		}
	}
	// A rule may serve several packages, and then describes only one of them.
	if listed := rule.pkg; listed != nil && (named.Package == "" && named.PURL == "" || named.Package == listed.Package && named.Version == listed.Version) {
		named.Package, named.Version = cmp.Or(named.Package, listed.Package), cmp.Or(named.Version, listed.Version)
		named.PURL, named.FixedVersion = cmp.Or(named.PURL, listed.PURL), cmp.Or(named.FixedVersion, listed.FixedVersion)
	}
	m.Package, m.Version, m.Ecosystem, m.PURL, m.FixedVersion = named.Package, named.Version, named.Ecosystem, named.PURL, named.FixedVersion
	m.Advisories = addIDs(nil, advisoryPattern().FindString(draft.Rule))
	if r.tool.scanner == "osv-scanner" {
		m.Advisories = addIDs(m.Advisories, advisoryPattern().FindAllString(draft.Message, maxListed)...)
	}
	// For an advisory that nobody rated, Trivy writes a score of 0.0 and OSV-Scanner its one level.
	if m.Score == 0 && (r.tool.scanner == "osv-scanner" || r.tool.scanner == "trivy" && strings.Contains(draft.Message, "\nSeverity: UNKNOWN")) {
		rate(draft)
	}
	if m.Package == "" && m.PURL == "" {
		if match := versionedFilePattern().FindStringSubmatch(path.Base(draft.Path)); match != nil {
			m.Package, m.Version = match[1], match[2]
		}
	}
	if m.Package != "" || m.PURL != "" {
		identifyPackage(draft)
	}
}
