// Package sbom turns a raw CycloneDX document into the one artifact that Vaglio publishes, and verifies it.
package sbom

import "strings"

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
	// Subject marks what a document describes, as opposed to what that consists of.
	Subject bool
	// Checked is set by the matcher once it has compared the package with current advisory data.
	Checked bool
	// Original is set by Sanitise where it changed what identifies the package.
	Original *Original
}

// Original is a package as the raw document named it. It may hold secrets and host paths:
// it serves to look advisories up, and no part of it may be published.
type Original struct{ Name, Version, PURL string }

// identity returns what tells which package the component is. A package URL's qualifiers do not.
func (c *component) identity() Original {
	purl := string(c.PURL)
	if rest, subpath, hasSubpath := strings.Cut(purl, "#"); strings.Contains(rest, "?") {
		if purl, _, _ = strings.Cut(rest, "?"); hasSubpath {
			purl += "#" + subpath
		}
	}
	return Original{bounded(c.fullName()), bounded(string(c.Version)), bounded(purl)}
}
