package manifest

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// locksOf returns the lock files that cover a manifest: beside it, or at the top of its workspace.
func (r *reader) locksOf(m *Manifest) (locks []string) {
	folder := path.Dir(m.Path)
	for _, name := range m.format.locks {
		if beside := path.Join(folder, name); r.has(beside) {
			locks = append(locks, beside)
		} else if above := r.workspaceLock(m.Path, name); above != "" {
			locks = append(locks, above)
		}
	}
	var alsoCounts func(name string) bool
	switch {
	case m.format.howToLock == lockPython:
		alsoCounts = func(name string) bool {
			return r.Requirements[name] && (path.Dir(name) == folder || path.Dir(name) == path.Join(folder, "requirements"))
		}
	case m.format == msbuildProject:
		own := "packages." + strings.TrimSuffix(path.Base(m.Path), path.Ext(m.Path)) + ".lock.json"
		alsoCounts = func(name string) bool { return name == path.Join(folder, own) }
	case m.format == gradleBuild && configuresSubprojects().MatchString(r.Text(m.Path)):
		alsoCounts = func(name string) bool { return path.Base(name) == "gradle.lockfile" }
	default:
		return locks
	}
	for _, name := range r.under(folder) {
		if alsoCounts(name) {
			locks = append(locks, name)
		}
	}
	return locks
}

// keepUnlocked leaves the manifest only the dependencies that none of its lock files mentions,
// and reports whether there are any. It looks for their names as words, which works for every format.
func (r *reader) keepUnlocked(m *Manifest, locks []string) bool {
	m.Dependencies = slices.DeleteFunc(m.Dependencies, func(d Dependency) bool {
		return d.Conditional || slices.ContainsFunc(locks, func(lock string) bool { return r.mentions(lock, d.Name) })
	})
	m.staleLock, m.Computed, m.Err = locks[0], false, nil
	return len(m.Dependencies) > 0
}

func (r *reader) mentions(lock, name string) bool {
	if r.lockWords[lock] == nil {
		text := r.Text
		if r.Requirements[lock] {
			text = r.RequirementsText
		}
		r.lockWords[lock] = map[string]bool{}
		for _, word := range words(text(lock)) {
			r.lockWords[lock][word] = true
		}
	}
	return !slices.ContainsFunc(words(name), func(word string) bool { return !r.lockWords[lock][word] })
}

var separators = strings.NewReplacer("_", "-", ".", "-")

// words splits a text into what could be packages' names, in one spelling.
func words(text string) []string {
	return strings.FieldsFunc(separators.Replace(strings.ToLower(text)), func(c rune) bool {
		return c != '-' && !unicode.IsLetter(c) && !unicode.IsDigit(c)
	})
}
