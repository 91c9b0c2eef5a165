package osv

import "vaglio/internal/scanner/sbom"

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

// packages holds what is installed by folded name, then by version.
type packages map[string]map[string]*installed

// takeInventory groups the components that can be looked up, and notes the others.
func takeInventory(components []sbom.Component, left *gaps) map[*registry]packages {
	inventory := map[*registry]packages{}
	for i := range components {
		component := &components[i]
		switch id, ok := identify(component); {
		case component.Subject && (!ok || id.registry == nil || id.version == ""):
			// Most subjects are a folder or an image, and nobody expects those to be checked.
		case !ok && component.Type == "file":
		case !ok:
			left.note(noPURL, component.Name)
		case id.registry == nil:
			purlType, _ := shown(component, id)
			left.otherKind(purlType, component.Name)
		case id.version == "":
			left.note(noVersion, component.Name)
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
	if p[id.name] == nil {
		p[id.name] = map[string]*installed{}
	}
	in := p[id.name][id.version]
	if in == nil {
		in = &installed{identity: id, label: labelOf(component, id), components: map[string]*sbom.Component{}}
		p[id.name][id.version] = in
	}
	in.copies = append(in.copies, component)
	in.listed = in.listed || !component.Subject
	if len(in.components) == 0 && len(component.Paths) == 0 {
		in.components[""] = component
	}
	for _, path := range component.Paths {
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
