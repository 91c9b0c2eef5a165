package manifest

import (
	"encoding/xml"
	"io"
	"strings"

	"vaglio/internal/scanner/engine/task"
)

// maxExpanded bounds a property's value, since properties that repeat each other can grow without end.
const maxExpanded = 1000

// unresolved stands for a value that is not known. No pattern for a version or a name admits it.
const unresolved = "${?}"

var (
	mavenReference   = task.LazyPattern(`\$\{([^}]*)\}`)
	gradleReference  = task.LazyPattern(`\$\{([^}]*)\}|\$([\w.]*\w)`)
	msbuildReference = task.LazyPattern(`\$\(([^)]*)\)`)
)

// properties expands a build tool's references to named values.
type properties struct {
	reference lazyPattern
	lookUp    func(name string) (string, bool)
	expanded  map[string]string
}

func newProperties(reference lazyPattern, lookUp func(string) (string, bool)) *properties {
	return &properties{reference, lookUp, map[string]string{}}
}

func (p *properties) expand(text string) string {
	if !strings.Contains(text, "$") {
		return strings.TrimSpace(text)
	}
	text = p.reference().ReplaceAllStringFunc(strings.TrimSpace(text), func(reference string) string {
		name := strings.Trim(reference, "${}()")
		if _, seen := p.expanded[name]; !seen {
			p.expanded[name] = unresolved // This is also what a property that refers to itself finds.
			if value, ok := p.lookUp(name); ok {
				p.expanded[name] = p.expand(value)
			}
		}
		return p.expanded[name]
	})
	if len(text) > maxExpanded {
		return unresolved
	}
	return text
}

// xmlProperties are the children of an element whose own names are those of properties.
type xmlProperties struct {
	Entries []struct {
		XMLName   xml.Name
		Value     string `xml:",chardata"`
		Condition string `xml:"Condition,attr"`
	} `xml:",any"`
	Condition string `xml:"Condition,attr"`
}

// decodeXML ignores the declared encoding: the text is decoded already, and packages' names are ASCII.
func decodeXML(text string, into any) error {
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
	decoder.Entity = xml.HTMLEntity
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	return decoder.Decode(into)
}
