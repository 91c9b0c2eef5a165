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
	holds := func(root string) bool {
		root, err := realPath(root)
		if err != nil {
			return false
		}
		relative, err := filepath.Rel(root, resolved)
		return err == nil && filepath.IsLocal(relative)
	}
	if err == nil && slices.ContainsFunc(roots, holds) {
		if info, err := os.Stat(resolved); err == nil && info.IsDir() {
			return resolved, nil
		}
	}
	return "", fault.FolderNotAllowed.New("%q is not a folder under one of the roots that this server's operator allowed.", folder)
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
