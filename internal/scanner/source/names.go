package source

import (
	"path"
	"regexp"
	"strings"
	"sync"

	"vaglio/internal/model/fault"
)

// maxPathBytes leaves room for the snapshot's own path within what the system can open.
const maxPathBytes = 3072

var drive = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z]:/`) })

func leavesRoot(name string) bool {
	clean := path.Clean(name)
	return path.IsAbs(clean) || clean == ".." || strings.HasPrefix(clean, "../") || drive().MatchString(name)
}

func unsafeLink(name string) error {
	return fault.ArchiveUnsafe.New("The link %q points outside the archive. Leave it out and upload again.", name)
}

// checkName checks an entry's name and learns from it whether the archive has one top folder.
// It returns the clean name, or "" for an entry that is no part of the source.
func (t *tree) checkName(name string, isDir bool) (string, error) {
	if leavesRoot(name) {
		return "", fault.ArchiveUnsafe.New("The name %q leaves the archive's root.", name)
	}
	if len(name) > maxPathBytes || strings.ContainsRune(name, 0) {
		return "", fault.ArchiveInvalid.New("The name %.100q is too long or holds a NUL.", name)
	}
	// "./src" is a folder of the root, unlike the "app-1f2e3d" in which a forge wraps the root.
	t.rooted = t.rooted || strings.HasPrefix(name, "./")
	name = path.Clean(name)
	top, _, nested := strings.Cut(name, "/")
	switch {
	case top == "__MACOSX" && (isDir || strings.HasPrefix(path.Base(name), "._")):
		return "", nil
	case !nested && !isDir && (top == ".DS_Store" || strings.HasPrefix(top, "._")):
		// What macOS adds beside a folder says nothing about the root.
	case !nested && !isDir, strings.HasPrefix(top, "."), t.top != "" && t.top != top:
		t.rooted = true
	default:
		t.top = top
	}
	if strings.Contains("/"+name+"/", "/.git/") {
		return "", nil
	}
	return name, nil
}

// excludedEitherWay is true when name is excluded whether or not the top folder is dropped in the end.
func (t *tree) excludedEitherWay(name string) bool {
	return Match(t.exclude, name) && (t.rooted || Match(t.exclude, strings.TrimPrefix(name, t.top+"/")))
}

func (t *tree) symlink(name, target string) error {
	if path.IsAbs(target) || leavesRoot(path.Join(path.Dir(name), target)) {
		return unsafeLink(name)
	}
	return t.omit(&t.snapshot.Links, name)
}

func (t *tree) omit(list *Paths, name string) error {
	name, err := t.checkName(name, false)
	if name == "" {
		return err
	}
	if t.excludedEitherWay(name) {
		list = &t.snapshot.Excluded
	}
	list.Add(name)
	return nil
}
