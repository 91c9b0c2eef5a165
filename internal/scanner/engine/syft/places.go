package syft

import (
	"cmp"
	"path"
	"slices"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/pkg"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/lockfile"
	"vaglio/internal/scanner/sbom"
)

// declaration is one package in one file.
type declaration struct {
	id   artifact.ID
	path string
}

// addPlaces reads each declaring file for what Syft leaves out. Where the file tells which version each
// package needs, that replaces Syft's graph, which joins a package to every version of the name.
func (found *inventory) addPlaces(files *resolver) {
	byFile := map[string][]*pkg.Package{}
	for i := range found.packages {
		for _, name := range declaredIn(&found.packages[i]) {
			byFile[name] = append(byFile[name], &found.packages[i])
		}
	}
	tree, exact := lockfile.Tree{Names: files.names, Text: files.text, Requirements: files.requirements}, map[artifact.ID]bool{}
	var relationships []artifact.Relationship
	for name, packages := range byFile {
		if !files.HasPath(name) || slices.Contains(archives, path.Ext(name)) {
			continue
		}
		named := make([]lockfile.Package, len(packages))
		for i, p := range packages {
			named[i] = lockfile.Package{Name: p.Name, Version: p.Version}
		}
		file := lockfile.Read(tree, name, named)
		for i, p := range packages {
			key := declaration{p.ID(), name}
			place, stated := file.Place(named[i]), found.places[key]
			place.Relation, place.Origin = cmp.Or(place.Relation, stated.Relation), cmp.Or(place.Origin, stated.Origin)
			if path.Base(name) == "go.sum" {
				place.Relation = finding.Indirect
			}
			found.places[key] = place
		}
		for i, needs := range file.Graph(named) {
			exact[packages[i].ID()] = true
			for _, j := range needs {
				relationships = append(relationships, artifact.Relationship{From: *packages[j], To: *packages[i], Type: artifact.DependencyOfRelationship})
			}
		}
	}
	found.relationships = slices.Concat(relationships, slices.DeleteFunc(found.relationships, func(r artifact.Relationship) bool { return exact[r.To.ID()] }))
}

// archives are the extensions of the declaring files that have no lines.
var archives = []string{".jar", ".war", ".ear", ".par", ".sar", ".nar", ".jpi", ".hpi", ".kar", ".lpkg", ".zip", ".dll", ".exe"}

// placeOf joins what one file says of the copies of a package. One that is the registry's counts.
func (found *inventory) placeOf(copies []*pkg.Package, name string) (place sbom.Place) {
	for _, p := range copies {
		if known, here := found.places[declaration{p.ID(), name}]; here {
			if place = known; known.Origin == "" {
				break
			}
		}
	}
	return place
}
