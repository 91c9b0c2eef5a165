package osv_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

func written(t testing.TB, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// A record is refused with its cause, or gives valid findings, on which a scan and the watcher agree.
func FuzzRecord(f *testing.F) {
	for purl, a := range map[string]advisory{
		"pkg:npm/%40s/a@1.2.3":                       {Ecosystem: "npm", Package: "@s/a", Fixed: "2.0.0", Vector: osvtest.High, CWE: []string{"CWE-79"}},
		"pkg:pypi/web_forms@1.2rc1":                  {Ecosystem: "PyPI", Package: "Web-Forms", Versions: []string{"1.2rc1"}, Severity: "MODERATE"},
		"pkg:golang/example.org/a@v1.2.3":            {Ecosystem: "Go", Package: "example.org/a", Events: []string{"introduced", "1.0.0", "limit", "1.5.0"}},
		"pkg:maven/g/a@1.2.Final":                    {Ecosystem: "Maven", Package: "g:a", LastAffected: "1.3", Vector: "AV:N/AC:L/Au:N/C:P/I:P/A:P"},
		"pkg:gem/a@1.2-x86_64-linux":                 {Ecosystem: "RubyGems", Package: "a", Fixed: "1.3.beta1"},
		"pkg:composer/v/a@v1.2":                      {Ecosystem: "Packagist", Package: "v/a", Fixed: "1.3-p1"},
		"pkg:nuget/A@1.2.3.4":                        {Ecosystem: "NuGet", Package: "a", Fixed: "2.0"},
		"pkg:github/o/a@v4":                          {Ecosystem: "GitHub Actions", Package: "o/a", Fixed: "5.0.0"},
		"pkg:deb/debian/a@1:1.2-3?distro=debian-12":  {Ecosystem: "Debian:12", Package: "a", Fixed: "1:1.2-3+deb12u1"},
		"pkg:apk/alpine/a@1.2-r0?distro=3.20.1":      {Ecosystem: "Alpine:v3.20", Package: "a", Fixed: "1.2-r1"},
		"pkg:rpm/rocky/a@1.2-3.el9?distro=rocky-9.4": {Ecosystem: "Rocky Linux:9", Package: "a", Fixed: "0:1.2-4.el9"},
	} {
		a.ID, a.Aliases, a.Details = "TEST-1", []string{"CVE-2030-1111"}, "A flaw. It is bad."
		f.Add(a.JSON(f), purl)
	}
	f.Fuzz(func(t *testing.T, record []byte, purl string) {
		export := written(t, osvtest.RawZip(t, osvtest.Entry{Name: "TEST-1.json", Content: record}))
		packs, err := osv.Build(t.Context(), []string{export}, filepath.Dir(export), nil)
		if err != nil {
			if !fault.Is(err, fault.AdvisoryInvalid) {
				t.Fatalf("an error without its code: %v", err)
			}
			return
		}
		data, paths := osv.Data{Now: now, Matches: osv.Matches{}}, map[string]string{}
		for _, pack := range packs {
			data.Sources, paths[pack.Ecosystem] = append(data.Sources, osv.Source{Ecosystem: pack.Ecosystem, Path: pack.Path, FetchedAt: now}), pack.Path
		}
		installed := sbom.Component{Name: "a", PURL: purl}
		list, _ := match(t, data, installed)
		for _, d := range list.Drafts {
			if d.Rule == "" || strings.TrimSpace(d.Message) == "" || d.Severity.Rank() < 0 {
				t.Errorf("an invalid draft: %+v", d)
			}
		}
		watcher := osv.NewWatcher(func(ecosystem string) (string, error) { return paths[ecosystem], nil })
		defer watcher.Close()
		if watched, _, err := watcher.Look(osv.WatchList([]sbom.Component{installed})); err != nil || watched.Digest() != data.Matches.Digest() {
			t.Errorf("the scan found %q, and the watcher %q, %v", data.Matches, watched, err)
		}
	})
}

// A damaged pack makes the scan partial. It never hides a finding or changes one.
func FuzzPack(f *testing.F) {
	sound := generation(f,
		advisory{ID: "TEST-1", Ecosystem: "npm", Package: "left", Fixed: "2.0.0", Aliases: []string{"TEST-2"}},
		advisory{ID: "TEST-2", Ecosystem: "npm", Package: "right", Fixed: "2.0.0", Vector: osvtest.Low})
	components := []sbom.Component{component("pkg:npm/left@1.0.0"), component("pkg:npm/right@1.0.0")}
	want, _ := match(f, sound, components...)
	pack, err := os.ReadFile(sound.Sources[0].Path)
	if err != nil || len(want.Drafts) != 2 {
		f.Fatal(want, err)
	}
	f.Add(pack)
	f.Fuzz(func(t *testing.T, pack []byte) {
		data := osv.Data{Now: now, Sources: []osv.Source{{Ecosystem: "npm", Path: written(t, pack), FetchedAt: now}}}
		if got, row := match(t, data, components...); row.Outcome != finding.Partial && !reflect.DeepEqual(got, want) {
			t.Errorf("%s, with %+v", row.Outcome, got.Drafts)
		}
	})
}

// A KEV or EPSS file is refused with its cause, or is stored whole, with nothing but CVEs and probabilities.
func FuzzThreats(f *testing.F) {
	f.Add([]byte(`{"catalogVersion": "1", "dateReleased": "2030-02-03T00:00:00.0000Z", "count": 1, "vulnerabilities": [{"cveID": "CVE-2030-1111"}]}`))
	f.Add([]byte("#model_version:v2030.01.01,score_date:2030-02-03T00:00:00+0000\ncve,epss,percentile\nCVE-2030-1111,0.25,0.9\nCVE-2030-22222,4e-05,0.01\n"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file := written(t, content)
		pack, isList, err := osv.BuildThreats(file, filepath.Dir(file))
		if err != nil && !fault.Is(err, fault.AdvisoryInvalid) {
			t.Fatalf("an error without its code: %v", err)
		}
		if err != nil || !isList {
			return
		}
		stored, _ := os.ReadFile(pack.Path)
		list, err := osv.ReadThreats(stored)
		if err != nil || len(list) == 0 || len(list) != pack.Records {
			t.Fatalf("%d records came back as %v, %v", pack.Records, list, err)
		}
		for id, value := range list {
			if !strings.HasPrefix(id, "CVE-") || !(value >= 0 && value <= 1) {
				t.Errorf("%q has %v", id, value)
			}
		}
	})
}
