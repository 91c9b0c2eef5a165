package source

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// WorkTree reads files that a source scan would upload, and no others: nothing ignored, nothing of Git's own, and no link.
type WorkTree struct {
	top   string
	files map[string]bool
}

// OpenWorkTree lists the files of the work tree at top.
func OpenWorkTree(ctx context.Context, top string) (WorkTree, error) {
	names, err := listFiles(ctx, top, top, "--cached", "--others", "--exclude-standard")
	tree := WorkTree{top, make(map[string]bool, len(names))}
	for _, name := range names {
		tree.files[name] = true
	}
	return tree, err
}

// Has reports whether name, a clean path from the top, is one of the files.
func (t WorkTree) Has(name string) bool { return t.files[name] }

// Read returns one of the files, unless it is longer than limit.
func (t WorkTree) Read(name string, limit int64) ([]byte, error) {
	path := filepath.Join(t.top, name)
	if !t.Has(name) || !filepath.IsLocal(name) || isLink(path) || !isRegular(path) {
		return nil, fs.ErrNotExist
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, fs.ErrInvalid
	}
	return content, err
}
