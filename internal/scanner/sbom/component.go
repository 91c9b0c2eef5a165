// Package sbom turns a raw CycloneDX document into the one artifact that Vaglio publishes, and verifies it.
package sbom

import (
	"slices"
	"strings"
)

// SystemPURLTypes are the types of package URL that operating systems' packages have.
var SystemPURLTypes = []string{"deb", "apk", "alpine", "rpm", "alpm", "ebuild"}

// Component is one package of an SBOM, nested or not.
type Component struct {
	Name    string
	Version string
	PURL    string
	Type    string
	// Licences are SPDX ids, expressions or names.
	Licences []string
	// Paths are the project-relative files that declare the package.
	Paths []string
	// Places has, by path, what more is known of the package there. A package without paths has its entry under "".
	Places map[string]Place
	// Source is the source package of a system package, as "name@version", where the SBOM says so outside the URL.
	Source string
	// HasParts says that other components are nested in it.
	HasParts bool
	// Subject marks what a document describes, as opposed to what that consists of.
	Subject bool
	// Checked is set by the matcher once it has compared the package with current advisory data.
	Checked bool
	// Original is set by Sanitise where it changed what identifies the package.
	Original *Original
}

// Original is a package as the raw document named it. It may hold secrets and host paths:
// it serves to look advisories up, and no part of it may be published.
type Original struct{ Name, Version, PURL, Source string }

// identity returns what tells which package the component is. A package URL's qualifiers do so only
// for a system package, whose release and source they name.
func (c *component) identity() Original {
	purl := string(c.PURL)
	if rest, subpath, hasSubpath := strings.Cut(purl, "#"); strings.Contains(rest, "?") && !c.isSystemPackage() {
		if purl, _, _ = strings.Cut(rest, "?"); hasSubpath {
			purl += "#" + subpath
		}
	}
	return Original{bounded(c.fullName()), bounded(string(c.Version)), bounded(purl), bounded(c.source())}
}

func (c *component) isSystemPackage() bool {
	purlType, _, _ := strings.Cut(strings.TrimPrefix(string(c.PURL), "pkg:"), "/")
	return slices.Contains(SystemPURLTypes, purlType)
}

// source joins the properties in which Trivy records a source package.
func (c *component) source() string {
	var name, epoch, version, release string
	for _, p := range c.Properties {
		switch p.Name {
		case "aquasecurity:trivy:SrcName":
			name = string(p.Value)
		case "aquasecurity:trivy:SrcEpoch":
			epoch = string(p.Value) + ":"
		case "aquasecurity:trivy:SrcVersion":
			version = string(p.Value)
		case "aquasecurity:trivy:SrcRelease":
			release = "-" + string(p.Value)
		}
	}
	if name == "" || version == "" {
		return name
	}
	return name + "@" + epoch + version + release
}
