package report

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var cycloneDXXMLVersions = []string{"1.0", "1.1", "1.2", "1.3", "1.4", "1.5", "1.6", "1.7"}

// cycloneDXConverter rewrites CycloneDX XML as JSON, with the parts that a published SBOM may have. It is
// used in place of cyclonedx-go, which drops the vulnerabilities that tools wrote as an extension before 1.4.
type cycloneDXConverter struct {
	*xmlReader
	out *jsontext.Encoder
	// vulnerabilities are gathered apart, since the extension puts them inside components.
	vulnerabilities []jsontext.Value
	// subjectStart and subjectEnd say where the document's subject is in the output.
	subjectStart, subjectEnd int64
}

func (s *reading) readCycloneDXXML() error {
	source, err := s.readSBOM(s.input.text)
	if err != nil {
		return err
	}
	converted := bytes.NewBuffer(make([]byte, 0, len(source)))
	c := cycloneDXConverter{xmlReader: newXMLReader(source), out: jsontext.NewEncoder(converted, jsontext.AllowInvalidUTF8(true))}
	var version string
	c.root(func() {
		version = strings.TrimPrefix(c.namespace(), "http://cyclonedx.org/schema/bom/")
		if !slices.Contains(cycloneDXXMLVersions, version) {
			c.fail("its namespace is not that of CycloneDX 1.0 to 1.7")
		}
		c.bom(max(version, "1.2")) // The JSON form begins with 1.2.
	})
	if c.err != nil {
		return c.err
	}
	// Without vulnerabilities, only the subject has to be read again.
	text := converted.Bytes()
	if len(c.vulnerabilities) == 0 {
		subject := text[c.subjectStart:c.subjectEnd]
		if len(subject) == 0 {
			subject = []byte("null")
		}
		text = slices.Concat([]byte(`{"bomFormat":"CycloneDX","specVersion":"1.2","metadata":{"component":`), subject, []byte("}}"))
	}
	if err := s.readCycloneDXText(text); err != nil {
		return err
	}
	s.outcome.SBOM, s.outcome.Coverage[0].Version = converted.Bytes(), version
	return nil
}

func (c *cycloneDXConverter) check(err error) {
	if errors.Is(err, jsontext.ErrDuplicateName) {
		c.fail("an element is given twice")
	} else if err != nil {
		c.fail("%v", err)
	}
}

func (c *cycloneDXConverter) write(tokens ...jsontext.Token) {
	for _, token := range tokens {
		if c.err == nil {
			c.check(c.out.WriteToken(token))
		}
	}
}

// member writes a key and its text, unless that is empty.
func (c *cycloneDXConverter) member(key, text string) {
	if text != "" {
		c.write(jsontext.String(key), jsontext.String(text))
	}
}

// object writes the element just opened as an object, with the attributes named and what content writes.
func (c *cycloneDXConverter) object(content func(), attributes ...string) {
	c.write(jsontext.BeginObject)
	for _, name := range attributes {
		c.member(name, c.attribute(name))
	}
	content()
	c.write(jsontext.EndObject)
}

// list writes a key and a list, with what entry writes for each child.
func (c *cycloneDXConverter) list(key string, entry func(name string)) {
	c.write(jsontext.String(key), jsontext.BeginArray)
	c.children(entry)
	c.write(jsontext.EndArray)
}

// texts writes an object of the children named.
func (c *cycloneDXConverter) texts(names ...string) {
	c.object(func() {
		c.children(func(name string) {
			if slices.Contains(names, name) {
				c.member(name, c.text())
			}
		})
	})
}

func (c *cycloneDXConverter) bom(version string) {
	c.object(func() {
		c.member("bomFormat", "CycloneDX")
		c.member("specVersion", version)
		c.children(func(name string) {
			switch name {
			case "metadata":
				c.write(jsontext.String(name))
				c.object(func() { c.children(c.metadata) })
			case "components", "services":
				c.list(name, c.component)
			case "dependencies":
				c.list(name, c.dependency)
			case "vulnerabilities":
				c.children(func(string) { c.vulnerability("") })
			}
		})
		if len(c.vulnerabilities) > 0 && c.err == nil {
			c.write(jsontext.String("vulnerabilities"))
			c.check(json.MarshalEncode(c.out, c.vulnerabilities))
		}
	}, "serialNumber")
}

func (c *cycloneDXConverter) metadata(name string) {
	switch name {
	case "timestamp":
		c.member(name, c.text())
	case "component":
		c.write(jsontext.String(name))
		c.subjectStart = c.out.OutputOffset() + int64(len(":"))
		c.component(name)
		c.subjectEnd = c.out.OutputOffset()
	case "tools":
		tool := func(string) { c.texts("name", "version") }
		c.list(name, func(name string) {
			if name == "tool" {
				tool(name)
			} else { // Since 1.5, lists of components and services.
				c.children(tool)
			}
		})
	}
}

// component also writes a service, whose parts have the same names.
func (c *cycloneDXConverter) component(element string) {
	if element != "component" && element != "service" {
		return
	}
	ref := c.attribute("bom-ref")
	c.object(func() {
		c.children(func(name string) {
			switch name {
			case "author", "publisher", "group", "name", "version", "description", "scope", "copyright", "cpe", "purl":
				c.member(name, c.text())
			case "supplier":
				c.write(jsontext.String(name))
				c.texts("name")
			case "hashes":
				c.list(name, c.hash)
			case "licenses":
				c.list(name, c.licence)
			case "externalReferences":
				c.list(name, c.reference)
			case "properties":
				c.list(name, func(string) { c.object(func() { c.member("value", c.text()) }, "name") })
			case "evidence":
				c.write(jsontext.String(name))
				c.object(func() { c.children(c.evidence) })
			case "components", "services":
				c.list(name, c.component)
			case "vulnerabilities":
				c.children(func(string) { c.vulnerability(ref) })
			}
		})
	}, "bom-ref", "type")
}

func (c *cycloneDXConverter) hash(string) {
	c.object(func() { c.member("content", c.text()) }, "alg")
}

func (c *cycloneDXConverter) licence(name string) {
	c.object(func() {
		if name == "expression" {
			c.member(name, c.text())
			return
		}
		c.write(jsontext.String("license"))
		c.texts("id", "name", "url")
	})
}

func (c *cycloneDXConverter) reference(string) {
	c.object(func() {
		c.children(func(name string) {
			switch name {
			case "url":
				c.member(name, c.text())
			case "hashes":
				c.list(name, c.hash)
			}
		})
	}, "type")
}

func (c *cycloneDXConverter) evidence(name string) {
	switch name {
	case "occurrences":
		c.list(name, func(string) { c.texts("location") })
	case "licenses":
		c.list(name, c.licence)
	}
}

func (c *cycloneDXConverter) dependency(string) {
	c.object(func() {
		c.list("dependsOn", func(name string) {
			if name == "dependency" {
				c.write(jsontext.String(c.attribute("ref")))
			}
		})
	}, "ref")
}
