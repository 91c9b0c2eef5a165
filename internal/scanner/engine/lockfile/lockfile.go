// Package lockfile reads what lock files say beyond names and versions: where a package is written, who
// asks for it and where it comes from. Syft lists the packages, and reports a file that cannot be read.
package lockfile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/sbom"
)

// Tree is a snapshot of source code.
type Tree struct {
	// Names are the paths of its files, in order.
	Names []string
	Text  func(name string) string
	// Requirements is the set of pip's requirements files, which may have any name.
	Requirements map[string]bool
}

// Package names one version of a package.
type Package struct{ Name, Version string }

// entry is one package of a lock file. The project itself is an entry too, with the origin Local.
type entry struct {
	Package
	sbom.Place
	needs []*entry
	// developmentNeeds are what only the project's own development asks for.
	developmentNeeds []*entry
}

func newProject() *entry { return &entry{Place: sbom.Place{Origin: sbom.Local}} }

var readers = map[string]func(tree Tree, name string) []*entry{
	"package-lock.json": readNPM, "npm-shrinkwrap.json": readNPM, "yarn.lock": readYarn, "pnpm-lock.yaml": readPNPM,
	"Cargo.lock": readCargo, "uv.lock": readUV, "poetry.lock": readPoetry, "Pipfile.lock": readPipfile,
	"Gemfile.lock": readBundler, "gems.locked": readBundler, "composer.lock": readComposer,
	"pubspec.lock": readPub, "packages.lock.json": readNuGet, "go.mod": readGoMod,
}

// File is what one file tells.
type File struct {
	places map[Package]sbom.Place
	needs  map[Package][]Package
	lines  lineIndex
}

// Read reads a file that declares those packages. Of a format that it does not know, it tells only the lines.
func Read(tree Tree, name string, packages []Package) *File {
	f := &File{places: map[Package]sbom.Place{}, needs: map[Package][]Package{}, lines: indexLines(tree.Text(name), packages)}
	read := readers[path.Base(name)]
	if tree.Requirements[name] {
		read = readRequirements
	}
	if read == nil {
		return f
	}
	entries := read(tree, name)
	settle(entries)
	for _, e := range entries {
		key := e.folded()
		if other, repeated := f.places[key]; repeated {
			e.Place = merge(other, e.Place)
		}
		f.places[key] = e.Place
		for _, needed := range slices.Concat(e.needs, e.developmentNeeds) {
			if needed != nil {
				f.needs[key] = append(f.needs[key], needed.folded())
			}
		}
	}
	return f
}

// Place returns what the file says of a package.
func (f *File) Place(p Package) sbom.Place {
	place := f.places[p.folded()]
	if place.Line == 0 {
		place.Line = f.lines.find(p)
	}
	return place
}

// Graph returns, by their places in the list, the packages that each one needs. It is nil if the file does not say.
func (f *File) Graph(packages []Package) [][]int {
	if len(f.needs) == 0 {
		return nil
	}
	at, graph := map[Package]int{}, make([][]int, len(packages))
	for i, p := range packages {
		at[p.folded()] = i
	}
	for i, p := range packages {
		for _, needed := range f.needs[p.folded()] {
			if j, listed := at[needed]; listed {
				graph[i] = append(graph[i], j)
			}
		}
	}
	return graph
}

var separators = strings.NewReplacer("_", "-", ".", "-")

// foldName gives one spelling to the names that a file and Syft write differently.
func foldName(name string) string { return separators.Replace(strings.ToLower(name)) }

func (p Package) folded() Package { return Package{foldName(p.Name), p.Version} }

// merge joins two copies of a package. Whichever needs more attention counts.
func merge(a, b sbom.Place) sbom.Place {
	if a.Development = a.Development && b.Development; a.Origin != b.Origin && (a.Origin == "" || b.Origin == "") {
		a.Origin = ""
	}
	if a.Relation == "" || b.Relation == finding.Direct {
		a.Relation = b.Relation
	}
	return a
}

// settle works out from the graph which entries are direct, and which only development needs.
func settle(entries []*entry) {
	var production, development []*entry
	for _, e := range entries {
		if e.Origin == sbom.Local {
			production, development = append(production, e.needs...), append(development, e.developmentNeeds...)
		}
	}
	shipped := reachable(production)
	for e := range reachable(slices.Concat(production, development)) {
		e.Relation, e.Development = cmp.Or(e.Relation, finding.Indirect), e.Development || !shipped[e]
	}
	for _, e := range slices.Concat(production, development) {
		if e != nil {
			e.Relation = finding.Direct
		}
	}
}

// reachable passes over nil, which stands for a need that the file does not resolve.
func reachable(from []*entry) map[*entry]bool {
	seen := map[*entry]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if e := queue[0]; e != nil && !seen[e] {
			seen[e], queue = true, append(queue, e.needs...)
		}
	}
	return seen
}

// originOf tells a source by its address, as npm, Yarn, pnpm and Cargo write those. A packed archive may well be the registry's.
func originOf(address string) sbom.Origin {
	hasPrefix := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(address, prefix) })
	}
	switch {
	case hasPrefix("git+", "git:", "git@", "github:", "ssh:", "https://codeload.github.com/"), strings.Contains(address, ".git#"):
		return sbom.Git
	case hasPrefix("workspace:", "link:", "portal:", "file:") && !strings.Contains(address, ".tgz") && !strings.Contains(address, ".tar"):
		return sbom.Local
	}
	return ""
}

func beside(name, base string) string { return path.Join(path.Dir(name), base) }
