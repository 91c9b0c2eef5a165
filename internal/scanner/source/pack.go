package source

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"vaglio/internal/model/fault"
)

// Notes travel in the stream as PAX comments, which other tar readers pass over.
const (
	noteRoot       = "vaglio-root"
	noteLink       = "vaglio-link"
	noteSpecial    = "vaglio-special"
	noteUnreadable = "vaglio-unreadable"
	noteAbsent     = "vaglio-absent"
)

// Pack writes folder as an uncompressed tar stream, the same bytes for the same files. In a Git
// work tree it holds the tracked files and the untracked ones that are not ignored. Links, special
// files, what cannot be read and what a sparse checkout lacks appear only as notes for Unpack.
// The folders in skip are left out.
func Pack(ctx context.Context, folder string, skip []string, w io.Writer) error {
	resolved, err := realPath(folder)
	if err != nil {
		return fault.FolderUnreadable.New("The folder cannot be read: %w", err)
	}
	root, err := os.OpenRoot(resolved)
	if err != nil {
		return fault.FolderUnreadable.New("The folder cannot be read: %w", err)
	}
	defer root.Close()

	buffered := bufio.NewWriterSize(w, 256<<10)
	p := packer{folder: resolved, archive: tar.NewWriter(buffered), ignored: map[string]bool{}, buffer: make([]byte, 128<<10)}
	for _, name := range skip {
		if info, err := os.Stat(name); err == nil {
			p.skip = append(p.skip, info)
		}
		if _, err := Allowed(resolved, []string{name}); err == nil {
			return fault.FolderNotAllowed.New("%q belongs to Vaglio's own data and cannot be scanned.", folder)
		}
	}
	if err := p.note(noteRoot, "."); err != nil {
		return err
	}
	if top, found := workTreeOf(resolved); found && !isIgnored(ctx, top, resolved) {
		if err := p.applyGitRules(ctx, top, resolved); err != nil {
			return err
		}
	}
	if err := p.directory(ctx, root, "."); err != nil {
		return err
	}
	if err := p.archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

type packer struct {
	folder  string
	archive *tar.Writer
	ignored map[string]bool
	skip    []fs.FileInfo
	buffer  []byte
}

// applyGitRules records what Git ignores in folder, and notes the files that a sparse checkout left out.
func (p *packer) applyGitRules(ctx context.Context, top, folder string) error {
	ignored, err := ignoredPaths(ctx, top, folder)
	if err != nil {
		return err
	}
	for _, name := range ignored {
		p.ignored[name] = true
	}
	absent, err := absentPaths(ctx, top, folder)
	for _, name := range absent {
		if err := p.note(noteAbsent, strings.TrimPrefix(strings.TrimPrefix(name, p.folder), "/")); err != nil {
			return err
		}
	}
	return err
}

func (p *packer) note(kind, name string) error {
	return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": kind + " " + name}})
}

// unreadable notes name unless it has merely been deleted since it was listed.
func (p *packer) unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return p.note(noteUnreadable, name)
}

func (p *packer) directory(ctx context.Context, dir *os.Root, name string) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return p.unreadable(name, err)
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		child := path.Join(name, entry.Name())
		switch {
		case entry.Name() == ".git" || p.ignored[filepath.Join(p.folder, child)]:
		case entry.IsDir():
			err = p.descend(ctx, dir, child)
		case entry.Type().IsRegular():
			err = p.file(ctx, dir, child)
		case entry.Type()&fs.ModeSymlink != 0:
			err = p.note(noteLink, child)
		default:
			err = p.note(noteSpecial, child)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) descend(ctx context.Context, parent *os.Root, name string) error {
	info, err := parent.Lstat(path.Base(name))
	if err != nil {
		return p.unreadable(name, err)
	}
	if slices.ContainsFunc(p.skip, func(skipped fs.FileInfo) bool { return os.SameFile(info, skipped) }) {
		return nil
	}
	dir, err := parent.OpenRoot(path.Base(name))
	if err != nil {
		return p.unreadable(name, err)
	}
	defer dir.Close()
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(info, opened) {
		return p.unreadable(name, err)
	}
	// A submodule or a nested clone has ignore rules of its own.
	if absolute := filepath.Join(p.folder, name); isWorkTree(absolute) {
		if err := p.applyGitRules(ctx, absolute, absolute); err != nil {
			return err
		}
	}
	return p.directory(ctx, dir, name)
}

func (p *packer) file(ctx context.Context, dir *os.Root, name string) error {
	// The entry may have become a pipe or a link since it was listed: do not block, and check what was opened.
	file, err := dir.OpenFile(path.Base(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return p.unreadable(name, err)
	}
	defer file.Close()
	opened, err := file.Stat()
	if err != nil {
		return p.unreadable(name, err)
	}
	if listed, err := dir.Lstat(path.Base(name)); err != nil || !listed.Mode().IsRegular() || !os.SameFile(listed, opened) {
		return p.unreadable(name, err)
	}
	if err := p.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: opened.Size()}); err != nil {
		return err
	}
	whole := true
	for left := opened.Size(); left > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		// The header has promised a size, so a file that shrinks or fails is padded.
		chunk := p.buffer[:min(left, int64(len(p.buffer)))]
		if n, err := io.ReadFull(file, chunk); err != nil {
			whole = false
			clear(chunk[n:])
		}
		if _, err := p.archive.Write(chunk); err != nil {
			return err
		}
		left -= int64(len(chunk))
	}
	if !whole {
		return p.note(noteUnreadable, name)
	}
	return nil
}
