package osv

import (
	"cmp"

	"vaglio/internal/scanner/sbom"
)

// installed is one version of a package, with the component that stands for it in each declaring file.
type installed struct {
	identity
	label      string
	components map[string]*sbom.Component
	// copies are all the components that name this version.
	copies []*sbom.Component
	// listed says that it is more than a document's subject.
	listed bool
}

// packages holds what is installed by the name that advisories use, then by its own version and name.
type packages map[string]map[string]*installed

// takeInventory groups the components that can be looked up, and notes the others.
func takeInventory(components []sbom.Component, left *omissions) map[*registry]packages {
	inventory, releases := map[*registry]packages{}, releasesOf(components)
	for i := range components {
		component := &components[i]
		id, ok := identify(component)
		id.release = cmp.Or(id.release, releases[id.registry])
		switch {
		case component.Subject && (!ok || id.registry == nil || id.version == ""):
			// Most subjects are a folder or an image, and nobody expects those to be checked.
		case !ok:
			left.withoutPURL(component)
		case id.registry == nil:
			purlType, _ := shown(component, id)
			left.otherKind(purlType, component.Name)
		case id.version == "":
			left.withoutVersion(component, id)
		case id.release == "" && id.registry.hasReleases():
			left.withoutRelease(id.registry.name, component.Name)
		default:
			if inventory[id.registry] == nil {
				inventory[id.registry] = packages{}
			}
			inventory[id.registry].add(id, component)
		}
	}
	return inventory
}

func (p packages) add(id identity, component *sbom.Component) {
	name, key := id.nameInPack(), id.version+" "+id.name
	if p[name] == nil {
		p[name] = map[string]*installed{}
	}
	in := p[name][key]
	if in == nil {
		in = &installed{identity: id, label: labelOf(component, id), components: map[string]*sbom.Component{}}
		p[name][key] = in
	}
	in.copies = append(in.copies, component)
	in.listed = in.listed || !component.Subject
	paths := component.Paths
	if id.registry.distribution != nil {
		paths = nil // These are the package manager's records and the package's documents. None declares it.
	}
	if len(in.components) == 0 && len(paths) == 0 {
		in.components[""] = component
	}
	for _, path := range paths {
		delete(in.components, "")
		if in.components[path] == nil {
			in.components[path] = component
		}
	}
}

// count counts each version of a package.
func (p packages) count() (count int) {
	for _, versions := range p {
		count += len(versions)
	}
	return count
}
