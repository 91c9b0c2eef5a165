package export

import (
	"bufio"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// document writes one JSON object piece by piece, and keeps the first error.
type document struct {
	encoder *jsontext.Encoder
	err     error
}

type object = map[string]any

func newDocument(w *bufio.Writer) *document {
	d := &document{encoder: jsontext.NewEncoder(w, JSONOptions, json.Deterministic(true))}
	_ = d.tokens(jsontext.BeginObject)
	return d
}

func (d *document) tokens(tokens ...jsontext.Token) error {
	for _, token := range tokens {
		if d.err == nil {
			d.err = d.encoder.WriteToken(token)
		}
	}
	return d.err
}

func (d *document) value(value any) error {
	if d.err == nil {
		d.err = json.MarshalEncode(d.encoder, value)
	}
	return d.err
}

func (d *document) member(name string, value any) {
	_ = d.tokens(jsontext.String(name))
	_ = d.value(value)
}

// array writes a member whose elements come from fill.
func (d *document) array(name string, fill func() error) {
	if d.tokens(jsontext.String(name), jsontext.BeginArray) == nil {
		d.err = fill()
	}
	_ = d.tokens(jsontext.EndArray)
}
