package operations

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"testing"
	"testing/fstest"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/scan"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/test/harness"
)

func zipOf(t *testing.T, tree fs.FS) []byte {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	check(t, archive.AddFS(tree))
	check(t, archive.Close())
	return content.Bytes()
}

func importExport(t *testing.T, server *harness.Server, export []byte) {
	t.Helper()
	check(t, server.Call(http.MethodPost, "/advisories/import", bytes.NewReader(export), nil))
	equal(t, settled(t, server.Client).Jobs[0].Status, "completed")
}

func scanSource(t *testing.T, server *harness.Server, tree fs.FS) apitype.Scan {
	t.Helper()
	return must(server.Scan("shop", "format=source&branch=main", bytes.NewReader(zipOf(t, tree))))
}

// gapsOf lists a scan's gaps as "name accepted".
func gapsOf(ended apitype.Scan) (gaps []string) {
	for _, row := range ended.Coverage {
		for _, gap := range row.Gaps {
			gaps = append(gaps, fmt.Sprint(gap.Name, " ", gap.Accepted))
		}
	}
	return gaps
}

func vulnerable(server *harness.Server, ended apitype.Scan) (packages []string) {
	for _, f := range must(server.Findings(ended.ID, "scanner=dependencies")).Items {
		packages = append(packages, f.Metadata.Package+"@"+f.Metadata.Version)
	}
	return slices.Sorted(slices.Values(packages))
}

func TestVersionsAreFoundWithoutALockFile(t *testing.T) {
	t.Parallel()
	server := serve(t)
	for _, c := range []struct{ name, packages, gaps string }{
		{"maven-parent-in-tree", "[org.stoat:stoat-bom@1.0.0 org.stoat:stoat-managed@1.0.0 org.stoat:stoat-prop@1.0.0]", "[no_indirect_list:app/pom.xml false]"},
		{"dotnet-without-lock", "[Ibis.Json@9.0.1 Ibis.Zip@2.0.0]", "[no_lock_file:App/App.csproj false]"},
	} {
		importExport(t, server, zipOf(t, os.DirFS("testdata/"+c.name+"/osv")))
		ended := scanSource(t, server, os.DirFS("testdata/"+c.name+"/src"))
		equal(t, []any{vulnerable(server, ended), gapsOf(ended), ended.Gate.Outcome}, []any{c.packages, c.gaps, "incomplete"})
	}
}

func TestAnImagesSBOMNeedsItsDistributionsData(t *testing.T) {
	t.Parallel()
	image, debian := must(os.ReadFile("testdata/image-sbom/bom.json")), zipOf(t, os.DirFS("testdata/image-sbom/osv"))
	server := serve(t)
	importExport(t, server, osvtest.Zip(t, mirror.Django))
	check(t, server.Call(http.MethodPost, "/projects/shop/accepted-gaps", map[string]any{"names": []string{"unmatched_packages:*"}, "reason": "Tried."}, nil))
	ended := must(server.Scan("shop", "", bytes.NewReader(image)))
	mentions(t, ended.Gate, "incomplete", "no advisory data for Debian")
	importExport(t, server, debian)
	ended = must(server.Scan("shop", "", bytes.NewReader(image)))
	equal(t, []any{vulnerable(server, ended), ended.Gate.Outcome}, "[[libtern1@1.0-1] fail]")

	// An online server fetches that data for the first scan that needs it, and keeps it current from then on.
	m := mirror.Start(t, mirror.Django)
	m.Handle("Debian", mirror.File(debian))
	server = serve(t, online(m)...)
	settled(t, server.Client)
	equal(t, m.Answers(), "PyPI 200")
	for _, downloads := range []string{"Debian 200", ""} {
		ended = must(server.Scan("shop", "", bytes.NewReader(image)))
		equal(t, []any{vulnerable(server, ended), ended.Gate.Outcome, m.Answers()}, []any{"[libtern1@1.0-1]", "fail", downloads})
	}
	check(t, server.Call(http.MethodPost, "/advisories/update", nil, nil))
	settled(t, server.Client)
	equal(t, m.Answers(), "PyPI 304, Debian 304")

	// A distribution that the base lacks ends the wait.
	alpine := bytes.ReplaceAll(bytes.ReplaceAll(image, []byte("deb/debian"), []byte("apk/alpine")), []byte("debian-12"), []byte("3.20"))
	mentions(t, must(server.Scan("shop", "", bytes.NewReader(alpine))).Gate, "incomplete", "no advisory data for Alpine")
}

func TestAGapKeepsScansIncompleteUntilItIsClosedOrAccepted(t *testing.T) {
	t.Parallel()
	server := serve(t)
	importExport(t, server, osvtest.Zip(t, mirror.Lodash))
	const path, name = "/projects/shop/accepted-gaps", "no_lock_file:package.json"
	accept := func(name, reason string) error {
		return server.Call(http.MethodPost, path, map[string]any{"names": []string{name}, "reason": reason}, nil)
	}
	checked := func() (checked []string) {
		var uses struct{ Items []scan.Use }
		check(t, server.Call(http.MethodGet, "/packages?q=lib", nil, &uses))
		for _, use := range uses.Items {
			checked = append(checked, fmt.Sprint(use.Name, " ", *use.Checked))
		}
		return checked
	}
	manifest := &fstest.MapFile{Data: []byte(`{"dependencies": {"lib-exact": "2.0.0", "lib-range": "^2.0.0"}}`)}
	tree := fstest.MapFS{"package.json": manifest}

	first := scanSource(t, server, tree)
	mentions(t, first.Gate, "incomplete", name, "lib-range", "npm install --package-lock-only", "accept this gap")
	mentions(t, accept(name, " "), "422 reason_required")
	mentions(t, accept("npm", "No data."), "422 invalid_request")
	check(t, accept(name, "The build's SBOM is uploaded."))
	equal(t, must(server.Wait(first.ID)).Gate.Outcome, "incomplete")
	second := scanSource(t, server, tree)
	equal(t, []any{second.Gate.Outcome, gapsOf(second), checked()}, "[pass ["+name+" true] [lib-exact true lib-range false]]")
	equal(t, scanSource(t, server, fstest.MapFS{"package.json": manifest, "web/package.json": manifest}).Gate.Outcome, "incomplete")

	check(t, server.Call(http.MethodDelete, path+"?gap="+name, nil, nil))
	equal(t, scanSource(t, server, tree).Gate.Outcome, "incomplete")
	var log bytes.Buffer
	check(t, server.Call(http.MethodGet, "/audit", nil, &log))
	mentions(t, log.String(), "gap.accept", "SBOM is uploaded", "gap.withdraw")

	tree["package-lock.json"] = &fstest.MapFile{Data: []byte(`{"lockfileVersion": 3, "packages": {
		"node_modules/lib-exact": {"version": "2.0.0"}, "node_modules/lib-range": {"version": "2.1.0"}}}`)}
	locked := scanSource(t, server, tree)
	equal(t, []any{locked.Gate.Outcome, gapsOf(locked), checked()}, "[pass [] [lib-exact true lib-range true]]")
}
