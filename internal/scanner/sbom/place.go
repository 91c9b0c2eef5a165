package sbom

import (
	"slices"
	"strconv"
	"strings"

	"vaglio/internal/model/finding"
)

// Origin says that a package is not simply the registry's release of that name and version.
type Origin string

// The origins.
const (
	// Local is the project's own code: its root, a workspace or a linked folder.
	Local Origin = "local"
	// Git is code from a repository, whose name and version its author chose freely.
	Git Origin = "git"
	// LowestVersion marks a version that is only the oldest that the project accepts.
	LowestVersion Origin = "lowest-version"
)

// Place is what one declaring file tells of a package.
type Place struct {
	Line        int32
	Relation    finding.Relation
	Development bool
	Origin      Origin
	// parent is the next package on a shortest way to a direct dependency.
	parent *link
}

type link struct {
	label  string
	parent *link
}

// maxChain bounds a chain. A longer one keeps its beginning, which is what a project can change.
const maxChain = 10

// Via returns the chain of packages that bring this one in, beginning with a direct dependency.
func (p Place) Via() (chain []string) {
	for l := p.parent; l != nil; l = l.parent {
		chain = append(chain, l.label)
	}
	slices.Reverse(chain)
	return chain
}

// Vaglio's own SBOM writes a place as "vaglio:location:N:FIELD", beside "syft:location:N:path".
const (
	placePrefix    = "vaglio:location:"
	syftPathPrefix = "syft:location:"
)

// Properties returns the names and values that record the place for a component's nth path.
func (p Place) Properties(n int) (properties [][2]string) {
	add := func(field, value string, known bool) {
		if known {
			properties = append(properties, [2]string{placePrefix + strconv.Itoa(n) + ":" + field, value})
		}
	}
	add("line", strconv.Itoa(int(p.Line)), p.Line > 0)
	add("relation", string(p.Relation), p.Relation != "")
	add("development", "true", p.Development)
	add("origin", string(p.Origin), p.Origin != "")
	return properties
}

func (p *Place) set(field, value string) {
	switch field {
	case "line":
		line, _ := strconv.ParseInt(value, 10, 32)
		p.Line = int32(max(line, 0))
	case "relation":
		if relation := finding.Relation(value); relation == finding.Direct || relation == finding.Indirect {
			p.Relation = relation
		}
	case "development":
		p.Development = value == "true"
	case "origin":
		p.Origin = Origin(value)
	}
}

// statedPlaces returns a place for each of the component's paths, with what its properties say.
func (c *component) statedPlaces() map[string]Place {
	var everywhere Place
	everywhere.Development = c.Scope == "excluded" || slices.Contains(c.Properties, property{"cdx:npm:package:development", "true"})
	places, paths := map[string]Place{}, map[string]string{}
	for _, path := range c.paths() {
		places[path] = everywhere
	}
	if len(places) == 0 {
		places[""] = everywhere
	}
	for _, p := range c.Properties {
		if rest, ok := strings.CutPrefix(string(p.Name), syftPathPrefix); ok && p.isLocation() {
			paths[strings.TrimSuffix(rest, ":path")] = string(p.Value)
		} else if rest, ok := strings.CutPrefix(string(p.Name), placePrefix); ok {
			number, field, _ := strings.Cut(rest, ":")
			if place, listed := places[paths[number]]; listed {
				place.set(field, string(p.Value))
				places[paths[number]] = place
			}
		}
	}
	return places
}

// locate gives each component its places. What a subject or a lock file depends on is direct. A package that
// is shipped gets a chain that says why, so the development dependencies are followed last.
func (b *bom) locate(subjects []*component) {
	byRef, edges := map[text]*component{}, map[text][]text{}
	roots := slices.Clone(subjects)
	eachComponent(b.Components, func(c *component) {
		if byRef[c.Ref], c.places = c, c.statedPlaces(); c.isLockFile() {
			roots = append(roots, c)
		}
	})
	for _, d := range b.Dependencies {
		if d.DependsOn != nil {
			edges[d.Ref] = *d.DependsOn
		}
	}
	for _, root := range roots {
		for _, ref := range edges[root.Ref] {
			// Every package of an image hangs from its root or its operating system, whoever asked for it.
			if c := byRef[ref]; c != nil && c.PURL != "" && !c.isSystemPackage() && root.Type != "container" {
				c.markDirect(root)
			}
		}
	}
	byDevelopment := map[bool][]visit{}
	eachComponent(b.Components, func(c *component) {
		for path, place := range c.places {
			if place.Relation == finding.Direct {
				byDevelopment[place.Development] = append(byDevelopment[place.Development], visit{c, path, 1})
			}
		}
	})
	linkChains(byDevelopment[false], byRef, edges)
	linkChains(byDevelopment[true], byRef, edges)
}

type visit struct {
	*component
	path  string
	depth int
}

// linkChains walks the graph breadth first, within each declaring file, so each chain is a shortest one.
func linkChains(queue []visit, byRef map[text]*component, edges map[text][]text) {
	for ; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		parent := from.places[from.path].parent
		if from.depth <= maxChain {
			parent = &link{strings.TrimSuffix(from.fullName()+"@"+string(from.Version), "@"), parent}
		}
		for _, ref := range edges[from.Ref] {
			c := byRef[ref]
			if c == nil {
				continue
			}
			if place, here := c.places[from.path]; here && place.Relation != finding.Direct && place.parent == nil {
				place.Relation, place.parent = finding.Indirect, parent
				c.places[from.path], queue = place, append(queue, visit{c, from.path, from.depth + 1})
			}
		}
	}
}

func (c *component) markDirect(root *component) {
	for path, place := range c.places {
		if !root.isLockFile() || path == string(root.Name) {
			place.Relation = finding.Direct
			c.places[path] = place
		}
	}
}
