package osv_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

func partial(t *testing.T, row finding.Coverage, problem, remedy string) {
	t.Helper()
	if row.Outcome != finding.Partial || !strings.Contains(strings.Join(row.Problems, " "), problem) || !strings.Contains(row.Remedy, remedy) {
		t.Errorf("got %+v, want partial with %q and %q", row, problem, remedy)
	}
}

func gapNames(row finding.Coverage) (names []string) {
	for _, gap := range row.Gaps {
		names = append(names, gap.Name)
	}
	return names
}

func TestNoComponentsIsNotApplicable(t *testing.T) {
	_, row := match(t, osv.Data{})
	equal(t, row, finding.Coverage{Scanner: osv.Scanner, Outcome: finding.NotApplicable})
}

func TestMissingOrOldDataIsPartialAndKeepsFindings(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "A"})...)
	list, row := match(t, data, component(acme), component("pkg:gem/acme@1.0"), component("pkg:gem/acme@2.0"))
	partial(t, row, "no advisory data for RubyGems. Packages not checked: 2.", "vaglio advisories import")
	equal(t, []int{len(list.Drafts), row.Packages}, []int{1, 1})

	data.Now = now.Add(14 * 24 * time.Hour)
	_, row = match(t, data, component(acme))
	equal(t, row.Outcome, finding.Covered)
	data.Now = data.Now.Add(time.Second)
	list, row = match(t, data, component(acme))
	partial(t, row, "npm was fetched on 2025-03-20, over 14 days ago", "Admin, Advisories")
	equal(t, len(list.Drafts), 1)
}

func TestWhatIsOutOfReachIsListed(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "A", Fixed: "1.0.0"})...)
	outside := []sbom.Component{
		component("pkg:generic/libc@2"), component("pkg:npm/acme"), component("pkg:golang/example.com/main@(devel)"), {Name: "bare"},
		{Name: "garbled", PURL: "npm/acme"}, component("pkg:maven/groupless@1"), component("pkg:npm/unnamed@latest"), {Name: "README", Type: "file"},
	}
	_, row := match(t, data, append(outside, component(acme))...)
	equal(t, row.Outcome, finding.Covered)
	equal(t, row.Unchecked, []string{
		"Packages of the unsupported kind generic: 1 (libc)",
		"Packages whose version cannot be compared, and which no advisory names: 1 (unnamed latest)",
	})
	equal(t, gapNames(row), []string{"no_exact_version:golang", "no_exact_version:npm", "unmatched_packages:no-purl"})
	equal(t, row.Gaps[2].Detail, "Packages without a usable package URL were not checked: 3 (bare, garbled, groupless).")

	_, row = match(t, data, outside...)
	partial(t, row, "None of the SBOM's components", "package URLs")
	data.SourceScan = true
	_, row = match(t, data, outside...)
	equal(t, []any{row.Outcome, len(row.Unchecked)}, []any{finding.NotApplicable, 4})
}

func TestUncheckedIsBounded(t *testing.T) {
	var components []sbom.Component
	for i := range 5000 {
		components = append(components, component(fmt.Sprintf("pkg:kind%d/%d%s@1", i%500, i, strings.Repeat("n", 500))))
	}
	_, row := match(t, osv.Data{}, components...)
	if text := strings.Join(row.Unchecked, "\n"); len(text) > 8000 || !strings.Contains(text, "further unsupported kinds: 4900") {
		t.Errorf("got %d bytes: %.2000s", len(text), text)
	}
}

func TestVersionThatCannotBeComparedIsNeverClean(t *testing.T) {
	for _, c := range []struct{ ecosystem, name, purl, version string }{
		{"npm", "acme", "pkg:npm/acme", "^9.0.0"},
		{"npm", "acme", "pkg:npm/acme", "9.x"},
		{"npm", "acme", "pkg:npm/acme", strings.Repeat("9", 300)},
		{"Go", "example.com/acme", "pkg:golang/example.com/acme", "9abcdef"},
		{"PyPI", "acme", "pkg:pypi/acme", "9.*"},
		{"Maven", "org:acme", "pkg:maven/org/acme", "${acme2.version}"},
		{"Maven", "org:acme", "pkg:maven/org/acme", "9.+"},
		{"NuGet", "acme", "pkg:nuget/acme", "[9.0,)"},
		{"RubyGems", "acme", "pkg:gem/acme", "~>9.0"},
		{"Packagist", "a/acme", "pkg:composer/a/acme", "dev-main"},
	} {
		data := generation(t, advisory{ID: "A", Ecosystem: c.ecosystem, Package: c.name, Fixed: "2.0.0"})
		data.SourceScan = true
		list, row := match(t, data, component(c.purl+"@"+url.PathEscape(c.version)))
		equal(t, gapNames(row), []string{"no_exact_version:lock"})
		equal(t, []int{len(list.Drafts), row.Packages}, []int{0, 0})
	}
}

func TestVersionWithoutOrderStillMatchesWhereNoneIsNeeded(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "ALL"}, advisory{ID: "LISTED", Package: "branchy", Versions: []string{"nightly"}})...)
	equal(t, only(t, data, "pkg:npm/acme@latest").Metadata.Match, "latest is in the affected range of all versions (ALL)")
	equal(t, only(t, data, "pkg:npm/branchy@nightly").Metadata.Match, "nightly is listed as affected (LISTED)")
}

func TestAdvisoryWithOnlyCommitsIsListed(t *testing.T) {
	data := dataOf(t, saved(t, osvtest.RawZip(t, osvtest.Entry{Name: "A.json", Content: []byte(`{"id": "A", "modified": "2024-01-01T00:00:00Z",
		"affected": [{"package": {"ecosystem": "npm", "name": "acme"}, "ranges": [{"type": "GIT", "events": [{"introduced": "0"}, {"fixed": "9abc"}]}]}]}`)})))
	list, row := match(t, data, component(acme))
	equal(t, len(list.Drafts), 0)
	equal(t, row.Unchecked, []string{"Advisories that name the package but no versions: 1 (A on acme 1.0.0)"})
}

func TestDamagedPackIsNeverClean(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "A"})...)
	path := data.Sources[0].Path
	whole, err := os.ReadFile(path)
	must(t, err)
	want, _ := match(t, data, component(acme))
	for i := range whole {
		flipped := []byte(string(whole))
		flipped[i] ^= 0x10
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			must(t, os.WriteFile(path, damaged, 0o600))
			if list, row := match(t, data, component(acme)); row.Outcome == finding.Covered {
				equal(t, list, want)
			} else {
				partial(t, row, "npm cannot be read", "import")
			}
		}
	}

	must(t, os.WriteFile(path, whole, 0o600))
	data.Sources[0].Ecosystem = "Hex"
	_, row := match(t, data, component("pkg:hex/other@1.0.0"))
	partial(t, row, "holds advisories for npm", "import")

	must(t, os.Remove(path))
	_, row = match(t, data, component("pkg:hex/other@1.0.0"))
	partial(t, row, "Hex cannot be read", "import")
	equal(t, strings.Contains(row.Problems[0], filepath.Dir(path)), false)
}

func TestMatchReadsOnlyTheRecordsAtHand(t *testing.T) {
	data := generation(t, numbered(2000)...)
	file, err := os.OpenFile(data.Sources[0].Path, os.O_WRONLY, 0)
	must(t, err)
	_, err = file.WriteAt(make([]byte, 100), 40) // Inside the first block.
	must(t, errors.Join(err, file.Close()))
	equal(t, only(t, data, "pkg:npm/p1999@1.0.0").Rule, "TEST-1999")
	_, row := match(t, data, component("pkg:npm/p0@1.0.0"))
	partial(t, row, "damaged", "import")
}

type fullSink struct{ finding.List }

var errFull = errors.New("full")

func (*fullSink) Finding(*finding.Draft) error { return errFull }

func TestMatchStopsForItsSinkAndContext(t *testing.T) {
	data, components := generation(t, onAcme(advisory{ID: "A"})...), []sbom.Component{component(acme)}
	row, err := osv.Match(t.Context(), components, data, &fullSink{})
	equal(t, []any{err, row.Outcome}, []any{errFull, finding.Failed})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = osv.Match(ctx, components, data, &finding.List{})
	equal(t, err, context.Canceled)
}

func TestAComponentThatOnlyGroupsOthersIsNoGap(t *testing.T) {
	data := generation(t, onAcme(advisory{ID: "A", Fixed: "1.0.0"})...)
	_, row := matchDocument(t, data, `{"name":"app","components":[`+library(acme)+`]}`)
	equal(t, len(row.Gaps), 0)
	_, row = matchDocument(t, data, `{"name":"framework","version":"1.0","components":[`+library(acme)+`]}`)
	equal(t, gapNames(row), []string{"unmatched_packages:no-purl"})
}
