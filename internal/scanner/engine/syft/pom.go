package syft

import (
	"context"
	"path"
	"slices"

	"github.com/anchore/syft/syft/artifact"
	"github.com/anchore/syft/syft/file"
	"github.com/anchore/syft/syft/pkg"
)

// pomCataloger lists a dependency for every pom.xml that declares it. Syft's names only the first.
type pomCataloger struct{ pkg.Cataloger }

func (c pomCataloger) Catalog(ctx context.Context, files file.Resolver) ([]pkg.Package, []artifact.Relationship, error) {
	packages, relationships, err := c.Cataloger.Catalog(ctx, files)
	// projects has the files of each project, whose own package Syft gives no properties.
	projects := map[string][]string{}
	for i, p := range packages {
		if archive, ok := p.Metadata.(pkg.JavaArchive); ok && archive.PomProperties == nil {
			projects[p.PURL] = append(projects[p.PURL], declaredIn(&packages[i])...)
		}
	}
	for purl, poms := range projects {
		projects[purl] = sortedSet(poms)
	}
	for _, r := range relationships {
		dependency, _ := r.From.(pkg.Package)
		if project, _ := r.To.(pkg.Package); len(projects[project.PURL]) == 1 {
			dependency.Locations = file.NewLocationSet(locationOf(projects[project.PURL][0]))
			packages = append(packages, dependency)
		}
	}
	// Where files share their coordinates, Syft relates the dependencies of all to the last one.
	for _, poms := range projects {
		if len(poms) > 1 {
			for _, name := range poms {
				packages = append(packages, c.declaredBy(ctx, files, name)...)
			}
		}
	}
	return packages, relationships, err
}

// declaredBy reads one file again, before the files above it, from which it may inherit versions.
func (c pomCataloger) declaredBy(ctx context.Context, files file.Resolver, name string) []pkg.Package {
	var lineage []string
	for folder := name; folder != "."; {
		folder = path.Dir(folder)
		lineage = append(lineage, path.Join(folder, "pom.xml"))
	}
	// The first reading has reported the errors.
	packages, _, _ := c.Cataloger.Catalog(ctx, selection{files, lineage})
	return slices.DeleteFunc(packages, func(p pkg.Package) bool { return !slices.Contains(declaredIn(&p), name) })
}

// selection answers every search with the same files.
type selection struct {
	file.Resolver
	names []string
}

func (s selection) FilesByGlob(...string) ([]file.Location, error) { return s.FilesByPath(s.names...) }
