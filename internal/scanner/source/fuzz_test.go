package source_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/source"
)

// An archive is refused with a code and leaves nothing, or gives exactly the plain files that the snapshot lists.
func FuzzUnpack(f *testing.F) {
	for _, archive := range [][]byte{tarOf("top/a.go", "top/b/c.go"), gzipped(tarOf("a.go", "b/c.go")), zipOf("top/a.go", "top/b/c.go")} {
		f.Add(archive)
	}
	f.Fuzz(func(t *testing.T, archive []byte) {
		parent := t.TempDir()
		snapshot, err := source.Unpack(t.Context(), bytes.NewReader(archive), filepath.Join(parent, "tree"), nil, source.Limits{MaxBytes: 1 << 20, MaxFiles: 50})
		if _, coded := errors.AsType[*fault.Error](err); err != nil && !coded {
			t.Fatalf("an error without a code: %v", err)
		}
		var onDisk, listed []string
		check(fs.WalkDir(os.DirFS(parent), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				if onDisk = append(onDisk, filepath.Join(parent, name)); !entry.Type().IsRegular() {
					t.Errorf("%s is no plain file", name)
				}
			}
			return err
		}))
		for _, name := range snapshot.Files {
			listed = append(listed, filepath.Join(snapshot.Dir, name))
		}
		if slices.Sort(onDisk); !slices.Equal(onDisk, listed) {
			t.Errorf("the snapshot lists %q, and the disk has %q", listed, onDisk)
		}
	})
}
