package sbom

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/fault"
)

// Verify checks a sealed artifact again and returns it. It refuses one that is not
// CycloneDX, is too large, or has a host path or a secret in any text, known field or not.
func Verify(data []byte, maxBytes int64) (Document, error) {
	doc, err := (&decoder{maxBytes: cmp.Or(maxBytes, DefaultMaxBytes)}).decode(data)
	if err != nil {
		return Document{}, fault.ArtifactMismatch.New("The scanner's SBOM was refused. %v", err)
	}
	s := newScrubber(Options{}, nil)
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for previous := ""; ; {
		token, err := dec.ReadToken()
		if errors.Is(err, io.EOF) {
			return doc.document(data), nil
		}
		if err != nil {
			return Document{}, fault.ArtifactMismatch.New("The scanner's SBOM has a repeated key or invalid UTF-8 near byte %d.", dec.InputOffset())
		}
		if token.Kind() != '"' {
			continue
		}
		value := token.String()
		if s.once(value) != value || previous == "purl" && isValue(dec) && s.purl(text(value)) != text(value) {
			return Document{}, fault.ArtifactMismatch.New("The scanner's SBOM has a host path, a secret or an unbounded text before byte %d.", dec.InputOffset())
		}
		if previous = ""; !isValue(dec) {
			previous = value
		}
	}
}

// isValue reports whether the last token was a value rather than a key.
func isValue(dec *jsontext.Decoder) bool {
	kind, count := dec.StackIndex(dec.StackDepth())
	return kind != '{' || count%2 == 0
}

// Published returns an SBOM that Sanitise wrote, as Sanitise returned it, but for the names that redaction removed.
func Published(data []byte, maxBytes int64) (Document, error) {
	doc, err := (&decoder{maxBytes: cmp.Or(maxBytes, DefaultMaxBytes)}).decode(data)
	if err != nil {
		return Document{}, err
	}
	return doc.document(data), nil
}

func (b *bom) document(data []byte) Document {
	document := Document{JSON: data}
	subjects := b.subjects()
	b.locate(subjects)
	for _, subject := range subjects {
		listed := subject.listed()
		listed.Subject = true
		document.Subjects = append(document.Subjects, listed)
	}
	document.Components = b.listComponents()
	return document
}

// subjects is the reverse of merger.setSubject. Sanitising leaves no other subject with parts.
func (b *bom) subjects() []*component {
	switch subject := b.Metadata.Subject; {
	case subject == nil:
		return nil
	case len(subject.Components) > 0:
		return subject.Components
	default:
		return []*component{subject}
	}
}

func (b *bom) listComponents() []Component {
	count := 0
	eachComponent(b.Components, func(*component) { count++ })
	components := make([]Component, 0, count)
	eachComponent(b.Components, func(c *component) { components = append(components, c.listed()) })
	return components
}

func (c *component) listed() Component {
	listed := Component{Name: c.fullName(), Version: string(c.Version), PURL: string(c.PURL), Type: string(c.Type), Paths: c.paths(), Source: c.source(), Original: c.original}
	listed.HasParts, listed.Places = len(c.Components) > 0, c.places
	licences := c.Licences
	if len(licences) == 0 {
		licences = c.Evidence.Licences
	}
	for _, l := range licences {
		listed.Licences = append(listed.Licences, string(cmp.Or(l.Expression, l.Licence.ID, l.Licence.Name)))
	}
	return listed
}

// fullName joins group and name as the package's ecosystem does.
func (c *component) fullName() string {
	group, name, separator := string(c.Group), string(c.Name), "/"
	if strings.HasPrefix(string(c.PURL), "pkg:maven/") {
		separator = ":"
	}
	if group == "" || strings.HasPrefix(name, group+separator) || len(group)+len(name) >= maxText {
		return name
	}
	return group + separator + name
}
