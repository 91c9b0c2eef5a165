package redact

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"vaglio/internal/testkit/planted"
)

func TestRateOfPlantedSecretsCaught(t *testing.T) {
	const seeds = 200
	caught, total := 0, 0
	for seed := range uint64(seeds) {
		for _, secret := range planted.Secrets(seed) {
			if !strings.Contains(secret.Text, secret.Value) {
				t.Fatalf("%s is not in its text", secret.Kind)
			}
			total++
			if clean := checkedText(t, New(nil), secret.Text); !hasPartOf(clean, secret.Value) {
				caught++
			} else if !secret.Unmarked {
				t.Errorf("%s, seed %d: %q", secret.Kind, seed, clean)
			}
			if clean := checkedText(t, New([]string{secret.Value}), secret.Text+"\nx"+secret.Value); hasPartOf(clean, secret.Value) {
				t.Errorf("%s, seed %d, reported: %q", secret.Kind, seed, clean)
			}
		}
	}
	t.Logf("caught %d of %d (%.1f%%) of %d kinds", caught, total, 100*float64(caught)/float64(total), total/seeds)
}

// hasPartOf reports whether the text has any eight bytes in a row of the value.
func hasPartOf(text, value string) bool {
	for i := 0; i+8 <= len(value); i++ {
		if strings.Contains(text, value[i:i+8]) {
			return true
		}
	}
	return false
}

// goSnippets returns the standard library's source, tests aside, three lines at a time.
func goSnippets(t testing.TB) (snippets []string) {
	root, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	source := os.DirFS(filepath.Join(strings.TrimSpace(string(root)), "src"))
	err = fs.WalkDir(source, ".", func(path string, _ fs.DirEntry, err error) error {
		if path == "cmd" || path == "vendor" || strings.HasSuffix(path, "/testdata") {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		data, err := fs.ReadFile(source, path)
		for lines := strings.SplitAfter(string(data), "\n"); len(lines) >= 3; lines = lines[3:] {
			snippets = append(snippets, strings.Join(lines[:3], ""))
		}
		return err
	})
	if err != nil || len(snippets) < 100_000 {
		t.Fatalf("%d snippets: %v", len(snippets), err)
	}
	return snippets
}

func TestRateOfOrdinaryCodeLeftReadable(t *testing.T) {
	snippets, changed := goSnippets(t), 0
	for _, snippet := range snippets {
		if clean := New(nil).Text(snippet); clean != snippet {
			changed++
			t.Logf("%q", clean)
		}
	}
	t.Logf("changed %d of %d snippets", changed, len(snippets))
	if changed*5000 > len(snippets) {
		t.Error("more than 0.02% were changed")
	}
}

func BenchmarkGoSource(b *testing.B) {
	snippets, r := goSnippets(b), New(nil)
	b.SetBytes(int64(len(strings.Join(snippets, ""))))
	for b.Loop() {
		for _, snippet := range snippets {
			r.Text(snippet)
		}
	}
}
