package source

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
)

// finish does what needs all entries to be known: it drops a wrapping top folder and applies the exclusions.
func (t *tree) finish() error {
	s := &t.snapshot
	if !t.rooted && t.folders[t.top] {
		if err := t.dropTop(); err != nil {
			return err
		}
	}
	kept := s.Files[:0]
	for _, name := range s.Files {
		if !Match(t.exclude, name) {
			kept = append(kept, name)
			continue
		}
		s.Excluded.Add(name)
		if err := os.Remove(filepath.Join(s.Dir, name)); err != nil {
			return err
		}
	}
	s.Files = kept
	slices.Sort(s.Files)
	switch {
	case len(s.Files) > 0:
		t.noteAbsentSubmodules()
		return nil
	case s.Unreadable.Count > 0:
		return fault.FolderUnreadable.New("%s", s.Unreadable.Describe("No file of the source could be read"))
	case s.Absent.Count > 0:
		return fault.FolderUnreadable.New("%s", s.Absent.Describe("The sparse checkout holds no file to scan. It lacks"))
	case s.Excluded.Count > 0:
		return fault.ArchiveInvalid.New("The project's exclusions leave no file to scan.")
	default:
		return fault.ArchiveInvalid.New("The source is empty: it holds no files.")
	}
}

// dropTop makes the top folder the snapshot. Only macOS's attribute files can lie beside it.
func (t *tree) dropTop() error {
	s, prefix := &t.snapshot, t.top+"/"
	s.Files = slices.DeleteFunc(s.Files, func(name string) bool { return !strings.HasPrefix(name, prefix) })
	for _, names := range [][]string{s.Files, s.Unreadable.First, s.Absent.First, s.Links.First, s.Special.First, s.Excluded.First} {
		for i, name := range names {
			names[i] = strings.TrimPrefix(name, prefix)
		}
	}
	aside, err := os.MkdirTemp(filepath.Dir(s.Dir), "top-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(aside)
	outer := filepath.Join(aside, "outer")
	if err := os.Rename(s.Dir, outer); err != nil {
		return err
	}
	return os.Rename(filepath.Join(outer, t.top), s.Dir)
}

func (t *tree) noteAbsentSubmodules() {
	s := &t.snapshot
	name := filepath.Join(s.Dir, ".gitmodules")
	if info, err := os.Stat(name); err != nil || info.Size() > 1<<20 {
		return
	}
	declared, _ := os.ReadFile(name)
	for line := range strings.Lines(string(declared)) {
		key, value, _ := strings.Cut(line, "=")
		if strings.TrimSpace(key) != "path" {
			continue
		}
		folder := path.Clean(strings.Trim(value, " \t\r\n\""))
		next, _ := slices.BinarySearch(s.Files, folder+"/")
		present := next < len(s.Files) && strings.HasPrefix(s.Files[next], folder+"/")
		if !present && !Match(t.exclude, folder) {
			s.Submodules.Add(folder)
		}
	}
}
