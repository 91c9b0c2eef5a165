package osv_test

import (
	"fmt"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

// matchDocument goes through the sanitiser, which reads what tools write beside a package's URL.
func matchDocument(t *testing.T, data osv.Data, components string) (rules []string, row finding.Coverage) {
	t.Helper()
	document, err := sbom.Sanitise([][]byte{[]byte(`{"bomFormat":"CycloneDX","specVersion":"1.6","components":[` + components + `]}`)}, sbom.Options{})
	must(t, err)
	list, row := match(t, data, document.Components...)
	for _, draft := range list.Drafts {
		rules = append(rules, draft.Rule)
	}
	return rules, row
}

func library(purl string) string {
	return fmt.Sprintf(`{"type":"library","name":"lib","purl":%q}`, purl)
}

func TestSystemPackagesAreMatchedByTheirSourceAndRelease(t *testing.T) {
	data := generation(t,
		advisory{ID: "D12", Ecosystem: "Debian:12", Package: "tern", Fixed: "1:2.0-1+deb12u2"},
		advisory{ID: "D11", Ecosystem: "Debian:11", Package: "tern", Fixed: "1:1.0-1"},
		advisory{ID: "U", Ecosystem: "Ubuntu:22.04:LTS", Package: "tern", Fixed: "2.0-1ubuntu0.2"},
		advisory{ID: "PRO", Ecosystem: "Ubuntu:Pro:18.04:LTS", Package: "tern", Fixed: "1.0-1ubuntu0.1~esm1"},
		advisory{ID: "FIPS", Ecosystem: "Ubuntu:Pro:FIPS:22.04:LTS", Package: "tern"},
		advisory{ID: "A", Ecosystem: "Alpine:v3.20", Package: "tern", Fixed: "2.0-r10"},
		advisory{ID: "ALMA", Ecosystem: "AlmaLinux:9", Package: "tern-libs", Fixed: "1:2.0-10.el9"},
		advisory{ID: "ROCKY", Ecosystem: "Rocky Linux:9", Package: "tern", Fixed: "1:2.0-10.el9"},
		advisory{ID: "W", Ecosystem: "Wolfi", Package: "tern", Fixed: "2.0-r10"},
	)
	const trivy = `{"type":"library","name":"libtern","purl":"pkg:deb/debian/libtern@9.9-9?distro=debian-12.5","properties":[
		{"name":"aquasecurity:trivy:SrcName","value":"tern"},{"name":"aquasecurity:trivy:SrcEpoch","value":"1"},
		{"name":"aquasecurity:trivy:SrcVersion","value":"2.0"},{"name":"aquasecurity:trivy:SrcRelease","value":"1"}]}`
	for components, want := range map[string][]string{
		library("pkg:deb/debian/libtern@1:2.0-1%2Bdeb12u1?distro=debian-12&upstream=tern"):                 {"D12"},
		library("pkg:deb/debian/libtern@1:2.0-1%2Bdeb12u2?distro=debian-12&upstream=tern"):                 nil,
		library("pkg:deb/debian/libtern@9:9?distro=bookworm&upstream=tern%401:2.0-1"):                      {"D12"},
		library("pkg:deb/debian/tern@3.0-1?distro=debian-12&epoch=1"):                                      nil,
		library("pkg:deb/debian/tern@1:2.0-1?distro=debian-11"):                                            nil,
		library("pkg:deb/debian/tern@1:2.0-1?distro=debian-12&upstream=other"):                             nil,
		library("pkg:deb/ubuntu/tern@2.0-1ubuntu0.1?distro=ubuntu-22.04"):                                  {"U"},
		library("pkg:deb/ubuntu/tern@1.0-1?distro=ubuntu-18.04"):                                           {"PRO"},
		library("pkg:apk/alpine/libtern@2.0-r9?distro=alpine-3.20.3&upstream=tern"):                        {"A"},
		library("pkg:apk/alpine/tern@2.0-r10?distro=3.20.3"):                                               nil,
		library("pkg:apk/wolfi/tern@2.0-r9?distro=wolfi-20230201"):                                         {"W"},
		library("pkg:rpm/almalinux/tern-libs@2.0-9.el9?distro=almalinux-9.3&epoch=1"):                      {"ALMA"},
		library("pkg:rpm/rocky/x@2.0-9.el9?distro=rocky-9.3&epoch=1&upstream=tern-2.0-9.src.rpm"):          {"ROCKY"},
		library("pkg:deb/debian/tern@1.0") + `,{"type":"operating-system","name":"debian","version":"12"}`: {"D12"},
		trivy: {"D12"},
	} {
		t.Run("", func(t *testing.T) {
			rules, row := matchDocument(t, data, components)
			equal(t, []any{components, rules, row.Outcome, len(row.Gaps)}, []any{components, want, finding.Covered, 0})
		})
	}
}

func TestEachBinaryOfASourcePackageHasItsFinding(t *testing.T) {
	data := generation(t, advisory{ID: "D", Ecosystem: "Debian:12", Package: "tern"})
	list, _ := match(t, data, component("pkg:deb/debian/libtern@1?distro=debian-12&upstream=tern"), component("pkg:deb/debian/tern@1?distro=debian-12"))
	equal(t, []string{list.Drafts[0].Content, list.Drafts[1].Content, list.Drafts[0].Path}, []string{"Debian libtern", "Debian tern", ""})
}

func TestSystemPackagesThatCannotBeCheckedNeverPass(t *testing.T) {
	data := generation(t, append(onAcme(advisory{ID: "A", Fixed: "1.0.0"}), advisory{ID: "D", Ecosystem: "Debian:12", Package: "tern"})...)
	_, row := match(t, data, component(acme), component("pkg:apk/alpine/tern@1?distro=3.20"))
	partial(t, row, "no advisory data for Alpine", "import")
	_, row = match(t, data, component(acme), component("pkg:deb/debian/tern@1?distro=debian-8"))
	partial(t, row, "nothing on release 8", "Move to a release")
	equal(t, len(row.Gaps), 0)

	_, row = match(t, data, component(acme), component("pkg:deb/debian/tern@1"), component("pkg:rpm/redhat/tern@1?distro=rhel-9"), component("pkg:swift/x/tern@1"))
	equal(t, gapNames(row), []string{"unmatched_packages:debian", "unmatched_packages:rpm", "unmatched_packages:swift"})
}

func TestADistributionsOwnRatingStandsAndItsBulletinsRepeatNothing(t *testing.T) {
	record := func(id, ecosystem, more, specific string) osvtest.Entry {
		return osvtest.Entry{Name: id + ".json", Content: fmt.Appendf(nil, `{"id":%q,"modified":"2024-01-01T00:00:00Z",%s,"affected":[{
			"package":{"ecosystem":%q,"name":"tern"},"ecosystem_specific":{%s},"ranges":[{"type":"ECOSYSTEM","events":[{"introduced":"0"}]}]}]}`, id, more, ecosystem, specific)}
	}
	critical := `{"type":"CVSS_V3","score":"` + osvtest.Critical + `"}`
	data := dataOf(t, saved(t, osvtest.RawZip(t,
		record("DEBIAN-CVE-2024-1", "Debian:12", `"upstream":["CVE-2024-1"],"severity":[`+critical+`]`, `"urgency":"unimportant"`),
		record("DEBIAN-CVE-2024-2", "Debian:12", `"upstream":["CVE-2024-2"],"severity":[`+critical+`]`, `"urgency":"not yet assigned"`),
		record("DSA-1", "Debian:12", `"upstream":["CVE-2024-1","CVE-2024-2","DEBIAN-CVE-2024-2"]`, ""),
		record("DSA-2", "Debian:12", `"upstream":["CVE-2024-2","CVE-2024-3"]`, ""),
		record("UBUNTU-CVE-2024-1", "Ubuntu:24.04:LTS", `"upstream":["CVE-2024-1"],"severity":[`+critical+`,{"type":"Ubuntu","score":"low"}]`, ""),
	)))
	list, _ := match(t, data, component("pkg:deb/debian/tern@1?distro=debian-12"), component("pkg:deb/ubuntu/tern@1?distro=ubuntu-24.04"))
	var got []string
	for _, draft := range list.Drafts {
		got = append(got, fmt.Sprint(draft.Severity, draft.Metadata.Advisories))
	}
	equal(t, got, []string{
		"info[DEBIAN-CVE-2024-1 CVE-2024-1]", "critical[DEBIAN-CVE-2024-2 CVE-2024-2]", "high[DSA-2 CVE-2024-2 CVE-2024-3]", "low[UBUNTU-CVE-2024-1 CVE-2024-1]",
	})
}
