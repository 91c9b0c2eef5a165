package source_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/source"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// Entries are written "name", "name=content", "folder/" or "name->target".
func tarOf(entries ...string) []byte {
	var buffer bytes.Buffer
	w := tar.NewWriter(&buffer)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := &tar.Header{Name: name, Size: int64(len(content))}
		if name, target, isLink := strings.Cut(entry, "->"); isLink {
			header = &tar.Header{Name: name, Linkname: target, Typeflag: tar.TypeSymlink}
		}
		check(w.WriteHeader(header))
		must(w.Write([]byte(content)))
	}
	check(w.Close())
	return buffer.Bytes()
}

func gzipped(content []byte) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	must(w.Write(content))
	check(w.Close())
	return buffer.Bytes()
}

func zipOf(entries ...string) []byte {
	var buffer bytes.Buffer
	w := zip.NewWriter(&buffer)
	for _, entry := range entries {
		name, content, _ := strings.Cut(entry, "=")
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if name, target, isLink := strings.Cut(entry, "->"); isLink {
			header.Name, content = name, target
			header.SetMode(fs.ModeSymlink)
		}
		must(must(w.CreateHeader(header)).Write([]byte(content)))
	}
	check(w.Close())
	return buffer.Bytes()
}

var formats = map[string]func(...string) []byte{
	"tar": tarOf, "zip": zipOf, "tar.gz": func(entries ...string) []byte { return gzipped(tarOf(entries...)) },
}

// unpack also checks that the disk holds the listed files and nothing else, so nothing after a failure.
func unpack(t *testing.T, archive []byte, limits source.Limits, exclude ...string) (source.Snapshot, fault.Code) {
	t.Helper()
	parent := t.TempDir()
	snapshot, err := source.Unpack(t.Context(), bytes.NewReader(archive), filepath.Join(parent, "tree"), exclude, limits)
	if err != nil {
		equal(t, must(os.ReadDir(parent)), "[]")
		return snapshot, fault.From(err).Code
	}
	equal(t, must(os.ReadDir(parent)), "[d tree/]")
	equal(t, must(os.Stat(snapshot.Dir)).Mode().Perm(), fs.FileMode(0o700))
	onDisk := 0
	check(filepath.WalkDir(snapshot.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			onDisk++
		}
		return err
	}))
	equal(t, onDisk, len(snapshot.Files))
	for _, name := range snapshot.Files {
		equal(t, must(os.Lstat(filepath.Join(snapshot.Dir, name))).Mode(), fs.FileMode(0o600))
	}
	return snapshot, ""
}
