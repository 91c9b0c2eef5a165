package source

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
)

// Top returns the top of the work tree that holds folder, or "".
func Top(folder string) string {
	folder, err := realPath(folder)
	if err != nil {
		return ""
	}
	top, _ := workTreeOf(folder)
	return top
}

// workTreeOf finds the top of the work tree that holds folder.
func workTreeOf(folder string) (top string, found bool) {
	for !isWorkTree(folder) {
		parent := filepath.Dir(folder)
		if parent == folder {
			return "", false
		}
		folder = parent
	}
	return folder, true
}

// isWorkTree is false for the remains of one, such as a copied submodule whose repository is gone.
func isWorkTree(folder string) bool {
	repository := filepath.Join(folder, ".git")
	if info, err := os.Stat(repository); err == nil && info.Mode().IsRegular() && info.Size() < 1<<16 {
		pointer, _ := os.ReadFile(repository)
		repository = strings.TrimSpace(strings.TrimPrefix(string(pointer), "gitdir:"))
		if !filepath.IsAbs(repository) {
			repository = filepath.Join(folder, repository)
		}
	}
	_, err := os.Lstat(filepath.Join(repository, "HEAD"))
	return err == nil
}

// isIgnored reports whether the work tree at top ignores folder as a whole. It is then scanned as a plain folder.
func isIgnored(ctx context.Context, top, folder string) bool {
	if top == folder {
		return false
	}
	_, err := git(ctx, top, "check-ignore", "--quiet", "--", folder)
	return err == nil
}

// ignoredPaths lists, as absolute paths, what the work tree at top ignores and does not track
// under folder. It asks what to leave out, not what to take, so a file is still scanned if Git and the disk spell its name differently.
func ignoredPaths(ctx context.Context, top, folder string) ([]string, error) {
	paths, err := listFiles(ctx, top, folder, "--others", "--ignored", "--exclude-standard", "--directory")
	for i, name := range paths {
		paths[i] = filepath.Join(top, name)
	}
	return paths, err
}

// absentPaths lists, as absolute paths, the regular files under folder that a sparse checkout left
// out. Git marks those to be skipped, which it does not do for a file that someone deleted.
func absentPaths(ctx context.Context, top, folder string) ([]string, error) {
	entries, err := listFiles(ctx, top, folder, "-t", "--stage")
	var paths []string
	for _, entry := range entries {
		// An entry is "TAG MODE OBJECT STAGE\tNAME".
		if _, name, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "S 100") {
			if _, err := os.Lstat(filepath.Join(top, name)); err != nil {
				paths = append(paths, filepath.Join(top, name))
			}
		}
	}
	return paths, err
}

func listFiles(ctx context.Context, top, folder string, options ...string) ([]string, error) {
	return gitList(ctx, top, slices.Concat([]string{"--literal-pathspecs", "ls-files", "-z"}, options, []string{"--", folder})...)
}

// gitList runs a command that lists files, each ended by a NUL.
func gitList(ctx context.Context, top string, args ...string) ([]string, error) {
	list, err := git(ctx, top, args...)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		cause, _, _ := strings.Cut(string(failed.Stderr), "\n")
		return nil, fault.FolderUnreadable.New("Git could not list the files of %s: %s", filepath.Base(top), strings.ReplaceAll(cause, top, "."))
	}
	if err != nil {
		return nil, fault.FolderUnreadable.New("%s is a Git work tree, and listing its files needs git: %w", filepath.Base(top), err)
	}
	return strings.FieldsFunc(list, isNUL), nil
}

func isNUL(r rune) bool { return r == 0 }

// emptyVariable is set to nothing in Git's environment, for settings that take their value from a variable.
const emptyVariable = "VAGLIO_EMPTY"

// git runs a command that only reads. The repository's own settings could name programs to run
// (a file system monitor, hooks, a transport for missing objects) or another work tree, so those
// are overridden. Naming the repository outright is also what admits one that another user owns.
func git(ctx context.Context, top string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "git", append([]string{
		"--no-pager", "--no-optional-locks", "--git-dir", filepath.Join(top, ".git"), "--work-tree", top,
		"-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull, "-c", "core.untrackedCache=false",
	}, args...)...)
	command.Dir = top
	command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "GIT_") })
	command.Env = append(command.Env, "GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C", emptyVariable+"=")
	output, err := command.Output()
	return string(output), err
}
