package source

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"vaglio/internal/model/fault"
)

// tree is a snapshot being written.
type tree struct {
	snapshot Snapshot
	exclude  []string
	limits   Limits
	root     *os.Root
	// current is the folder of the last file, kept open because neighbours arrive together.
	current     *os.Root
	currentName string
	folders     map[string]bool
	bytes       int64
	buffer      []byte
	// top is the one folder that holds every entry so far, unless rooted says that there is none.
	top    string
	rooted bool
}

func newTree(dir string, exclude []string, limits Limits) (*tree, error) {
	// An empty folder counts as new; with anything in it, Mkdir fails.
	_ = syscall.Rmdir(dir)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	return &tree{
		snapshot: Snapshot{Dir: dir, Exclusions: exclude}, exclude: exclude, limits: limits, root: root,
		folders: map[string]bool{".": true}, buffer: make([]byte, 128<<10),
	}, err
}

func (t *tree) close() {
	if t.current != nil {
		_ = t.current.Close()
	}
	_ = t.root.Close()
}

func (t *tree) file(name string, size int64, content io.Reader) error {
	name, err := t.checkName(name, false)
	if name == "" {
		return err
	}
	if t.excludedEitherWay(name) {
		t.snapshot.Excluded.Add(name)
		return nil
	}
	if size > t.limits.MaxBytes-t.bytes {
		return tooLarge(t.limits.MaxBytes)
	}
	t.bytes += size
	file, err := t.create(name)
	switch {
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.ENOTDIR):
		return t.repeated(name, content)
	case errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.EILSEQ):
		t.snapshot.Unreadable.Add(name)
		return nil
	case err != nil:
		return err
	}
	// Hiding ReadFrom keeps the copy on the shared buffer.
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, content, t.buffer)
	if t.snapshot.Files = append(t.snapshot.Files, name); len(t.snapshot.Files) > t.limits.MaxFiles {
		err = tooManyFiles(t.limits.MaxFiles)
	}
	return cmp.Or(err, file.Close())
}

func (t *tree) create(name string) (*os.File, error) {
	if folder := path.Dir(name); folder != t.currentName {
		for above := folder; !t.folders[above]; above = path.Dir(above) {
			t.folders[above] = true
		}
		// Deep names must not make a few files cost millions of folders.
		if len(t.folders)-maxPathBytes > t.limits.MaxFiles {
			return nil, tooManyFiles(t.limits.MaxFiles)
		}
		if err := t.root.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
		opened, err := t.root.OpenRoot(folder)
		if err != nil {
			return nil, err
		}
		if t.current != nil {
			_ = t.current.Close()
		}
		t.current, t.currentName = opened, folder
	}
	return t.current.OpenFile(path.Base(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// repeated accepts a second entry under one name only if it is the same: either could hide the other.
func (t *tree) repeated(name string, content io.Reader) error {
	first, second := sha256.New(), sha256.New()
	if _, err := io.Copy(second, content); err != nil {
		return err
	}
	if earlier, err := t.root.Open(name); err == nil {
		defer earlier.Close()
		if _, err := io.Copy(first, earlier); err == nil && bytes.Equal(first.Sum(nil), second.Sum(nil)) {
			return nil
		}
	}
	return fault.ArchiveInvalid.New("%q clashes with an earlier entry of the archive, so one would hide the other. Pack each path once.", name)
}
