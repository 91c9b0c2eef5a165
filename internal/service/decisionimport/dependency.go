package decisionimport

import (
	"cmp"
	"strings"

	"github.com/package-url/packageurl-go"
)

// dependency is a package, as far as it is known.
type dependency struct {
	// kind is the type of its package URL.
	kind, name, version string
}

// distributions have a namespace in their package URLs that is no part of the name.
var distributions = map[string]bool{"deb": true, "rpm": true, "apk": true, "alpm": true}

// newDependency prefers the package URL, in which every tool spells a name alike.
func newDependency[T ~string](name, version, purl T) dependency {
	parsed, err := packageurl.FromString(string(purl))
	if err != nil {
		return dependency{name: string(cmp.Or(name, purl)), version: string(version)}
	}
	if distributions[parsed.Type] {
		parsed.Namespace = ""
	}
	return dependency{parsed.Type, join("/", parsed.Namespace, parsed.Name), cmp.Or(parsed.Version, string(version))}
}

var separators = strings.NewReplacer(":", "/", "_", "-")

// key is the name without the differences in spelling between tools.
func (d dependency) key() string { return separators.Replace(strings.ToLower(d.name)) }

// covers reports whether what a file says of d holds for a finding's package. What the file leaves out fits anything.
func (d dependency) covers(found dependency) bool {
	return (d.name == "" || d.key() == found.key()) &&
		(d.version == "" || strings.TrimPrefix(d.version, "v") == strings.TrimPrefix(found.version, "v")) &&
		(d.kind == "" || found.kind == "" || d.kind == found.kind)
}
