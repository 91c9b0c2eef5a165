package osv

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"vaglio/internal/redact"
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
		case isRedacted(component):
			left.note(redacted, component.Name)
		case !isFromRegistry(component):
			if hasOrigin(component, sbom.Git) {
				left.note(fromGit, component.Name)
			}
		case !ok:
			left.withoutPURL(component)
		case id.registry == nil:
			purlType, _ := shown(component, id)
			left.otherKind(purlType, component.Name)
		case id.registry.isActions() && !actionVersion(id.version):
			left.note(unpinnedAction, component.Name)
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

// isRedacted tells a component of a published SBOM that can no longer be looked up.
func isRedacted(c *sbom.Component) bool {
	purl, _, _ := strings.Cut(c.PURL, "?")
	return c.Original == nil && strings.Contains(c.Name+c.Version+purl, redact.Mark)
}

func isRegistryPlace(place sbom.Place) bool {
	return place.Origin != sbom.Local && place.Origin != sbom.Git
}

// isFromRegistry is false if every file that declares the package takes it from somewhere else.
func isFromRegistry(c *sbom.Component) bool {
	for _, place := range c.Places {
		if isRegistryPlace(place) {
			return true
		}
	}
	return len(c.Places) == 0
}

func hasOrigin(c *sbom.Component, origin sbom.Origin) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(c.Places)), func(place sbom.Place) bool { return place.Origin == origin })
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
		if in.components[path] == nil && isRegistryPlace(component.Places[path]) {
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
