// Package osv turns OSV's exports into indexed packs, and matches an SBOM's components against them.
package osv

import (
	"slices"
	"strings"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/scanner/sbom"
)

// Scanner is the name under which matches are reported.
const Scanner = "dependencies"

// registry holds one ecosystem's rules for names and versions.
type registry struct {
	name string
	// fold gives every spelling of one package the same name.
	fold func(string) string
	// orderable tells a version from a range, a branch or a placeholder.
	orderable func(string) bool
	// normalise drops what does not count in a version's order.
	normalise func(string) string
	// distribution is nil for the registry of a programming language.
	distribution *distribution
}

var registries = [...]registry{
	// Module paths are case-sensitive, but package URLs lower them.
	{ecosystem.Go, strings.ToLower, semanticVersion, goRelease, nil},
	{ecosystem.NPM, asWritten, semanticVersion, asWritten, nil},
	{ecosystem.PyPI, foldPython, pythonVersion, pythonRelease, nil},
	{ecosystem.Maven, asWritten, mavenVersion, asWritten, nil},
	{ecosystem.Crates, foldCrate, semanticVersion, asWritten, nil},
	{ecosystem.RubyGems, asWritten, gemVersion, gemRelease, nil},
	{ecosystem.NuGet, strings.ToLower, nugetVersion, asWritten, nil},
	{ecosystem.Packagist, strings.ToLower, composerVersion, composerRelease, nil},
	{ecosystem.Hex, strings.ToLower, semanticVersion, asWritten, nil},
	{ecosystem.Pub, strings.ToLower, semanticVersion, asWritten, nil},
	{ecosystem.GitHubActions, foldAction, actionVersion, asWritten, nil},
	{ecosystem.Debian, asWritten, systemVersion, asWritten, debian},
	{ecosystem.Ubuntu, asWritten, systemVersion, asWritten, ubuntu},
	{ecosystem.Alpine, asWritten, systemVersion, asWritten, alpine},
	{ecosystem.AlmaLinux, asWritten, systemVersion, asWritten, alma},
	{ecosystem.RockyLinux, asWritten, systemVersion, asWritten, rocky},
	{ecosystem.Wolfi, asWritten, systemVersion, asWritten, wolfi},
}

func (e *registry) hasReleases() bool {
	return e.distribution != nil && e.distribution.releasePattern != nil
}

// orderName is the ecosystem whose order of versions this one has.
func (e *registry) orderName() string {
	if e.isActions() {
		return ecosystem.NPM
	}
	return e.name
}

func (e *registry) isActions() bool { return e.name == ecosystem.GitHubActions }

// OnDemand tells the ecosystems whose data is downloaded only once a scan needs it: the Linux distributions and GitHub Actions.
func OnDemand(name string) bool {
	e := registryNamed(name)
	return e != nil && (e.distribution != nil || e.isActions())
}

// Ecosystems returns OSV's names for the supported ecosystems, which are also its export's folders.
func Ecosystems() []string {
	names := make([]string, len(registries))
	for i, e := range registries {
		names[i] = e.name
	}
	return names
}

// Needed names the supported ecosystems that the components use.
func Needed(components []sbom.Component) []string {
	used := map[string]bool{}
	for i := range components {
		if id, ok := identify(&components[i]); ok && id.registry != nil && (id.version != "" || !components[i].Subject) {
			used[id.registry.name] = true
		}
	}
	return slices.DeleteFunc(Ecosystems(), func(name string) bool { return !used[name] })
}

func registryNamed(name string) *registry {
	for i := range registries {
		if registries[i].name == name {
			return &registries[i]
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

// foldAction keeps owner and repository, since one tag versions all the actions in a repository.
func foldAction(name string) string {
	parts := strings.SplitN(strings.ToLower(name), "/", 3)
	return strings.Join(parts[:min(len(parts), 2)], "/")
}

func foldCrate(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "-")) }
