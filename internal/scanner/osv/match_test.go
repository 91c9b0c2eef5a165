package osv_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

type advisory = osvtest.Advisory

var now = time.Date(2025, time.March, 20, 12, 0, 0, 0, time.UTC)

func dataOf(t testing.TB, zips ...string) osv.Data {
	t.Helper()
	packs, err := osv.Build(t.Context(), zips, t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	data := osv.Data{Generation: 7, Now: now}
	for _, pack := range packs {
		data.Sources = append(data.Sources, osv.Source{Ecosystem: pack.Ecosystem, Path: pack.Path, FetchedAt: now})
	}
	return data
}

func generation(t testing.TB, advisories ...advisory) osv.Data {
	t.Helper()
	return dataOf(t, osvtest.File(t, advisories...))
}

func component(purl string) sbom.Component {
	name, version, _ := strings.Cut(purl[strings.LastIndex(purl, "/")+1:], "@")
	return sbom.Component{Name: name, Version: version, PURL: purl, Paths: []string{"lock"}}
}

func match(t testing.TB, data osv.Data, components ...sbom.Component) (finding.List, finding.Coverage) {
	t.Helper()
	var list finding.List
	row, err := osv.Match(t.Context(), components, data, &list)
	if err != nil {
		t.Fatal(err)
	}
	return list, row
}

func only(t *testing.T, data osv.Data, purl string) finding.Draft {
	t.Helper()
	list, _ := match(t, data, component(purl))
	if len(list.Drafts) != 1 {
		t.Fatalf("%s gave %d findings, want 1: %+v", purl, len(list.Drafts), list.Drafts)
	}
	return list.Drafts[0]
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFindingSaysWhatWhereAndWhy(t *testing.T) {
	data := generation(t, advisory{
		ID: "TEST-1", Ecosystem: "PyPI", Package: "web-forms", Introduced: "1.0", Fixed: "1.4.2", Aliases: []string{"CVE-2000-1"},
		Summary: "Script injection in labels", Details: "Labels are *not* escaped.", Vector: osvtest.Medium, CWE: []string{"CWE-79"},
	})
	declared := sbom.Component{Name: "Web_Forms", Version: "1.2", PURL: "pkg:pypi/web-forms@1.2", Paths: []string{"b/poetry.lock", "a/requirements.txt"}}
	list, row := match(t, data, declared, declared, component("pkg:pypi/other@1.2"))

	first := finding.Draft{Content: "PyPI web-forms", Finding: finding.Finding{
		Scanner: "dependencies", Rule: "TEST-1", Category: finding.Vulnerability, Severity: finding.Medium, Path: "a/requirements.txt",
		Message: "Web_Forms 1.2: Script injection in labels. Fixed in 1.4.2.",
		Metadata: finding.Metadata{
			CWE: []int{79}, Advisories: []string{"TEST-1", "CVE-2000-1"}, Ecosystem: "PyPI", Package: "Web_Forms", Version: "1.2",
			PURL: declared.PURL, FixedVersion: "1.4.2", Match: "1.2 is in the affected range >= 1.0, < 1.4.2 (TEST-1)", Score: 6.1,
			HelpURL: "https://osv.dev/vulnerability/TEST-1", Dependency: finding.Dependency{UpgradeTo: "1.4.2"},
		},
	}}
	second := first
	second.Path = "b/poetry.lock"
	equal(t, list.Drafts, []finding.Draft{first, second})
	equal(t, list.Rules, []finding.Rule{{Scanner: "dependencies", ID: "TEST-1", Title: "Script injection in labels", Help: "Labels are *not* escaped."}})
	equal(t, row, finding.Coverage{Scanner: "dependencies", Outcome: finding.Covered, Generation: 7, Files: 3, Packages: 2, Findings: 2})
}
