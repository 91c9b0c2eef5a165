package syft

import (
	"strings"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
	"github.com/package-url/packageurl-go"

	"vaglio/internal/model/finding"
	"vaglio/internal/scanner/engine/manifest"
	"vaglio/internal/scanner/sbom"
)

// addManifests lists the dependencies that no lock file pins. Those without an exact version are
// listed too, so that a search for one finds it and can say that it was not checked.
func (found *inventory) addManifests(files *resolver) {
	// Syft has read the pinned lines of requirements files and of setup.py.
	type pin struct{ path, name string }
	pinned := map[pin]bool{}
	for i := range found.packages {
		if p := &found.packages[i]; p.Type == pkg.PythonPkg && p.Version != "" {
			for _, path := range declaredIn(p) {
				pinned[pin{path, manifest.PythonName(p.Name) + "@" + p.Version}] = true
			}
		}
	}
	found.manifests = manifest.Read(manifest.Tree{
		Names: files.names, Text: files.text, Requirements: files.requirements,
		RequirementsText: func(name string) string {
			requirements, _ := splitRequirements(files.text(name))
			return requirements
		},
	})
	for _, m := range found.manifests {
		files.opened.Store(m.Path, true)
		project := declaredPackage(&m, m.Project)
		project.Metadata = nil // The project itself is listed without its group.
		found.packages, found.places[declaration{project.ID(), m.Path}] = append(found.packages, project), sbom.Place{Origin: sbom.Local}
		for _, dependency := range m.Dependencies {
			if !pinned[pin{m.Path, dependency.Name + "@" + dependency.Version}] {
				p := declaredPackage(&m, dependency)
				found.packages = append(found.packages, p)
				if !files.requirements[m.Path] { // Those often list indirect ones too.
					found.places[declaration{p.ID(), m.Path}] = sbom.Place{Relation: finding.Direct}
				}
				found.relationships = append(found.relationships, artifact.Relationship{From: p, To: project, Type: artifact.DependencyOfRelationship})
			}
		}
	}
}

// declaredPackage has no name for the zero dependency, and the document leaves it out.
func declaredPackage(m *manifest.Manifest, dependency manifest.Dependency) pkg.Package {
	p := pkg.Package{Name: dependency.Name, Version: dependency.Version, Type: pkg.TypeByName(m.PURLType()), Locations: file.NewLocationSet(locationOf(m.Path))}
	cut := strings.LastIndexAny(dependency.Name, "/:")
	namespace, name := dependency.Name[:max(cut, 0)], dependency.Name[cut+1:]
	if m.PURLType() == packageurl.TypeMaven {
		p.Name, p.Metadata = name, pkg.JavaArchive{PomProperties: &pkg.JavaPomProperties{GroupID: namespace}}
	}
	p.PURL = packageurl.NewPackageURL(m.PURLType(), namespace, name, p.Version, nil, "").ToString()
	p.SetID()
	return p
}
