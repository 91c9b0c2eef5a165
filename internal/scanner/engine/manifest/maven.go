package manifest

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

var (
	// mavenExact admits a plain version and a range of one, but no other range, "LATEST" or "1.+".
	mavenExact  = task.LazyPattern(`^\[?([\w.-]*\d(?:[\w.+-]*\w)?)\]?$`)
	mavenDefine = task.LazyPattern(`-D\s*([\w.-]+)=(\S*)`)
)

type coordinates struct {
	Group    string `xml:"groupId"`
	Artifact string `xml:"artifactId"`
	Version  string `xml:"version"`
	Scope    string `xml:"scope"`
}

// pomSection is what both a project and each of its profiles can hold.
type pomSection struct {
	Properties   xmlProperties `xml:"properties"`
	Dependencies []coordinates `xml:"dependencies>dependency"`
	Managed      []coordinates `xml:"dependencyManagement>dependencies>dependency"`
}

type pom struct {
	coordinates
	pomSection
	Parent struct {
		coordinates
		RelativePath *string `xml:"relativePath"`
	} `xml:"parent"`
	Profiles []struct {
		pomSection
		Default string `xml:"activation>activeByDefault"`
	} `xml:"profiles>profile"`

	path string
	err  error
	// values are the properties that the file itself sets.
	values map[string]string
	// These are worked out on first use.
	lineage    []*pom
	properties *properties
	versions   map[string]string
}

// reactor holds the tree's pom.xml files, among which parents and imported BOMs are looked for.
type reactor struct {
	byPath     map[string]*pom
	byArtifact map[string][]*pom
	tree       Tree
}

func newReactor(tree Tree) *reactor {
	r := &reactor{map[string]*pom{}, map[string][]*pom{}, tree}
	for _, name := range tree.Names {
		if path.Base(name) == "pom.xml" {
			p := parsePOM(name, tree.Text(name))
			r.byPath[name], r.byArtifact[p.Artifact] = p, append(r.byArtifact[p.Artifact], p)
		}
	}
	return r
}

func parsePOM(name, text string) *pom {
	p := &pom{path: name, values: map[string]string{}}
	p.err = decodeXML(text, p)
	for _, field := range []*string{&p.Group, &p.Artifact, &p.Version, &p.Parent.Group, &p.Parent.Artifact, &p.Parent.Version} {
		*field = strings.TrimSpace(*field)
	}
	p.Group, p.Version = cmp.Or(p.Group, p.Parent.Group), cmp.Or(p.Version, p.Parent.Version)
	entries := p.Properties.Entries
	for _, profile := range p.Profiles {
		if strings.TrimSpace(profile.Default) == "true" {
			entries, p.Managed = append(entries, profile.Properties.Entries...), slices.Concat(profile.Managed, p.Managed)
		}
		// A build may turn any profile on, so the dependencies of all count.
		p.Dependencies = append(p.Dependencies, profile.Dependencies...)
	}
	for _, entry := range entries {
		p.values[entry.XMLName.Local] = entry.Value
	}
	for _, prefix := range []string{"project.", "pom."} {
		p.values[prefix+"groupId"], p.values[prefix+"artifactId"], p.values[prefix+"version"] = p.Group, p.Artifact, p.Version
		p.values[prefix+"parent.groupId"], p.values[prefix+"parent.version"] = p.Parent.Group, p.Parent.Version
	}
	return p
}

// parentOf looks where Maven does, at the relative path, and then in the whole tree.
func (r *reactor) parentOf(child *pom) *pom {
	wanted, relative := child.Parent, ".."
	if wanted.RelativePath != nil {
		relative = strings.TrimSpace(*wanted.RelativePath)
	}
	place := path.Join(path.Dir(child.path), relative)
	for _, p := range append([]*pom{r.byPath[place], r.byPath[path.Join(place, "pom.xml")]}, r.byArtifact[wanted.Artifact]...) {
		// A version such as ${revision} can be expanded only once the parent is known.
		if p != nil && p != child && p.Group == wanted.Group && p.Artifact == wanted.Artifact &&
			(p.Version == wanted.Version || strings.Contains(p.Version+wanted.Version, "${")) {
			return p
		}
	}
	return nil
}

// lineageOf returns the file and those of its ancestors that are in the tree, the nearest first.
func (r *reactor) lineageOf(p *pom) []*pom {
	if p.lineage == nil {
		for next := p; next != nil && !slices.Contains(p.lineage, next); next = r.parentOf(next) {
			p.lineage = append(p.lineage, next)
		}
	}
	return p.lineage
}

// expand resolves a text as seen from one file. What that file inherits is expanded with its properties too.
func (r *reactor) expand(p *pom, text string) string {
	if p.properties == nil {
		defined := map[string]string{}
		if config := r.tree.nearest(path.Dir(p.path), ".mvn/maven.config"); config != "" {
			for _, match := range mavenDefine().FindAllStringSubmatch(r.tree.Text(config), -1) {
				defined[match[1]] = match[2]
			}
		}
		p.properties = newProperties(mavenReference, func(name string) (string, bool) {
			value, ok := defined[name]
			for _, ancestor := range r.lineageOf(p) {
				if !ok {
					value, ok = ancestor.values[name]
				}
			}
			return value, ok
		})
	}
	return p.properties.expand(text)
}

func (r *reactor) nameOf(p *pom, c coordinates) string {
	return r.expand(p, c.Group) + ":" + r.expand(p, c.Artifact)
}

// module returns the file in the tree that builds those coordinates, or nil.
func (r *reactor) module(name, version string) *pom {
	_, artifact, _ := strings.Cut(name, ":")
	for _, p := range r.byArtifact[artifact] {
		if r.nameOf(p, p.coordinates) == name && r.expand(p, p.Version) == version {
			return p
		}
	}
	return nil
}

// managedBy returns the versions under dependencyManagement. As in Maven, a file's own entries
// outrank its parents', and all of those outrank imported BOMs, of which the first counts.
func (r *reactor) managedBy(p *pom) map[string]string {
	if p.versions != nil {
		return p.versions
	}
	p.versions = map[string]string{}
	var imported []*pom
	for _, ancestor := range r.lineageOf(p) {
		for _, entry := range ancestor.Managed {
			name, version := r.nameOf(p, entry), r.expand(p, entry.Version)
			if strings.TrimSpace(entry.Scope) != "import" {
				p.versions[name] = cmp.Or(p.versions[name], version)
			} else if bom := r.module(name, version); bom != nil {
				imported = append(imported, bom)
			}
		}
	}
	for _, bom := range imported {
		for name, version := range r.managedBy(bom) {
			p.versions[name] = cmp.Or(p.versions[name], version)
		}
	}
	return p.versions
}

// resolve reports false for a dependency on one of the tree's own modules.
func (r *reactor) resolve(p *pom, declared coordinates) (_ Dependency, external bool) {
	name, version := r.nameOf(p, declared), r.expand(p, declared.Version)
	if version == "" {
		version = r.managedBy(p)[name]
	}
	external = r.module(name, version) == nil
	if strings.Contains(name, unresolved) {
		name, version = strings.TrimSpace(declared.Group)+":"+strings.TrimSpace(declared.Artifact), ""
	}
	return Dependency{Name: name, Version: exact(mavenExact, version)}, external
}

func readPOM(tree *reader, m *Manifest) error {
	if tree.maven == nil {
		tree.maven = newReactor(tree.Tree)
	}
	r, p := tree.maven, tree.maven.byPath[m.Path]
	if p.err != nil {
		return p.err
	}
	m.Project = Dependency{Name: r.nameOf(p, p.coordinates), Version: exact(mavenExact, r.expand(p, p.Version))}
	for _, ancestor := range r.lineageOf(p) {
		for _, declared := range ancestor.Dependencies {
			// An inherited dependency is listed with the parent, and here too only if this file changes its version.
			inParent, _ := r.resolve(ancestor, declared)
			if d, external := r.resolve(p, declared); external && (ancestor == p || d != inParent) {
				m.Dependencies = append(m.Dependencies, d)
			}
		}
	}
	return nil
}
