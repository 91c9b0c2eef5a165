package client

import (
	"cmp"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var errOtherFormat = errors.New("the JSON is not of the expected format")

// walker goes through JSON a value at a time, so that its size does not matter.
type walker struct{ *jsontext.Decoder }

// members calls read to consume the value of each key of the next object.
func (w *walker) members(read func(key string) error) error {
	return w.inside('{', '}', func() error {
		key, err := w.ReadToken()
		if err != nil {
			return err
		}
		return read(key.String())
	})
}

func (w *walker) elements(read func() error) error {
	if w.PeekKind() == 'n' {
		return w.SkipValue()
	}
	return w.inside('[', ']', read)
}

func (w *walker) inside(opening, closing jsontext.Kind, read func() error) error {
	if token, err := w.ReadToken(); err != nil || token.Kind() != opening {
		return cmp.Or(err, errOtherFormat)
	}
	for w.PeekKind() != closing {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := w.ReadToken()
	return err
}

func (w *walker) decode(value any) error { return json.UnmarshalDecode(w.Decoder, value) }
