package report

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/fault"
)

// position is a place in the report's text, once unpacked and turned into UTF-8.
type position struct{ line, offset int64 }

func (p position) String() string { return fmt.Sprintf("line %d (byte %d)", p.line, p.offset) }

func (d *document) here() position { return d.locate(d.decoder.InputOffset()) }

// locate finds the line of an offset at or after the decoder's own.
func (d *document) locate(offset int64) position {
	unread := d.decoder.UnreadBuffer()
	after := unread[min(max(0, offset-d.decoder.InputOffset()), int64(len(unread))):]
	return position{d.start.line + d.newlines - int64(bytes.Count(after, []byte{'\n'})), d.start.offset + offset}
}

// invalid refuses the report at the current position.
func (d *document) invalid(format string, args ...any) error {
	return d.invalidAt(d.here(), fmt.Sprintf(format, args...))
}

func (d *document) invalidAt(at position, cause string) error {
	return fault.ReportInvalid.New("The %s is invalid at %s: %s.", strings.TrimSpace(d.Format+" report"), at, cause)
}

// explain turns a decoder's error into a fault. It quotes no value, since that may be a secret.
func (d *document) explain(err error) error {
	if err == nil {
		return nil
	}
	if d.input.failure != nil {
		return d.input.failure
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return d.invalidAt(d.locate(d.fetched), "the file is cut off")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		cause := syntax.Err.Error()
		if errors.Is(err, jsontext.ErrDuplicateName) {
			cause = subject(syntax.JSONPointer) + " is given twice in one object"
		}
		return d.invalidAt(d.locate(syntax.ByteOffset), cause)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return d.invalid("%s has a value of the wrong type", subject(semantic.JSONPointer))
	}
	return d.invalid("%v", err)
}

// subject names the value at a pointer by its nearest key.
func subject(pointer jsontext.Pointer) string {
	for prefix := ""; pointer != ""; pointer, prefix = pointer.Parent(), "an entry of " {
		if key := pointer.LastToken(); strings.Trim(key, "0123456789") != "" {
			return fmt.Sprintf("%s%.60q", prefix, key)
		}
	}
	return "the value"
}

func kindName(kind jsontext.Kind) string {
	switch kind {
	case '{':
		return "an object"
	case '[':
		return "a list"
	case '"':
		return "a string"
	case '0':
		return "a number"
	default:
		return kind.String()
	}
}
