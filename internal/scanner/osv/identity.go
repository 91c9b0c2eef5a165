package osv

import (
	"cmp"
	"strings"

	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/redact"
	"vaglio/internal/scanner/sbom"
)

// identity is a component in OSV's terms. Its registry is nil for a package of another kind.
// It comes from before redaction, so that a password such as "postgres" hides no package. Texts for people take theirs from shown.
type identity struct {
	registry      *registry
	purlType      string
	name, version string
	// advisedName and advisedVersion are what advisories speak of. For a system package that is its source package.
	advisedName, advisedVersion string
	// release is that of a system package's distribution.
	release string
}

func (id identity) nameInPack() string {
	if id.registry.distribution != nil {
		return nameInRelease(id.release, id.advisedName)
	}
	return id.advisedName
}

// identify reports false when the component has no package URL that names a package.
func identify(component *sbom.Component) (identity, bool) {
	if original := component.Original; original != nil {
		return parseIdentity(original.PURL, original.Name, original.Version, original.Source)
	}
	return parseIdentity(component.PURL, component.Name, component.Version, component.Source)
}

// shown returns the component's kind and version as the published SBOM has them. Redacting the identity's
// later would not do: they are decoded, lowered or cut by then, and may hold a host path.
func shown(component *sbom.Component, id identity) (purlType, version string) {
	if component.Original != nil {
		id, _ = parseIdentity(component.PURL, component.Name, component.Version, component.Source)
	}
	return cmp.Or(id.purlType, redact.Mark), cmp.Or(id.version, component.Version, redact.Mark)
}

func parseIdentity(packageURL, declared, version, source string) (identity, bool) {
	purl, err := packageurl.FromString(strings.TrimSpace(packageURL))
	if err != nil {
		return identity{}, false
	}
	id := identity{purlType: purl.Type, version: strings.TrimSpace(cmp.Or(purl.Version, version))}
	// Syft and the Go linker write these where they know no version.
	if strings.EqualFold(id.version, "unknown") || id.version == "(devel)" {
		id.version = ""
	}
	if isSystemPackage(purl.Type) {
		id.identifySystemPackage(purl, source)
		return id, true
	}
	registryName := ecosystem.OfPURLType(purl.Type)
	if purl.Type == packageurl.TypeGithub || purl.Type == "githubactions" {
		registryName = ecosystem.GitHubActions
	}
	if id.registry = registryNamed(registryName); id.registry == nil {
		return id, true
	}
	name := packageName(purl, declared)
	id.name = id.registry.fold(name)
	id.advisedName, id.advisedVersion = id.name, id.version
	switch registryName {
	case ecosystem.RubyGems: // A gem's builds for several platforms are one package.
		id.version, id.advisedVersion = gemRelease(id.version), gemRelease(id.version)
	case ecosystem.GitHubActions:
		id.advisedVersion = latestUnderTag(id.version)
	}
	return id, name != ""
}

func packageName(purl packageurl.PackageURL, declared string) string {
	name := strings.TrimPrefix(purl.Namespace+"/"+purl.Name, "/")
	switch purl.Type {
	case "maven":
		if purl.Namespace == "" {
			return ""
		}
		return purl.Namespace + ":" + purl.Name
	case "composer":
		if purl.Namespace == "" {
			return ""
		}
	case "golang":
		if name == "std" {
			return "stdlib"
		}
		// Some tools move the end of a long module path into the subpath.
		if strings.EqualFold(declared, name+"/"+purl.Subpath) {
			return declared
		}
	case "npm":
		// Old packages have capitals, which some tools lower in the URL.
		if strings.ToLower(declared) == name {
			return declared
		}
	case "hex":
		return strings.TrimPrefix(name, "hexpm/")
	}
	return name
}
