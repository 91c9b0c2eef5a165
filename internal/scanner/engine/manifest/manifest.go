// Package manifest reads the dependencies that a tree declares and no lock file pins. It executes
// nothing and looks nothing up, and it reports what therefore stays unknown as gaps.
//
// The extractors of Syft and osv-scalibr do not serve here: they drop a dependency whose version
// they cannot resolve, or guess the lowest version of a range, and both would hide a gap.
package manifest

import (
	"path"
	"slices"
	"strings"
)

// Dependency is a package that a manifest asks for.
type Dependency struct {
	// Name is the registry's; for Maven it is "group:artifact".
	Name string
	// Version is empty unless the manifest allows exactly one.
	Version string
	// Conditional marks a dependency that an up-to-date lock file need not list.
	Conditional bool
}

// Manifest is one file, with those of its dependencies that no lock file covers.
type Manifest struct {
	Path         string
	Dependencies []Dependency
	// Project is the package that a pom.xml builds.
	Project Dependency
	// Computed says that the file declares further dependencies in code, which is not run.
	Computed bool
	// Err is why the file could not be parsed.
	Err error

	format *format
	// staleLock names the lock file that covers the manifest but lacks Dependencies.
	staleLock string
}

// PURLType is the type of its dependencies' package URLs.
func (m *Manifest) PURLType() string { return m.format.purlType }

// Tree is a snapshot of source code.
type Tree struct {
	// Names are the paths of its files, in order.
	Names []string
	// Text returns a file's content as UTF-8.
	Text func(name string) string
	// Requirements is the set of pip's requirements files, and RequirementsText one of them without options and comments.
	Requirements     map[string]bool
	RequirementsText func(name string) string
}

func (t Tree) has(name string) bool {
	_, found := slices.BinarySearch(t.Names, name)
	return found
}

// under returns the files in a folder, at any depth.
func (t Tree) under(folder string) []string {
	if folder == "." {
		return t.Names
	}
	first, _ := slices.BinarySearch(t.Names, folder+"/")
	end, _ := slices.BinarySearch(t.Names, folder+"0") // "0" follows "/".
	return t.Names[first:end]
}

// nearest returns the file of that name in the folder or the closest one above it, or "".
func (t Tree) nearest(folder, name string) string {
	for ; !t.has(path.Join(folder, name)); folder = path.Dir(folder) {
		if folder == "." {
			return ""
		}
	}
	return path.Join(folder, name)
}

// reader keeps what several manifests of a tree share, so that each such file is parsed once.
type reader struct {
	Tree
	workspaces map[string]membership
	lockWords  map[string]map[string]bool
	maven      *reactor
	msbuild    map[string]*msbuildFile
	catalogs   map[string]map[string][]Dependency
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Read returns the tree's manifests that no lock file covers wholly, by path.
func Read(tree Tree) []Manifest {
	asSaved := tree.Text
	tree.Text = func(name string) string { return lineEnds.Replace(asSaved(name)) }
	r := &reader{
		Tree: tree, workspaces: map[string]membership{}, lockWords: map[string]map[string]bool{},
		msbuild: map[string]*msbuildFile{}, catalogs: map[string]map[string][]Dependency{},
	}
	var manifests []Manifest
	for _, name := range tree.Names {
		m := Manifest{Path: name, format: r.formatOf(name)}
		if m.format == nil || IsInstalled(name) || r.isVendored(name) {
			continue
		}
		locks := r.locksOf(&m)
		if len(locks) > 0 && !m.format.listedInLock {
			continue
		}
		m.Err = m.format.read(r, &m)
		if len(locks) > 0 && !r.keepUnlocked(&m, locks) {
			continue
		}
		manifests = append(manifests, m)
	}
	return manifests
}

// IsInstalled tells the files that came with a package, which nobody in the project can mend.
func IsInstalled(name string) bool {
	return slices.ContainsFunc([]string{"/node_modules/", "/site-packages/", "/dist-packages/"},
		func(folder string) bool { return strings.Contains("/"+name, folder) })
}

// vendorFolders gives the lock files that list what a package manager copies into a folder beside them.
var vendorFolders = map[string][]string{
	"vendor": {"go.mod", "composer.lock", "Gemfile.lock", "Cargo.lock"},
	"deps":   {"mix.lock"},
}

// isVendored tells a manifest that belongs to a copy of a locked package.
func (r *reader) isVendored(name string) bool {
	// A package manager makes a folder for each package, so a manifest directly in "vendor" is the project's own.
	for folder := path.Dir(path.Dir(name)); folder != "."; folder = path.Dir(folder) {
		if slices.ContainsFunc(vendorFolders[path.Base(folder)], func(lock string) bool { return r.has(path.Join(path.Dir(folder), lock)) }) {
			return true
		}
	}
	return false
}

func (m *Manifest) add(name, version string) {
	m.Dependencies = append(m.Dependencies, Dependency{Name: name, Version: version})
}

// exact returns the version that a pattern's first group finds in a constraint, or "".
func exact(pattern lazyPattern, constraint string) string {
	if match := pattern().FindStringSubmatch(strings.TrimSpace(constraint)); match != nil {
		return match[1]
	}
	return ""
}
