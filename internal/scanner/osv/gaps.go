package osv

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/sbom"
)

const (
	orAccept        = " Or have a maintainer accept this gap on the Coverage tab."
	pinRemedy       = "Pin these packages to released versions." + orAccept
	resolvedRemedy  = "Make the SBOM from the build or the image, where versions are resolved." + orAccept
	purlRemedy      = "Make the SBOM with a tool that writes package URLs, such as Syft or Trivy." + orAccept
	releaseRemedy   = "Make the SBOM from the whole image, so that its package URLs have a distro qualifier." + orAccept
	otherToolRemedy = "Check them with another scanner and upload its report. Then have a maintainer accept this gap on the Coverage tab, and scan again."
)

// unmatchedKinds are the types of package URL that OSV has advisories for, and that are not matched.
// A system package of a distribution that is not matched is a gap too.
var unmatchedKinds = []string{"swift", "hackage", "cran", "bitnami", "julia", "opam"}

// gap is a finding.Gap whose packages are still being counted.
type gap struct {
	what, remedy string
	tally
}

func (o *omissions) addToGap(name, what, remedy, label string) {
	if o.gaps[name] == nil {
		o.gaps[name] = &gap{what: what, remedy: remedy}
	}
	o.gaps[name].add(label)
}

func (o *omissions) listGaps() (gaps []finding.Gap) {
	for _, name := range slices.Sorted(maps.Keys(o.gaps)) {
		g := o.gaps[name]
		gaps = append(gaps, finding.Gap{Name: name, Detail: fmt.Sprintf("%s were not checked: %s.", g.what, &g.tally), Remedy: g.remedy})
	}
	return gaps
}

// withoutPURL makes a gap of a package. SBOMs also list files, lock files, the operating system
// and headings that only group other components, which are none.
func (o *omissions) withoutPURL(component *sbom.Component) {
	isPackage := slices.Contains([]string{"", "library", "framework"}, component.Type) || component.Type == "application" && component.Version != ""
	isHeading := component.HasParts && component.Version == ""
	switch {
	case component.Type == "file":
	case isPackage && !isHeading && !o.sourceScan:
		o.addToGap(finding.UnmatchedPackages.Name("no-purl"), "Packages without a usable package URL", purlRemedy, component.Name)
	default:
		o.note(noPURL, component.Name)
	}
}

// withoutVersion makes a gap only in an uploaded SBOM. In a source scan the SBOM engine has named the
// manifest already, and a lock file's entries without a version are the project's own packages.
func (o *omissions) withoutVersion(component *sbom.Component, id identity) {
	if o.sourceScan {
		o.note(noVersion, component.Name)
		return
	}
	purlType, _ := shown(component, id)
	o.addToGap(finding.NoExactVersion.Name(purlType), "Packages without an exact version", resolvedRemedy, component.Name)
}

// incomparable makes a gap of a package that advisories name, in a version such as a range or a branch.
func (o *omissions) incomparable(in *installed) {
	const what = "Packages that have advisories, in a version that cannot be compared with them,"
	for path, component := range in.components {
		if purlType, _ := shown(component, in.identity); !o.sourceScan || path == "" {
			path = purlType
		}
		o.addToGap(finding.NoExactVersion.Name(path), what, pinRemedy, in.label)
	}
}

func (o *omissions) withoutRelease(distribution, name string) {
	subject := strings.ReplaceAll(strings.ToLower(distribution), " ", "-")
	o.addToGap(finding.UnmatchedPackages.Name(subject), distribution+" packages of no known release", releaseRemedy, name)
}

func (o *omissions) otherKind(purlType, name string) {
	reason := fmt.Sprintf("Packages of the unsupported kind %.40s", purlType)
	if isSystemPackage(purlType) || slices.Contains(unmatchedKinds, purlType) {
		o.addToGap(finding.UnmatchedPackages.Name(purlType), reason, otherToolRemedy, name)
		return
	}
	if o.unchecked[reason] == nil {
		if o.kinds++; o.kinds > maxKinds {
			reason = moreKinds
		}
	}
	o.note(reason, name)
}
