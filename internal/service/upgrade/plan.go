package upgrade

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/rating"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/service/advisory"
)

// maxPlaces bounds the files that are listed for one package.
const maxPlaces = 20

type packageKey struct{ ecosystem, name, version string }

// plan gathers findings by package and version, whichever scanner reported them.
type plan struct {
	threats  *advisory.Threats
	packages map[packageKey]*installed
}

type installed struct {
	apitype.Upgrade
	problems []*problem
	// byID finds a problem by any of its advisory's ids.
	byID map[string]*problem
}

// problem is one vulnerability of a package, however many findings report it.
type problem struct {
	rule    string
	rank    int
	fixable bool
}

func (p plan) add(target string, f *finding.Finding) {
	m := &f.Metadata
	key := packageKey{m.Ecosystem, strings.ToLower(m.Package), m.Version}
	if p.packages[key] == nil {
		p.packages[key] = &installed{Upgrade: apitype.Upgrade{Ecosystem: m.Ecosystem, Package: m.Package, Version: m.Version}, byID: map[string]*problem{}}
	}
	in, fix := p.packages[key], fixOf(m)
	if fix != "" && (in.To == "" || osv.CompareVersions(m.Ecosystem, fix, in.To) > 0) {
		in.To = fix
	}
	threat := p.threats.Of(f.Rule, m.Advisories)
	in.Exploited, in.EPSS = in.Exploited || threat.Exploited, max(in.EPSS, threat.EPSS)
	in.Malware = in.Malware || rating.IsMalware(m.Advisories)
	found := in.problemOf(f)
	found.rank, found.fixable = min(found.rank, f.Severity.Rank()), found.fixable || fix != ""
	listed := slices.ContainsFunc(in.Places, func(place apitype.PackagePlace) bool { return place.Target == target && place.Path == f.Path })
	if !listed && len(in.Places) < maxPlaces {
		in.Places = append(in.Places, apitype.PackagePlace{Target: target, Path: f.Path, Line: f.Line, Dependency: m.Dependency})
	}
}

// fixOf returns the version that ends the finding, or "". Other scanners list a fix for each line of releases, of which the nearest counts.
func fixOf(m *finding.Metadata) (fix string) {
	if m.FixedVersion != "" && m.Dependency.UpgradeTo != "" {
		return m.Dependency.UpgradeTo
	}
	for listed := range strings.SplitSeq(m.FixedVersion, ",") {
		listed = strings.TrimLeft(listed, " >=~")
		if listed != "" && osv.CompareVersions(m.Ecosystem, listed, m.Version) > 0 && (fix == "" || osv.CompareVersions(m.Ecosystem, listed, fix) < 0) {
			fix = listed
		}
	}
	return fix
}

// problemOf joins findings by their rules and CVEs. Another id may be a bulletin, which several vulnerabilities share.
func (in *installed) problemOf(f *finding.Finding) *problem {
	ids := []string{f.Rule}
	for _, id := range f.Metadata.Advisories {
		if strings.HasPrefix(id, "CVE-") || strings.HasPrefix(id, "GHSA-") {
			ids = append(ids, id)
		}
	}
	var found *problem
	for _, id := range ids {
		found = cmp.Or(found, in.byID[id])
	}
	if found == nil {
		found = &problem{rule: f.Rule, rank: f.Severity.Rank()}
		in.problems = append(in.problems, found)
	}
	for _, id := range ids {
		in.byID[id] = found
	}
	return found
}

func (in *installed) conclude() apitype.Upgrade {
	u, worst := in.Upgrade, len(finding.Severities)-1
	u.NoFix, u.Major = []string{}, u.To != "" && compatibility(u.To) != compatibility(u.Version)
	for _, p := range in.problems {
		if p.fixable {
			u.Closes++
		} else {
			u.NoFix = append(u.NoFix, p.rule)
		}
		if p.fixable || u.To == "" {
			worst = min(worst, p.rank)
		}
	}
	slices.Sort(u.NoFix)
	u.Severity = finding.Severities[worst]
	return u
}

// breakingPart matches a version up to its first number that is not zero, after any epoch.
var breakingPart = regexp.MustCompile(`^\D*(?:\d+:)?((?:0\.){0,2}\d+)`)

// compatibility is equal for versions that, by convention, do not break each other's callers.
func compatibility(version string) string {
	if match := breakingPart.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return version
}

// upgrades puts first what is malware, then what has a fix, and among those what is exploited, is worst and closes most.
func (p plan) upgrades() []apitype.Upgrade {
	upgrades := []apitype.Upgrade{}
	for in := range maps.Values(p.packages) {
		upgrades = append(upgrades, in.conclude())
	}
	slices.SortFunc(upgrades, func(a, b apitype.Upgrade) int {
		return cmp.Or(
			trueFirst(a.Malware, b.Malware), trueFirst(a.To != "", b.To != ""), trueFirst(a.Exploited, b.Exploited),
			cmp.Compare(a.Severity.Rank(), b.Severity.Rank()), cmp.Compare(b.Closes, a.Closes), cmp.Compare(b.EPSS, a.EPSS), trueFirst(b.Major, a.Major),
			cmp.Compare(a.Package, b.Package), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Ecosystem, b.Ecosystem),
		)
	})
	return upgrades
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
