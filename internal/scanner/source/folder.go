// Package source turns a folder or an archive into the private snapshot that engines read.
package source

import (
	"os"
	"path/filepath"
	"slices"

	"vaglio/internal/model/fault"
)

// Allowed returns the real path of folder, links resolved, if that lies under one of roots.
// The refusal is the same whether or not the folder exists, so it tells nothing about the host.
func Allowed(folder string, roots []string) (string, error) {
	resolved, err := realPath(folder)
	if err == nil && underAny(roots, resolved) {
		if info, err := os.Stat(resolved); err == nil && info.IsDir() {
			return resolved, nil
		}
	}
	// Only inside a root does the answer tell what exists.
	if above := existingPart(folder); above != filepath.Clean(folder) {
		if above, err := realPath(above); err == nil && underAny(roots, above) {
			return "", fault.FolderUnreadable.New("There is no folder %q. Check its spelling.", folder)
		}
	}
	return "", fault.FolderNotAllowed.New("%q is not a folder under one of the roots that this server's operator allowed.", folder)
}

func underAny(roots []string, resolved string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		root, err := realPath(root)
		if err != nil {
			return false
		}
		relative, err := filepath.Rel(root, resolved)
		return err == nil && filepath.IsLocal(relative)
	})
}

// existingPart returns the path without the names at its end that do not exist.
func existingPart(name string) string {
	for name = filepath.Clean(name); name != filepath.Dir(name); name = filepath.Dir(name) {
		if _, err := os.Lstat(name); !os.IsNotExist(err) {
			break
		}
	}
	return name
}

func realPath(name string) (string, error) {
	if name == "" {
		return "", os.ErrNotExist
	}
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}
