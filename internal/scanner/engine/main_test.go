package engine_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/engine/child"
	"vaglio/internal/scanner/source"
)

// TestMain lets the test binary stand in for vaglio, for an external engine and for a scanner.
func TestMain(m *testing.M) {
	switch args := slices.Concat(os.Args, []string{""}); args[1] {
	case "engine":
		os.Exit(child.Main(args[2:]))
	case "pretend":
		os.Exit(pretend(args[2], args[3], args[4:len(args)-1]))
	case "scanner":
		os.Exit(scanOnce(args[2]))
	}
	os.Exit(m.Run())
}

type files = map[string]string

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func snapshotOf(t *testing.T, tree files) source.Snapshot {
	t.Helper()
	snapshot := source.Snapshot{Dir: t.TempDir(), Files: slices.Sorted(maps.Keys(tree))}
	for name, content := range tree {
		path := filepath.Join(snapshot.Dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(content), 0o644))
	}
	return snapshot
}

func settingsFile(t *testing.T, settings string) string {
	t.Helper()
	return filepath.Join(snapshotOf(t, files{"engines.toml": settings}).Dir, "engines.toml")
}

// pretender is the row of an engine that is this binary, behaving as pretend does under that name.
func pretender(name, more string, args ...string) string {
	command := must(json.Marshal(append([]string{must(os.Executable()), "pretend", name, "{source}"}, args...)))
	return fmt.Sprintf("[[engine]]\nname = %q\nformat = \"sarif\"\ncommand = %s\n%s\n", name, command, more)
}

type result struct {
	engine.Outcome
	finding.List
}

func scan(t *testing.T, settings string, request engine.Request) result {
	t.Helper()
	var r result
	request.Scratch = t.TempDir()
	r.Outcome = must(must(engine.LoadTable(settingsFile(t, settings))).Scan(t.Context(), request, &r.List))
	for _, left := range must(os.ReadDir(request.Scratch)) {
		if filepath.Join(request.Scratch, left.Name()) != r.SBOMPath {
			t.Errorf("the scan left %s behind", left.Name())
		}
	}
	if all := fmt.Sprint(r.Coverage, r.List); strings.Contains(all, filepath.Dir(request.Scratch)[1:]) {
		t.Errorf("the result names a folder of the host: %s", all)
	}
	return r
}

func scanTree(t *testing.T, tree files, engines ...string) result {
	t.Helper()
	return scan(t, "", engine.Request{Snapshot: snapshotOf(t, tree), Engines: engines})
}

// places lists the findings as "rule path:line", sorted.
func (r result) places() []string {
	var places []string
	for _, d := range r.Drafts {
		places = append(places, fmt.Sprintf("%s %s:%d", d.Rule, d.Path, d.Line))
	}
	slices.Sort(places)
	return places
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func mentions(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(got), part) {
			t.Errorf("%q is missing from %v", part, got)
		}
	}
}

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func madeUp(seed uint64, alphabet string, length int) string {
	random, text := rand.New(rand.NewPCG(seed, 1)), make([]byte, length)
	for i := range text {
		text[i] = alphabet[random.IntN(len(alphabet))]
	}
	return string(text)
}

func token(seed uint64) string { return "ghp" + "_" + madeUp(seed, alphanumeric, 36) }

func utf16(text string) string {
	encoded := []byte{0xff, 0xfe}
	for _, r := range text {
		encoded = append(encoded, byte(r), byte(r>>8))
	}
	return string(encoded)
}
