package osv_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

// affects reports whether the version gets a finding, and insists that it was examined.
func affects(t *testing.T, data osv.Data, purl, version string) bool {
	t.Helper()
	list, row := match(t, data, component(purl+"@"+url.PathEscape(version)))
	if row.Outcome != finding.Covered || row.Packages != 1 {
		t.Errorf("%s@%s was not checked: %+v", purl, version, row)
	}
	return len(list.Drafts) > 0
}

func expect(t *testing.T, data osv.Data, purl string, affected, clean []string) {
	t.Helper()
	for want, versions := range map[bool][]string{true: affected, false: clean} {
		for _, version := range versions {
			if got := affects(t, data, purl, version); got != want {
				t.Errorf("%s@%s: affected = %v, want %v", purl, version, got, want)
			}
		}
	}
}

func TestEachEcosystemsNamesAndOrder(t *testing.T) {
	type versions = []string
	cases := []struct {
		ecosystem, name, purl, introduced, fixed string
		affected, clean                          versions
	}{
		{"Go", "example.com/Big/mod/v2", "pkg:golang/example.com/big/mod/v2", "2.2.0", "2.10.0",
			versions{"v2.9.0", "v2.2.0+incompatible", "v2.10.0-rc.1", "v2.9.1-0.20200101000000-abcdef123456"}, versions{"v2.10.0", "v2.2.0-beta"}},
		{"Go", "example.com/untagged", "pkg:golang/example.com/untagged", "0", "0.0.0-20210601000000-bbbbbbbbbbbb",
			versions{"v0.0.0-20190101000000-ffffffffffff"}, versions{"v0.0.0-20210602000000-aaaaaaaaaaaa", "v0.1.0"}},
		{"Go", "stdlib", "pkg:golang/stdlib", "1.21.0-0", "1.21.10",
			versions{"1.21.9", "go1.21.9", "v1.21.9", "1.21", "go1.21rc2", "go1.21.3 X:boringcrypto"}, versions{"go1.21.10", "1.20.14", "go1.22rc1"}},
		{"Go", "stdlib", "pkg:golang/std", "1.19.0-rc.2", "1.19.0-rc.10", versions{"go1.19rc9"}, versions{"go1.19beta3", "go1.19"}},
		{"npm", "@acme/widget", "pkg:npm/%40acme/widget", "1.0.0-beta.2", "1.10.0",
			versions{"1.0.0-beta.11", "1.9.0"}, versions{"1.0.0-alpha", "1.10.0", "1.10.0+build"}},
		{"npm", "@acme/bare", "pkg:npm/@acme/bare", "0", "2.0.0", versions{"1.0.0"}, versions{"2.0.0"}},
		{"PyPI", "Zope.Acme_kit", "pkg:pypi/zope-acme.kit", "1.0rc1", "1.0.post2",
			versions{"1.0", "1.0.0", "1.0c2", "1.0.post1", "1.0+cpu"}, versions{"1.0b9", "1.0.dev3", "1.0-2", "1!0.5"}},
		{"Maven", "org.acme:acme-core", "pkg:maven/org.acme/acme-core", "2.0-beta9", "2.0-sp1",
			versions{"2.0-rc1", "2.0.0.RELEASE", "2.0.Final", "2.0-SNAPSHOT"}, versions{"2.0-alpha10", "2.0.1", "r09"}},
		{"Maven:https://maven.example", "org.acme:droid", "pkg:maven/org.acme/droid", "0", "1.1", versions{"1.0"}, versions{"1.1.0"}},
		{"crates.io", "Acme_codec", "pkg:cargo/acme-codec", "0.0.0-0", "0.10.0", versions{"0.9.0+zstd.1.5"}, versions{"0.10.0"}},
		{"RubyGems", "acmegiri", "pkg:gem/acmegiri", "1.2.0.rc1", "1.2.0.1",
			versions{"1.2", "1.2.0.rc2", "1.2.0-x86_64-linux"}, versions{"1.2.0.beta3", "1.2.0.1-arm64-darwin", "1.2.0.1-java"}},
		{"NuGet", "Acme.Json", "pkg:nuget/acme.JSON", "3.0.0-beta", "3.0.0.10", versions{"3.0.0-RC", "3.0.0.9", "3.0"}, versions{"3.0.0-ALPHA", "3.0.0.10"}},
		{"Packagist", "Acme/Http", "pkg:composer/acme/http", "4.1.0", "4.2.0-p2",
			versions{"v4.1", "4.2.0-RC1", "4.2.0", "4.2.0-p1"}, versions{"4.1.0-beta2", "4.2.0-p10", "v4.2.1"}},
		{"Hex", "acme_plug", "pkg:hex/acme_plug", "1.0.0", "1.10.0", versions{"1.9.0", "1.10.0-rc.0"}, versions{"1.10.0"}},
		{"Pub", "acme_http", "pkg:pub/acme_http", "0.9.0", "0.13.0+2", versions{"0.13.0", "0.13.0+1"}, versions{"0.13.0+2", "0.8.0"}},
	}
	var components []sbom.Component
	for _, c := range cases {
		components = append(components, component(c.purl))
		t.Run(c.purl, func(t *testing.T) {
			data := generation(t, advisory{ID: "TEST-1", Ecosystem: c.ecosystem, Package: c.name, Introduced: c.introduced, Fixed: c.fixed})
			expect(t, data, c.purl, c.affected, c.clean)
			expect(t, data, c.purl+"x", nil, c.affected[:1])
		})
	}
	equal(t, osv.Needed(components), []string{"Go", "npm", "PyPI", "Maven", "crates.io", "RubyGems", "NuGet", "Packagist", "Hex", "Pub"})
	equal(t, osv.Needed([]sbom.Component{component("pkg:generic/acme@1"), {Name: "bare"}, component("pkg:gem/acme@1")}), []string{"RubyGems"})
}

func TestDeclaredNameCompletesThePackageURL(t *testing.T) {
	data := generation(t,
		advisory{ID: "TEST-1", Ecosystem: "npm", Package: "JSONAcme"},
		advisory{ID: "TEST-2", Ecosystem: "Go", Package: "example.com/acme/sdk/service/s3"},
		advisory{ID: "TEST-3", Ecosystem: "Go", Package: "example.com/acme/sdk"},
	)
	list, _ := match(t, data,
		sbom.Component{Name: "JSONAcme", PURL: "pkg:npm/jsonacme@1.0.0"},
		sbom.Component{Name: "jsonacme", PURL: "pkg:npm/jsonacme@2.0.0"},
		sbom.Component{Name: "example.com/acme/sdk/service/s3", Version: "v1.0.0", PURL: "pkg:golang/example.com/acme/sdk#service/s3"},
	)
	var got []string
	for _, draft := range list.Drafts {
		got = append(got, draft.Rule+" "+draft.Metadata.Package)
	}
	equal(t, got, []string{"TEST-2 example.com/acme/sdk/service/s3", "TEST-1 JSONAcme"})
}

func TestRanges(t *testing.T) {
	type list = []string
	for name, c := range map[string]struct {
		advisory
		affected, clean list
	}{
		"unsorted": {advisory{Events: list{"fixed", "3.2", "introduced", "3", "fixed", "1.2", "introduced", "1"}},
			list{"1", "1.1", "3.1"}, list{"0.9", "1.2", "2", "3.2"}},
		"last affected":     {advisory{Introduced: "1", LastAffected: "1.5"}, list{"1", "1.5", "1.5.0", "1.5+cpu"}, list{"0.9", "1.5.1"}},
		"one version":       {advisory{Events: list{"last_affected", "2", "introduced", "2"}}, list{"2"}, list{"1.9", "2.1"}},
		"touching":          {advisory{Events: list{"introduced", "2", "fixed", "3", "introduced", "0", "fixed", "2"}}, list{"1", "2", "2.5"}, list{"3"}},
		"empty":             {advisory{Events: list{"fixed", "2", "introduced", "2"}}, nil, list{"1", "2", "3"}},
		"no end":            {advisory{Introduced: "2"}, list{"2", "99"}, list{"1"}},
		"from the start":    {advisory{Fixed: "1"}, list{"0.dev1", "0"}, list{"1"}},
		"limits":            {advisory{Events: list{"introduced", "1", "limit", "2", "limit", "3"}}, list{"1", "2.5"}, list{"0.5", "3"}},
		"infinite limit":    {advisory{Events: list{"introduced", "1", "limit", "*"}}, list{"99"}, list{"0.5"}},
		"listed":            {advisory{Versions: list{"1.0", "2.0rc1"}}, list{"1.0", "1.0.0", "2.0c1"}, list{"1.1", "2.0"}},
		"listed and ranged": {advisory{Versions: list{"5"}, Fixed: "1"}, list{"0.5", "5"}, list{"2"}},
		"withdrawn":         {advisory{Withdrawn: true}, nil, list{"1"}},
		"another package's": {advisory{Fixed: "1", Also: []advisory{{Ecosystem: "PyPI", Package: "other", Fixed: "9"}}}, list{"0.5"}, list{"2"}},
		"second entry":      {advisory{Fixed: "1", Also: []advisory{{Ecosystem: "PyPI", Package: "acme", Introduced: "4"}}}, list{"0.5", "4"}, list{"2"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.ID, c.Ecosystem, c.Package = "TEST-1", "PyPI", "acme"
			expect(t, generation(t, c.advisory), "pkg:pypi/acme", c.affected, c.clean)
		})
	}
}

// The schema's own algorithm, on whole numbers, is the oracle.
func TestShuffledEventsAgreeWithTheSchema(t *testing.T) {
	const versions, packages = 12, 200
	random := rand.New(rand.NewPCG(1, 2))
	var advisories []advisory
	var components []sbom.Component
	want := map[string]bool{}
	for p := range packages {
		a, vulnerable := advisory{ID: fmt.Sprint("TEST-", p), Ecosystem: "npm", Package: fmt.Sprint("p", p), Versions: []string{"99.0.0"}}, false
		for v := 1; v <= versions; v++ {
			kind, version := []string{"introduced", "fixed", "last_affected", "", ""}[random.IntN(5)], fmt.Sprint(v, ".0.0")
			if kind != "" {
				at := 2 * random.IntN(len(a.Events)/2+1)
				a.Events = append(a.Events[:at:at], append([]string{kind, version}, a.Events[at:]...)...)
			}
			vulnerable = kind == "introduced" || vulnerable && kind != "fixed"
			components = append(components, component("pkg:npm/"+a.Package+"@"+version))
			if vulnerable {
				want[components[len(components)-1].PURL] = true
			}
			vulnerable = vulnerable && kind != "last_affected"
		}
		advisories = append(advisories, a)
	}
	list, _ := match(t, dataOf(t, osvtest.File(t, advisories...)), components...)
	got := map[string]bool{}
	for _, draft := range list.Drafts {
		got[draft.Metadata.PURL] = true
	}
	equal(t, got, want)
}
