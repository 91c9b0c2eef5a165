// Package osv turns OSV's exports into indexed packs, and matches an SBOM's components against them.
package osv

import (
	"slices"
	"strings"

	"vaglio/internal/scanner/sbom"
)

// Scanner is the name under which matches are reported.
const Scanner = "dependencies"

// ecosystem holds one registry's rules for names and versions.
type ecosystem struct {
	name     string
	purlType string
	// fold gives every spelling of one package the same name.
	fold func(string) string
	// orderable tells a version from a range, a branch or a placeholder.
	orderable func(string) bool
	// release drops what does not count in a version's order.
	release func(string) string
}

var ecosystems = [...]ecosystem{
	// Module paths are case-sensitive, but package URLs lower them.
	{"Go", "golang", strings.ToLower, semanticVersion, goRelease},
	{"npm", "npm", asWritten, semanticVersion, asWritten},
	{"PyPI", "pypi", foldPython, pythonVersion, pythonRelease},
	{"Maven", "maven", asWritten, mavenVersion, asWritten},
	{"crates.io", "cargo", foldCrate, semanticVersion, asWritten},
	{"RubyGems", "gem", asWritten, gemVersion, gemRelease},
	{"NuGet", "nuget", strings.ToLower, nugetVersion, asWritten},
	{"Packagist", "composer", strings.ToLower, composerVersion, composerRelease},
	{"Hex", "hex", strings.ToLower, semanticVersion, asWritten},
	{"Pub", "pub", strings.ToLower, semanticVersion, asWritten},
}

// Ecosystems returns OSV's names for the supported ecosystems, which are also its export's folders.
func Ecosystems() []string {
	names := make([]string, len(ecosystems))
	for i, e := range ecosystems {
		names[i] = e.name
	}
	return names
}

// Needed names the supported ecosystems that the components use.
func Needed(components []sbom.Component) []string {
	used := map[string]bool{}
	for i := range components {
		if id, ok := identify(&components[i]); ok && id.ecosystem != nil && (id.version != "" || !components[i].Subject) {
			used[id.ecosystem.name] = true
		}
	}
	return slices.DeleteFunc(Ecosystems(), func(name string) bool { return !used[name] })
}

func findEcosystem(is func(*ecosystem) bool) *ecosystem {
	for i := range ecosystems {
		if is(&ecosystems[i]) {
			return &ecosystems[i]
		}
	}
	return nil
}

func asWritten(text string) string { return text }

// foldPython follows PEP 503.
func foldPython(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
	return strings.ToLower(strings.Join(words, "-"))
}

func foldCrate(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
