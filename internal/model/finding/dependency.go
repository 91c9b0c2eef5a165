package finding

import (
	"slices"
	"strings"
)

// Relation says whether the project asks for a package itself. It is empty where the files do not tell.
type Relation string

// The relations.
const (
	Direct   Relation = "direct"
	Indirect Relation = "indirect"
)

var relations = []Relation{"", Direct, Indirect}

// Dependency says how a vulnerable package came into the project, and what to move it to.
type Dependency struct {
	Relation Relation `json:"relation,omitempty" enum:"direct,indirect"`
	// Via is a shortest chain of the packages that bring it in, beginning with a direct dependency.
	Via []string `json:"via,omitempty"`
	// Development says that only development or tests need the package.
	Development bool `json:"development,omitzero"`
	// UpgradeTo is the lowest version that clears all of the package's advisories that have a fix.
	UpgradeTo string `json:"upgrade_to,omitempty"`
}

// IsZero reports whether nothing is known.
func (d Dependency) IsZero() bool {
	return d.Relation == "" && len(d.Via) == 0 && !d.Development && d.UpgradeTo == ""
}

func (d *Dependency) append(b []byte) []byte {
	b = append(b, byte(max(slices.Index(relations, d.Relation), 0)), flag(d.Development))
	return appendText(appendList(b, d.Via, appendText), d.UpgradeTo)
}

func (d *Decoder) dependency() Dependency {
	return Dependency{Relation: oneOf(d, relations), Development: d.count() == 1, Via: list(d, d.text), UpgradeTo: d.text()}
}

func (d *Dependency) eachText(change func(string) string) {
	for i, name := range d.Via {
		d.Via[i] = change(name)
	}
	if d.UpgradeTo != "" {
		d.UpgradeTo = change(d.UpgradeTo)
	}
}

// Describe says in words how the package came in, as in "indirect, through a@1 > b@2, for development only".
func (d Dependency) Describe() string {
	var parts []string
	if d.Relation != "" {
		parts = append(parts, string(d.Relation))
	}
	if len(d.Via) > 0 {
		parts = append(parts, "through "+strings.Join(d.Via, " > "))
	}
	if d.Development {
		parts = append(parts, "for development only")
	}
	return strings.Join(parts, ", ")
}
