package osv_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/osv"
	"vaglio/internal/scanner/sbom"
	"vaglio/internal/testkit/osvtest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func saved(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "all.zip")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func numbered(count int) []advisory {
	advisories := make([]advisory, count)
	for i := range advisories {
		advisories[i] = advisory{ID: fmt.Sprint("TEST-", i), Ecosystem: "npm", Package: fmt.Sprint("p", i)}
	}
	return advisories
}

func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestBuildSortsACombinedExportByContent(t *testing.T) {
	dir := t.TempDir()
	packs, err := osv.Build(t.Context(), []string{osvtest.File(t,
		advisory{ID: "A", Ecosystem: "npm", Package: "a", Modified: now},
		advisory{ID: "B", Ecosystem: "Go", Package: "b", Modified: now.Add(-time.Hour), Also: []advisory{{Ecosystem: "npm", Package: "a"}}},
		advisory{ID: "C", Ecosystem: "Go", Package: "c", Modified: now.Add(time.Hour)},
		advisory{ID: "D", Ecosystem: "Go", Package: "d", Modified: now, Withdrawn: true},
		advisory{ID: "E", Ecosystem: "Bitnami", Package: "e"},
	)}, dir, nil)
	must(t, err)
	equal(t, packs, []osv.Pack{
		{Ecosystem: "Go", Path: filepath.Join(dir, "Go.pack"), Records: 3, Packages: 2, Newest: now.Add(time.Hour)},
		{Ecosystem: "npm", Path: filepath.Join(dir, "npm.pack"), Records: 2, Packages: 1, Newest: now},
	})
	equal(t, filesIn(t, dir), []string{"Go.pack", "npm.pack"})
}

func TestStrayRecordsDoNotPassForAnEcosystemsData(t *testing.T) {
	data := generation(t,
		advisory{ID: "A", Ecosystem: "PyPI", Package: "a"},
		advisory{ID: "B", Ecosystem: "PyPI", Package: "b", Also: []advisory{{Ecosystem: "npm", Package: "b"}}},
	)
	_, row := match(t, data, component(acme))
	partial(t, row, "no advisory data for npm", "import")
}

func TestLatestEditionOfARecordCounts(t *testing.T) {
	old := osvtest.File(t, onAcme(advisory{ID: "A", Fixed: "2.0.0"}, advisory{ID: "B"})...)
	fresh := osvtest.File(t, onAcme(advisory{ID: "A", Fixed: "3.0.0", Modified: now}, advisory{ID: "B", Withdrawn: true, Modified: now})...)
	for _, zips := range [][]string{{old, fresh}, {fresh, old}, {fresh, fresh}} {
		equal(t, only(t, dataOf(t, zips...), acme).Metadata.FixedVersion, "3.0.0")
	}
}

func TestEveryRecordOfALargeExportIsFoundAndBuildsRepeat(t *testing.T) {
	const count = 3000
	export := osvtest.File(t, numbered(count)...)
	var steps []int
	packs, err := osv.Build(t.Context(), []string{export}, t.TempDir(), func(done, total int) {
		equal(t, total, count)
		steps = append(steps, done)
	})
	must(t, err)
	if len(steps) < 2 || !slices.IsSorted(steps) || steps[len(steps)-1] != count {
		t.Errorf("progress went %v", steps)
	}
	data := dataOf(t, export)
	first, err := os.ReadFile(packs[0].Path)
	must(t, err)
	second, err := os.ReadFile(data.Sources[0].Path)
	must(t, err)
	equal(t, bytes.Equal(first, second), true)

	var components []sbom.Component
	for i := range count + 100 {
		components = append(components, component(fmt.Sprintf("pkg:npm/p%d@1.0.0", i)))
	}
	list, _ := match(t, data, components...)
	equal(t, len(list.Drafts), count)
	for _, draft := range list.Drafts {
		equal(t, draft.Rule, "TEST-"+draft.Metadata.Package[1:])
	}
}

func TestBuildTakesAZipAsPeopleRepackIt(t *testing.T) {
	record := "\uFEFF" + `{"id": "A", "modified": "2024-01-01T00:00:00.5Z", "summary": "bad ` + "\xff" + ` byte", "aliases": null, "new_field": 1,
		"severity": [{"type": "CVSS_V3", "score": "` + osvtest.Critical + `"}], "database_specific": {"severity": {"odd": 1}, "cwe_ids": "CWE-1"},
		"affected": [{"package": {"ecosystem": "npm", "name": "acme"}, "severity": [{"type": "CVSS_V3", "score": "` + osvtest.Low + `"}],
		"ranges": [{"type": "SEMVER", "events": [{"introduced": "0"}]}]}]}`
	draft := only(t, dataOf(t, saved(t, osvtest.RawZip(t,
		osvtest.Entry{Name: "npm/"}, osvtest.Entry{Name: "npm/A.json", Content: []byte(record)},
		osvtest.Entry{Name: "__MACOSX/npm/._A.json", Content: []byte{0, 5}}, osvtest.Entry{Name: "npm/.DS_Store"},
	))), acme)
	equal(t, draft.Severity, finding.Low)
}

func TestBuildRefusesBadExports(t *testing.T) {
	good := osvtest.Zip(t, numbered(600)...)
	corrupt := slices.Clone(good)
	corrupt[bytes.Index(corrupt, []byte("TEST-599.json"))+40] ^= 0xff
	withRecord := func(content string) []byte {
		return osvtest.RawZip(t, osvtest.Entry{Name: "BAD-1.json", Content: []byte(content)})
	}
	padding := bytes.Repeat([]byte{' '}, 33<<20)
	for name, c := range map[string]struct {
		zip  []byte
		want string
	}{
		"zero bytes":        {nil, "all.zip is not a whole zip"},
		"an error page":     {[]byte("<html>Not found</html>"), "not a whole zip"},
		"truncated":         {good[:len(good)/2], "not a whole zip"},
		"no entries":        {osvtest.RawZip(t), "holds no advisories"},
		"corrupt entry":     {corrupt, `"TEST-599.json" in all.zip is corrupt`},
		"cut record":        {withRecord(`{"id": "BAD-1", `), `"BAD-1.json" in all.zip is not an OSV record`},
		"other JSON":        {withRecord(`{"name": "acme"}`), "BAD-1.json"},
		"null":              {withRecord(`null`), "BAD-1.json"},
		"wrong shape":       {withRecord(`{"id": "BAD-1", "modified": "2024-01-01T00:00:00Z", "affected": {}}`), "BAD-1.json"},
		"a million objects": {withRecord(`{"id": "BAD-1", "modified": "2024-01-01T00:00:00Z", "affected": [{}` + strings.Repeat(",{}", 1e6) + `]}`), "over 1000000 objects"},
		"one huge entry":    {withRecord(string(padding)), `"BAD-1.json" in all.zip is larger than the 32 MiB`},
		"many large entries": {osvtest.RawZip(t, osvtest.Entry{Name: "1.json", Content: padding[:20<<20]}, osvtest.Entry{Name: "2.json", Content: padding[:20<<20]}),
			`100 times its size, by "2.json"`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			_, err := osv.Build(t.Context(), []string{saved(t, good), saved(t, c.zip)}, dir, nil)
			if !fault.Is(err, fault.AdvisoryInvalid) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want advisory_invalid with %q", err, c.want)
			}
			equal(t, filesIn(t, dir), nil)
		})
	}
	_, err := osv.Build(t.Context(), []string{osvtest.File(t, advisory{ID: "A", Ecosystem: "Bitnami", Package: "a"})}, t.TempDir(), nil)
	equal(t, fault.Is(err, fault.AdvisoryInvalid), true)
}

func TestCancelledBuildLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir := t.TempDir()
	_, err := osv.Build(ctx, []string{osvtest.File(t, numbered(1500)...)}, dir, func(int, int) { cancel() })
	equal(t, errors.Is(err, context.Canceled), true)
	equal(t, filesIn(t, dir), nil)
}
