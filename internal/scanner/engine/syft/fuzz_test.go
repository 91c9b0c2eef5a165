package syft

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/task"
)

// fuzzedFile is one that this package reads or rewrites before Syft does.
type fuzzedFile struct{ name, seed, beside, besideContent string }

func fuzzedFiles() []fuzzedFile {
	const oldModule = "module example.test/a\ngo 1.16\nrequire example.test/b v1.0.0\nreplace example.test/b => example.test/c v1.1.0\n"
	const sums = "example.test/d v1.2.0 h1:aa\nexample.test/d v1.2.0/go.mod h1:bb\n"
	return []fuzzedFile{
		{"go.mod", oldModule, "go.sum", sums},
		{"go.sum", sums, "go.mod", oldModule},
		{"requirements.txt", "-r base.in # all\na==1.2 \\\n  --hash=sha256:aa\n-e git+https://example.test/c.git#egg=c\r\n", "base.in", "b==2\n"},
		{name: "composer.lock", seed: `{"packages": [{"name": "a/b", "version": "1.0.0"}], "packages-dev": [{"name": "a/c", "version": "2.0.0"}]}`},
		{name: "Pipfile.lock", seed: `{"_meta": {}, "default": {"a": {"version": "==1.0"}}, "develop": {"b": {"version": "==2.0"}}}`},
		{name: "npm-shrinkwrap.json", seed: `{"dependencies": {"a": {"version": "1.0.0", "requires": {"b": "^1"}}, "b": {"version": "1.1.0"}}}`},
		{name: "deno.lock", seed: `{"version": "3", "packages": {"npm": {"a@1.0.0": {"integrity": "aa", "dependencies": {}}}, "jsr": {}}}`},
		{name: "mix.lock", seed: "%{\n  \"a\": {:hex, :ts_a, \"1.0.0\", \"aa\", [:mix], [{:b, \"~> 1\", [hex: :ts_b]}], \"hexpm\", \"bb\"},\n}\n"},
		{name: "rebar.lock", seed: `[{<<"a">>,{pkg,<<"ts_a">>,<<"1.0.0">>},0}].`},
		{name: "gradle.lockfile", seed: "g:a:1.0=compileClasspath\nempty=\n"},
		{name: "yarn.lock", seed: "# yarn lockfile v1\n\n\"a@^1\":\n  version \"1.0.0\"\n"},
		{name: "app.war", seed: archiveOf("lib/a.jar", archiveOf("META-INF/maven/g/a/pom.properties", "groupId=g\nartifactId=a\nversion=1.0\n"))},
	}
}

func archiveOf(name, content string) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	entry, _ := archive.CreateHeader(&zip.FileHeader{Name: name})
	_, _ = entry.Write([]byte(content))
	_ = archive.Close()
	return packed.String()
}

func scanFuzzed(t *testing.T, file fuzzedFile, content string) finding.Coverage {
	job := &task.Task{Root: t.TempDir(), Work: t.TempDir()}
	for _, written := range [][2]string{{file.name, content}, {file.beside, file.besideContent}} {
		if written[0] == "" {
			continue
		}
		if err := os.WriteFile(filepath.Join(job.Root, written[0]), []byte(written[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		job.Files = append(job.Files, written[0])
	}
	slices.Sort(job.Files)
	coverage, err := Scan(t.Context(), job, nil)
	if err != nil {
		t.Fatal(err)
	}
	return coverage
}

func TestTheSeedsAreWholeFiles(t *testing.T) {
	for _, file := range fuzzedFiles() {
		if coverage := scanFuzzed(t, file, file.seed); coverage.Outcome != finding.Covered || coverage.Packages == 0 {
			t.Errorf("%s: %+v", file.name, coverage)
		}
	}
}

// Whatever one file holds, the engine goes on, says how to mend what it cannot read, and gives a verdict that does not depend on chance.
func FuzzScan(f *testing.F) {
	files := fuzzedFiles()
	for i, file := range files {
		f.Add(uint8(i), file.seed)
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		file := files[int(which)%len(files)]
		first, second := scanFuzzed(t, file, content), scanFuzzed(t, file, content)
		if first.Outcome != finding.Covered && (len(first.Problems) == 0 || first.Remedy == "") {
			t.Errorf("%s is refused without a cause or a remedy: %+v", file.name, first)
		}
		if first.Outcome != second.Outcome || first.Packages != second.Packages || !reflect.DeepEqual(first.Gaps, second.Gaps) {
			t.Errorf("%s gave %+v, and then %+v", file.name, first, second)
		}
	})
}
