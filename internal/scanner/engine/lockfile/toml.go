package lockfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"vaglio/internal/scanner/sbom"
)

// byName finds the entry that a lock file means by a name, with a version where it has several.
type byName map[Package]*entry

func (b byName) add(e *entry) {
	b[e.folded()], b[Package{Name: e.Name}.folded()] = e, e
}

func (b byName) find(name, version string) *entry { return b[Package{name, version}.folded()] }

// decodeTOML leaves errors to Syft. What it could read is still true.
func decodeTOML(tree Tree, name string, into any) { _ = toml.Unmarshal([]byte(tree.Text(name)), into) }

func readCargo(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Package []struct {
			Name, Version, Source string
			Dependencies          []string
		}
	}
	decodeTOML(tree, name, &lock)
	known := byName{}
	for _, p := range lock.Package {
		e := &entry{Package: Package{p.Name, p.Version}, Place: sbom.Place{Origin: originOf(p.Source)}}
		if p.Source == "" {
			e.Origin = sbom.Local
		}
		known.add(e)
		entries = append(entries, e)
	}
	for i, p := range lock.Package {
		for _, need := range p.Dependencies {
			name, rest, _ := strings.Cut(need, " ")
			version, _, _ := strings.Cut(rest, " ")
			entries[i].needs = append(entries[i].needs, known.find(name, version))
		}
	}
	return entries
}

func readUV(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Package []struct {
			Name, Version string
			Source        struct{ Editable, Virtual, Directory, Git string }
			Dependencies  []Package
			Optional      map[string][]Package `toml:"optional-dependencies"`
			Development   map[string][]Package `toml:"dev-dependencies"`
		}
	}
	decodeTOML(tree, name, &lock)
	known := byName{}
	for _, p := range lock.Package {
		e := &entry{Package: Package{p.Name, p.Version}}
		if p.Source.Editable+p.Source.Virtual+p.Source.Directory != "" {
			e.Origin = sbom.Local
		} else if p.Source.Git != "" {
			e.Origin = sbom.Git
		}
		known.add(e)
		entries = append(entries, e)
	}
	resolve := func(groups map[string][]Package, more ...Package) (resolved []*entry) {
		for _, need := range append(slices.Concat(slices.Collect(maps.Values(groups))...), more...) {
			resolved = append(resolved, known.find(need.Name, need.Version))
		}
		return resolved
	}
	for i, p := range lock.Package {
		entries[i].needs, entries[i].developmentNeeds = resolve(p.Optional, p.Dependencies...), resolve(p.Development)
	}
	return entries
}

// readPoetry takes the direct dependencies from the pyproject.toml, since the lock file does not list the project.
func readPoetry(tree Tree, name string) (entries []*entry) {
	var lock struct {
		Package []struct {
			Name, Version string
			Source        struct{ Type string }
			Dependencies  map[string]any
		}
	}
	decodeTOML(tree, name, &lock)
	known := byName{}
	for _, p := range lock.Package {
		e := &entry{Package: Package{p.Name, p.Version}}
		e.Origin = map[string]sbom.Origin{"directory": sbom.Local, "git": sbom.Git}[p.Source.Type]
		known.add(e)
		entries = append(entries, e)
	}
	resolve := func(needs map[string]any, requirements ...string) (resolved []*entry) {
		for _, requirement := range slices.AppendSeq(requirements, maps.Keys(needs)) {
			end := strings.IndexAny(requirement+" ", " <>=!~[(;@")
			resolved = append(resolved, known.find(requirement[:end], ""))
		}
		return resolved
	}
	for i, p := range lock.Package {
		entries[i].needs = resolve(p.Dependencies)
	}
	var manifest struct {
		Project struct {
			Dependencies []string
			Optional     map[string][]string `toml:"optional-dependencies"`
		}
		Tool struct {
			Poetry struct {
				Dependencies map[string]any
				Development  map[string]any `toml:"dev-dependencies"`
				Group        map[string]struct{ Dependencies map[string]any }
			}
		}
	}
	decodeTOML(tree, beside(name, "pyproject.toml"), &manifest)
	project, poetry := newProject(), manifest.Tool.Poetry
	project.needs = resolve(poetry.Dependencies, append(slices.Concat(slices.Collect(maps.Values(manifest.Project.Optional))...), manifest.Project.Dependencies...)...)
	project.developmentNeeds = resolve(poetry.Development)
	for group, needs := range poetry.Group {
		// A group of another name may be what production installs.
		if slices.Contains([]string{"dev", "test", "tests", "docs", "lint"}, group) {
			project.developmentNeeds = append(project.developmentNeeds, resolve(needs.Dependencies)...)
		} else {
			project.needs = append(project.needs, resolve(needs.Dependencies)...)
		}
	}
	return append(entries, project)
}
