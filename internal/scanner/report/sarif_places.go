package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

type sarifArtifact struct {
	URI   string `json:"uri"`
	Base  string `json:"uriBaseId"`
	Index index  `json:"index"`
}

// sarifPlaces is what a run says about where its files are.
type sarifPlaces struct {
	bases            map[string]sarifArtifact
	artifacts        []sarifArtifact
	checkout         sarifArtifact
	workingDirectory sarifArtifact
	roots            roots
}

const maxBases = 1000

func (p *sarifPlaces) read(d *document, key string) error {
	if d.peek() == 'n' {
		return nil
	}
	switch key {
	case "originalUriBaseIds":
		p.bases = map[string]sarifArtifact{}
		return d.object(func(name string) error {
			var base sarifArtifact
			if err := d.decode(&base); err != nil {
				return err
			}
			if p.bases[name] = base; len(p.bases) > maxBases || len(base.URI) > 4096 {
				return d.invalid("a run declares more or longer base folders than any project has")
			}
			return nil
		})
	case "artifacts":
		return entries(d, func(a *struct {
			Location sarifArtifact `json:"location"`
		}) error {
			p.artifacts = append(p.artifacts, a.Location)
			return d.keep(smallRow + len(a.Location.URI) + len(a.Location.Base))
		})
	case "versionControlProvenance":
		return entries(d, func(v *struct {
			MappedTo sarifArtifact `json:"mappedTo"`
		}) error {
			p.checkout = cmp.Or(p.checkout, v.MappedTo)
			return nil
		})
	}
	return nil
}

// knows reports whether no key that is still to come can change the file's path.
func (p *sarifPlaces) knows(file *sarifArtifact) bool {
	return file.Base == "" && (file.URI != "" || file.Index == 0) && !isAbsolute(uriPath(file.URI))
}

// settle ranks the folders that may be the project's root: the submitter's, the checkout, a base
// named as a source root, other bases from the outermost, and the working directory.
func (p *sarifPlaces) settle(named roots) {
	p.roots = named.with(p.resolve(p.checkout))
	var others []string
	for _, name := range slices.Sorted(maps.Keys(p.bases)) {
		folder := p.resolve(p.bases[name])
		switch strings.ToUpper(strings.NewReplacer("%", "", "_", "").Replace(name)) {
		case "PROJECTROOT", "REPOROOT", "SOURCEROOT", "SRCROOT": // In this order, since a source folder may lie inside the others.
			p.roots = p.roots.with(folder)
		default:
			others = append(others, folder)
		}
	}
	slices.SortStableFunc(others, func(a, b string) int { return len(a) - len(b) })
	for _, folder := range append(others, p.resolve(p.workingDirectory)) {
		p.roots = p.roots.with(folder)
	}
}

// resolve follows a file's chain of bases. An undeclared base is the project's root.
func (p *sarifPlaces) resolve(file sarifArtifact) string {
	const longestChain = 16 // Ends a cycle.
	name := uriPath(file.URI)
	for range longestChain {
		base, declared := p.bases[file.Base]
		if !declared || isAbsolute(name) {
			break
		}
		if file = base; base.URI != "" {
			name = uriPath(base.URI) + "/" + name
		}
	}
	return name
}

func (p *sarifPlaces) path(file sarifArtifact) string {
	if listed := at(p.artifacts, file.Index); file.URI == "" && listed != nil {
		file = *listed
	}
	if file.URI == "" {
		return ""
	}
	return p.roots.relative(p.resolve(file))
}
