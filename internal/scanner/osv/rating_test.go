package osv_test

import (
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

// withFacts returns data with one record that affects all versions of acme, and whose entry has that database_specific.
func withFacts(t *testing.T, facts string) osv.Data {
	record := `{"id": "T-1", "modified": "2024-01-01T00:00:00Z", "affected": [{"package": {"ecosystem": "npm", "name": "acme"},
		"ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}], "database_specific": ` + facts + `}]}`
	return dataOf(t, saved(t, osvtest.RawZip(t, osvtest.Entry{Name: "T-1.json", Content: []byte(record)})))
}

func TestNoticesAreBelowTheGate(t *testing.T) {
	equal(t, only(t, withFacts(t, `{"informational": "unmaintained"}`), acme).Severity, finding.Info)
	equal(t, only(t, withFacts(t, `{"informational": "unsound"}`), acme).Severity, finding.Low)
	equal(t, only(t, withFacts(t, `{"informational": null}`), acme).Severity, finding.High)
}

func TestTheLastKnownAffectedVersionEndsARange(t *testing.T) {
	for bound, want := range map[string]int{"< 1.0.0": 0, "<= 1.0.0": 1, "<= 0.9.0": 0, "< 1.0.1": 1, "unheard of": 1} {
		list, _ := match(t, withFacts(t, `{"last_known_affected_version_range": "`+bound+`"}`), component(acme))
		equal(t, len(list.Drafts), want)
	}
}

func TestMalwareIsCriticalButNeverTheProjectItself(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "MAL-2030-1"})...)
	found := only(t, data, acme)
	equal(t, []any{found.Severity, found.Metadata.CWE, strings.Contains(found.Message, "rotate")}, []any{finding.Critical, []int{506}, true})
	subject, local, fromGit := component(acme), component(acme), component(acme)
	subject.Subject = true
	local.Places, fromGit.Places = map[string]sbom.Place{"": {Origin: sbom.Local}}, map[string]sbom.Place{"": {Origin: sbom.Git}}
	list, row := match(t, data, subject, local, fromGit)
	equal(t, len(list.Drafts), 0)
	equal(t, strings.Contains(strings.Join(row.Unchecked, " "), "from Git"), true)
}

func TestAGemOnSeveralPlatformsIsOneFinding(t *testing.T) {
	data := generation(t, advisory{ID: "T-1", Ecosystem: "RubyGems", Package: "ffi"})
	list, _ := match(t, data, component("pkg:gem/ffi@0.9.0"), component("pkg:gem/ffi@0.9.0-arm64-darwin"), component("pkg:gem/ffi@0.9.0-x86_64-linux-gnu"))
	equal(t, len(list.Drafts), 1)
}

func TestAMovingTagOfAnActionIsItsLatestRelease(t *testing.T) {
	data := generation(t, advisory{ID: "T-1", Ecosystem: "GitHub Actions", Package: "Acme/changes", Fixed: "4.1.3"})
	for tag, want := range map[string]int{"v3": 1, "v4": 0, "v4.0": 1, "v4.1": 0, "v4.1.2": 1, "v4.1.3": 0, "main": 0} {
		list, _ := match(t, data, component("pkg:github/acme/changes@"+tag))
		equal(t, len(list.Drafts), want)
	}
}
