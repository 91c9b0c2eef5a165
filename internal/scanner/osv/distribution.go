package osv

import (
	"cmp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/ecosystem"
	"vaglio/internal/scanner/sbom"
)

// distribution holds what a Linux distribution's advisories need beyond a registry's: they are
// about one release, and most name the source package that the installed one was built from.
type distribution struct {
	// releasePattern finds the release in a text such as "debian-12.5". A rolling distribution has none.
	releasePattern lazyRegexp
	codenames      map[string]string
	byBinaryName   bool
}

var (
	majorRelease = lazyPattern(`\d+`)
	minorRelease = lazyPattern(`\d+\.\d+`)

	debian = &distribution{releasePattern: majorRelease, codenames: map[string]string{
		"jessie": "8", "stretch": "9", "buster": "10", "bullseye": "11", "bookworm": "12", "trixie": "13", "forky": "14",
	}}
	ubuntu = &distribution{releasePattern: minorRelease, codenames: map[string]string{
		"trusty": "14.04", "xenial": "16.04", "bionic": "18.04", "focal": "20.04", "jammy": "22.04", "noble": "24.04", "resolute": "26.04",
	}}
	alpine = &distribution{releasePattern: minorRelease}
	alma   = &distribution{releasePattern: majorRelease, byBinaryName: true}
	rocky  = &distribution{releasePattern: majorRelease}
	wolfi  = &distribution{}

	// ordinaryRelease matches OSV's suffixes "12", "v3.20", "22.04:LTS" and "Pro:22.04:LTS", but no special edition such as FIPS.
	ordinaryRelease = lazyPattern(`^(?:Pro:)?v?([\d.]+)(?::LTS)?$`)
	sourceRPM       = lazyPattern(`^(.+)-[^-]+-[^-]+\.src\.rpm$`)
)

// release returns the release that a text names, or "".
func (d *distribution) release(text string) string {
	if d.releasePattern == nil {
		return ""
	}
	return cmp.Or(d.releasePattern().FindString(text), d.codenames[strings.ToLower(text[strings.LastIndex(text, "-")+1:])])
}

// releaseOfSuffix reads the suffix of an advisory's ecosystem. It reports false for an edition that is not matched.
func (d *distribution) releaseOfSuffix(suffix string) (string, bool) {
	if match := ordinaryRelease().FindStringSubmatch(suffix); match != nil {
		return d.release(match[1]), true
	}
	return "", d.releasePattern == nil
}

// nameInRelease is the name under which a pack keeps a distribution's package.
func nameInRelease(release, name string) string { return release + "/" + name }

// releasesOf returns, for each distribution, the release that the SBOM's operating system has.
// It serves packages whose URL names none, and is empty where merged SBOMs disagree.
func releasesOf(components []sbom.Component) map[*registry]string {
	releases := map[*registry]string{}
	for i := range components {
		system := &components[i]
		if system.Type != "operating-system" {
			continue
		}
		if e := registryNamed(ecosystem.OfVendor(system.Name)); e != nil {
			release := e.distribution.release(system.Version)
			if former, seen := releases[e]; seen && former != release {
				release = ""
			}
			releases[e] = release
		}
	}
	return releases
}

func isSystemPackage(purlType string) bool { return slices.Contains(sbom.SystemPURLTypes, purlType) }

// identifySystemPackage fills in the distribution, the release and the source package.
func (id *identity) identifySystemPackage(purl packageurl.PackageURL, source string) {
	// The streams of an RPM module share their packages' names, and OSV does not tell them apart.
	if id.registry = registryNamed(ecosystem.OfVendor(purl.Namespace)); id.registry == nil || strings.Contains(id.version, ".module") {
		id.registry = nil
		return
	}
	d, qualifiers := id.registry.distribution, purl.Qualifiers.Map()
	id.name, id.release = purl.Name, d.release(cmp.Or(qualifiers["distro"], qualifiers["os_version"]))
	if epoch := qualifiers["epoch"]; epoch != "" && id.version != "" && !strings.Contains(id.version, ":") {
		id.version = epoch + ":" + id.version
	}
	sourceName, sourceVersion, _ := strings.Cut(cmp.Or(qualifiers["upstream"], source), "@")
	if match := sourceRPM().FindStringSubmatch(sourceName); match != nil {
		sourceName = match[1]
	}
	if d.byBinaryName {
		sourceName = ""
	}
	// Only in Debian's format can a package's version differ from its source's.
	if purl.Type != packageurl.TypeDebian {
		sourceVersion = ""
	}
	id.advisedName, id.advisedVersion = cmp.Or(sourceName, id.name), cmp.Or(sourceVersion, id.version)
}

// withoutRepeatedBulletins drops a bulletin, such as a DSA or USN, if each CVE that it fixes has a hit of its own.
func withoutRepeatedBulletins(hits []hit) []hit {
	found := map[string]bool{}
	for _, h := range hits {
		for _, id := range h.ids() {
			found[id] = true
		}
	}
	return slices.DeleteFunc(hits, func(h hit) bool {
		return len(h.Fixes) > 0 && !slices.ContainsFunc(h.Fixes, func(id string) bool { return !found[id] })
	})
}
