package report

import (
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxListed bounds the lists inside one entry, whose decoded form can be far larger than their text.
const maxListed = 200

// few is a list of which only the first maxListed elements are kept.
type few[T any] []T

func (f *few[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return decodeList(decoder, (*[]T)(f), maxListed)
}

// first is a list of which only the first element is kept.
type first[T any] []T

func (f *first[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	return decodeList(decoder, (*[]T)(f), 1)
}

// decodeList uses the list's capacity again.
func decodeList[T any](decoder *jsontext.Decoder, list *[]T, limit int) error {
	*list = (*list)[:0]
	if decoder.PeekKind() != '[' {
		return json.UnmarshalDecode(decoder, list) // Null, or the error for a wrong type.
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		if len(*list) == limit {
			err = decoder.SkipValue()
			continue
		}
		var zero T
		*list = append(*list, zero)
		err = json.UnmarshalDecode(decoder, &(*list)[len(*list)-1])
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// optional is free-form metadata: where it has another shape than T, it is left out.
type optional[T any] struct{ value T }

func (o *optional[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	raw, err := decoder.ReadValue()
	if err == nil && json.Unmarshal(raw, &o.value, jsontext.AllowInvalidUTF8(true)) != nil {
		*o = optional[T]{}
	}
	return err
}

// word is metadata that tools write as a string or a number. Anything else is empty.
type word string

func (w *word) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '"' && kind != '0' {
		return decoder.SkipValue()
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*w = word(token.String())
	}
	return err
}

// score reads the word as a score from 0 to 10.
func (w word) score() (float64, bool) {
	if w == "" {
		return 0, false
	}
	score, err := strconv.ParseFloat(strings.TrimSpace(string(w)), 64)
	return min(score, 10), err == nil && score >= 0 && !math.IsInf(score, 0)
}

// words is metadata that tools write as one word or a list of them.
type words []word

func (w *words) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return decodeList(decoder, (*[]word)(w), maxListed)
	}
	*w = words{""}
	return (*w)[0].UnmarshalJSONFrom(decoder)
}

// ordinal is a line or column, as a number or in a string. Zero is unknown, as is one out of range.
type ordinal int32

func (o *ordinal) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '0' && kind != '"' {
		return json.UnmarshalDecode(decoder, (*int32)(o)) // Null, or the error for a wrong type.
	}
	raw, err := decoder.ReadValue()
	*o = ordinal(parseOrdinal(strings.Trim(string(raw), `"`)))
	return err
}

// parseOrdinal reads the digits at the start of text.
func parseOrdinal(text string) int32 {
	var n int64
	for i := 0; i < len(text) && isDigit(text[i]); i++ {
		if n = n*10 + int64(text[i]-'0'); n > math.MaxInt32 {
			return 0
		}
	}
	return int32(n)
}

// index is a place in a list, counted from 1 so that zero is none: SARIF writes none as -1.
type index int32

func (i *index) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '0' {
		return json.UnmarshalDecode(decoder, (*int32)(i)) // Null, or the error for a wrong type.
	}
	raw, err := decoder.ReadValue()
	if err == nil && raw[0] != '-' && len(raw) < 10 {
		*i = index(parseOrdinal(string(raw)) + 1)
	}
	return err
}

// at returns the element of list at i, or nil.
func at[T any](list []T, i index) *T {
	if i < 1 || int(i) > len(list) {
		return nil
	}
	return &list[i-1]
}

func (w words) strings() []string {
	texts := make([]string, len(w))
	for i, text := range w {
		texts[i] = string(text)
	}
	return texts
}
