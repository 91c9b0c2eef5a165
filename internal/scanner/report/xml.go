package report

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/xml"

	"vaglio/internal/model/fault"
)

// xmlReader walks an XML document in memory. Its lexer is several times as fast as encoding/xml, and
// knows nothing of entities or other files. After the first error, which is kept in err, nothing more is read.
type xmlReader struct {
	source []byte
	input  *parse.Input
	lexer  *xml.Lexer
	// open holds the names of the elements around the current position, and attributes those of the last one opened.
	open       [][]byte
	attributes []xmlAttribute
	// closesItself says that the last element opened was written as <name/>.
	closesItself bool
	err          error
}

type xmlAttribute struct{ name, value []byte }

func newXMLReader(source []byte) *xmlReader {
	input := parse.NewInputBytes(source)
	return &xmlReader{source: source, input: input, lexer: xml.NewLexer(input)}
}

// xmlRoot returns the name of the root element of a file that begins with head, or "" if that is not XML.
func xmlRoot(head []byte) string {
	if !bytes.HasPrefix(bytes.TrimSpace(head), []byte("<")) {
		return ""
	}
	lexer := xml.NewLexer(parse.NewInputBytes(bytes.Clone(head))) // The lexer writes to its input.
	for {
		switch kind, _ := lexer.Next(); kind {
		case xml.ErrorToken:
			return ""
		case xml.StartTagToken:
			return string(localName(lexer.Text()))
		}
	}
}

func localName(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

func (x *xmlReader) fail(format string, args ...any) {
	if x.err == nil {
		offset := min(x.input.Offset(), len(x.source))
		at := position{1 + int64(bytes.Count(x.source[:offset], []byte{'\n'})), int64(offset)}
		x.err = fault.ReportInvalid.New("The XML is invalid at %s: %s.", at, fmt.Sprintf(format, args...))
	}
}

// next reads one tag or piece of text. At the end of the file it returns xml.ErrorToken.
func (x *xmlReader) next() (xml.TokenType, []byte) {
	if x.closesItself {
		x.closesItself, x.open = false, x.open[:len(x.open)-1]
		return xml.EndTagToken, nil
	}
	kind, raw := x.lexer.Next()
	switch kind {
	case xml.StartTagToken:
		x.readStartTag()
	case xml.EndTagToken:
		switch last := len(x.open) - 1; {
		case !bytes.HasSuffix(raw, []byte(">")):
			x.fail("the file is cut off")
		case last < 0 || !bytes.Equal(x.lexer.Text(), x.open[last]):
			x.fail("a closing tag does not match the open element")
		default:
			x.open = x.open[:last]
		}
	case xml.DOCTYPEToken:
		x.fail("it has a DOCTYPE, which a report does not need; entities are never resolved")
	case xml.ErrorToken:
		if !errors.Is(x.lexer.Err(), io.EOF) {
			x.fail("it has a NUL byte")
		} else if len(x.open) > 0 {
			x.fail("the file is cut off")
		}
	}
	return kind, raw
}

func (x *xmlReader) readStartTag() {
	if x.open, x.attributes = append(x.open, x.lexer.Text()), x.attributes[:0]; len(x.open) > maxDepth {
		x.fail("it is nested more than %d levels deep", maxDepth)
	}
	for x.err == nil {
		switch kind, _ := x.lexer.Next(); kind {
		case xml.StartTagCloseToken, xml.StartTagCloseVoidToken:
			x.closesItself = kind == xml.StartTagCloseVoidToken
			return
		case xml.AttributeToken:
			value := x.lexer.AttrVal()
			if len(value) < 2 || value[0] != value[len(value)-1] || value[0] != '"' && value[0] != '\'' {
				x.fail("an attribute is cut off or has no value in quotes")
			} else if len(x.attributes) < maxListed {
				x.attributes = append(x.attributes, xmlAttribute{x.lexer.Text(), value[1 : len(value)-1]})
			}
		default:
			x.fail("a tag is cut off")
		}
	}
}

// root calls read for the document's one outermost element.
func (x *xmlReader) root(read func()) {
	for seen := false; x.err == nil; {
		switch kind, raw := x.next(); {
		case kind == xml.ErrorToken:
			return
		case kind == xml.StartTagToken && !seen:
			seen = true
			read()
		case kind == xml.StartTagToken, kind == xml.CDATAToken, kind == xml.TextToken && len(bytes.TrimSpace(raw)) > 0:
			x.fail("there is more than the root element; submit each report as a file of its own, without log lines")
		}
	}
}

// children calls visit with the name, without its prefix, of each child of the element just opened.
// What visit does not read is skipped.
func (x *xmlReader) children(visit func(name string)) {
	for depth := len(x.open); x.err == nil && len(x.open) >= depth; {
		if kind, _ := x.next(); kind == xml.StartTagToken && len(x.open) == depth+1 && x.err == nil {
			visit(string(localName(x.open[depth])))
		}
	}
}

// attribute returns an attribute of the element just opened.
func (x *xmlReader) attribute(name string) string {
	for _, a := range x.attributes {
		if string(a.name) == name {
			return html.UnescapeString(string(a.value))
		}
	}
	return ""
}

// namespace returns the namespace that the element just opened declares for itself.
func (x *xmlReader) namespace() string {
	if prefix, _, found := strings.Cut(string(x.open[len(x.open)-1]), ":"); found {
		return x.attribute("xmlns:" + prefix)
	}
	return x.attribute("xmlns")
}

// text reads the element just opened, and returns the text directly inside it.
func (x *xmlReader) text() string { return x.textOrChild("") }

// textOrChild is text for an element that may instead hold its value in a child of that name.
func (x *xmlReader) textOrChild(child string) string {
	var text strings.Builder
	for depth := len(x.open); x.err == nil && len(x.open) >= depth; {
		switch kind, raw := x.next(); {
		case kind == xml.StartTagToken && len(x.open) == depth+1 && child != "" && string(localName(x.open[depth])) == child:
			text.WriteString(x.text())
		case len(x.open) != depth:
		case kind == xml.CDATAToken:
			text.Write(x.lexer.Text())
		case kind == xml.TextToken && bytes.IndexByte(raw, '&') < 0:
			text.Write(raw)
		case kind == xml.TextToken:
			text.WriteString(html.UnescapeString(string(raw)))
		}
	}
	return strings.TrimSpace(text.String())
}
