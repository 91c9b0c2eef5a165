package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/cvss"
	"vaglio/internal/model/finding"
)

// ecosystems gives OSV's name for what tools and package URLs call an ecosystem.
var ecosystems = map[string]string{
	"npm": "npm", "yarn": "npm", "pnpm": "npm", "bun": "npm", "node-pkg": "npm",
	"pypi": "PyPI", "pip": "PyPI", "pipenv": "PyPI", "poetry": "PyPI", "uv": "PyPI", "python": "PyPI", "python-pkg": "PyPI",
	"golang": "Go", "go": "Go", "gomod": "Go", "gobinary": "Go", "go-module": "Go",
	"maven": "Maven", "pom": "Maven", "gradle": "Maven", "jar": "Maven", "sbt": "Maven", "java-archive": "Maven",
	"gem": "RubyGems", "bundler": "RubyGems", "gemspec": "RubyGems",
	"cargo": "crates.io", "rustbinary": "crates.io", "rust-crate": "crates.io",
	"composer": "Packagist", "composer-vendor": "Packagist", "php-composer": "Packagist",
	"nuget": "NuGet", "dotnet": "NuGet", "dotnet-core": "NuGet",
	"hex": "Hex", "pub": "Pub", "dart-pub": "Pub",
}

// identifyPackage makes the draft a vulnerability of the package in its metadata, whatever the version.
func identifyPackage(draft *finding.Draft) {
	m := &draft.Metadata
	if (m.Package == "" || m.Ecosystem == "") && m.PURL != "" {
		if purl, err := packageurl.FromString(m.PURL); err == nil {
			m.Ecosystem, m.Version = cmp.Or(m.Ecosystem, purl.Type), cmp.Or(m.Version, purl.Version)
			m.Package = cmp.Or(m.Package, joinTexts("/", purl.Namespace, purl.Name))
		}
	}
	m.Ecosystem = cmp.Or(ecosystems[m.Ecosystem], m.Ecosystem)
	ecosystem, _, _ := strings.Cut(m.Ecosystem, ":") // "Debian:12" names a release.
	draft.Category, draft.Content = finding.Vulnerability, ecosystem+":"+m.Package
	draft.Path = withoutVersion(draft.Path, m.Package, m.Version)
}

// withoutVersion takes the version out of a path such as lib/core-2.1.jar, where it follows the
// package's name, so that an upgrade does not move the finding.
func withoutVersion(file, pkg, version string) string {
	if pkg == "" || version == "" || len(file) > 4096 || !strings.Contains(file, version) {
		return file
	}
	fold := func(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
	name := fold(pkg[strings.LastIndexAny(pkg, "/:")+1:])
	parts := strings.Split(file, version)
	file = parts[0]
	for _, part := range parts[1:] {
		if stem := strings.TrimRight(file, "-_@/."); stem != file && strings.HasSuffix(fold(stem), name) {
			file = stem + part
		} else {
			file += version + part
		}
	}
	return file
}

// packageMessage says what is wrong with the package in m.
func packageMessage(m *finding.Metadata, advisory, summary string) string {
	message := joinTexts(" ", cmp.Or(m.Package, "A package"), m.Version) + " is affected by " + advisory
	if summary = firstSentence(summary); summary != "" {
		return message + ": " + summary
	}
	return message + "."
}

// rating is one source's opinion of an advisory.
type rating struct {
	// score is by CVSS 3 or 4. oldScore is by CVSS 2, whose scale has no critical, so a label outranks it.
	score, oldScore float64
	label           string
}

// rate takes the first of the ratings that says anything. An advisory that nobody rated is high.
func rate(draft *finding.Draft, ratings ...rating) {
	for _, r := range ratings {
		draft.Metadata.Score, draft.Severity = min(max(r.score, 0), 10), severityOfLabel(r.label)
		if r.score <= 0 && draft.Severity == "" {
			draft.Metadata.Score = min(max(r.oldScore, 0), 10)
		}
		if draft.Metadata.Score > 0 {
			draft.Severity = finding.SeverityOfScore(draft.Metadata.Score)
		}
		if draft.Severity != "" {
			return
		}
	}
	draft.Severity, draft.Metadata.Unrated = finding.High, true
}

// addLabel raises the rating to a label, if that is one.
func (r *rating) addLabel(label string) {
	if rank, old := severityOfLabel(label).Rank(), severityOfLabel(r.label).Rank(); rank >= 0 && (old < 0 || rank < old) {
		r.label = label
	}
}

// addVector raises the rating to the score of a CVSS vector, if that is one.
func (r *rating) addVector(vector string) {
	if score, _ := cvss.Score(vector); strings.HasPrefix(vector, "CVSS:") && !strings.HasPrefix(vector, "CVSS:2") {
		r.score = max(r.score, score)
	} else {
		r.oldScore = max(r.oldScore, score)
	}
}

// addIDs appends advisory ids, each once.
func addIDs(list []string, ids ...string) []string {
	for _, id := range ids {
		if id != "" && len(list) < maxListed && !slices.Contains(list, id) {
			list = append(list, id)
		}
	}
	return list
}
