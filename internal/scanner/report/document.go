package report

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"vaglio/internal/model/fault"
)

// Fixed bounds on what the decoder holds at once.
const (
	maxEntryBytes = 16 << 20
	maxDepth      = 256
	// maxKeyBytes bounds the keys of all open objects, which are kept to find duplicates.
	maxKeyBytes = 64 << 20
)

// document walks JSON text. Readers walk the long lists with object and array, and decode one entry at a time.
type document struct {
	*reading
	source  io.Reader
	decoder *jsontext.Decoder
	start   position
	// fetched and newlines count what the decoder was given; entry is where its current value began.
	fetched, newlines, entry int64
	keyBytes                 int
	// recording copies what is fetched to the spill.
	recording bool
}

func (s *reading) open(source io.Reader, start position) *document {
	d := &document{reading: s, source: source, start: start}
	d.decoder = jsontext.NewDecoder(readerFunc(d.fetch), jsontext.AllowInvalidUTF8(true))
	return d
}

func (d *document) fetch(p []byte) (int, error) {
	if err := d.ctx.Err(); err != nil {
		return 0, d.input.fail(err)
	}
	if d.fetched-d.entry > maxEntryBytes {
		return 0, d.input.fail(fault.UploadTooLarge.New("One entry or text of the report, from byte %d, is longer than %d MiB, which is a fixed limit.",
			d.start.offset+d.entry, maxEntryBytes>>20))
	}
	n, err := d.source.Read(p[:min(len(p), chunkBytes)])
	d.fetched += int64(n)
	d.newlines += int64(bytes.Count(p[:n], []byte{'\n'}))
	if d.recording {
		if err := d.spill.add(p[:n]); err != nil {
			return 0, d.input.fail(err)
		}
	}
	return n, d.input.fail(err)
}

// peek returns the kind of the next value, or zero at an error, which the next read returns.
func (d *document) peek() jsontext.Kind {
	d.entry = d.decoder.InputOffset()
	return d.decoder.PeekKind()
}

func (d *document) token() (jsontext.Token, error) {
	d.entry = d.decoder.InputOffset()
	token, err := d.decoder.ReadToken()
	return token, d.explain(err)
}

// decode reads the next value whole.
func (d *document) decode(value any) error {
	d.entry = d.decoder.InputOffset()
	return d.explain(json.UnmarshalDecode(d.decoder, value))
}

func (d *document) enter(kind jsontext.Kind) error {
	token, err := d.token()
	switch {
	case err != nil:
		return err
	case token.Kind() != kind:
		return d.invalid("%s must be %s, not %s", subject(d.decoder.StackPointer()), kindName(kind), kindName(token.Kind()))
	case d.decoder.StackDepth() > maxDepth:
		return d.invalid("it is nested more than %d levels deep", maxDepth)
	}
	return nil
}

// object calls member for each key of the next value. A value that member does not read is skipped.
func (d *document) object(member func(key string) error) error {
	if err := d.enter('{'); err != nil {
		return err
	}
	outer := d.keyBytes
	for d.peek() != '}' {
		token, err := d.token()
		if err != nil {
			return err
		}
		key, before := token.String(), d.decoder.InputOffset()
		if d.keyBytes += len(key) + 64; d.keyBytes > maxKeyBytes {
			return d.invalid("an object has more keys than any report needs")
		}
		if err = member(key); err == nil && d.decoder.InputOffset() == before {
			err = d.skip()
		}
		if err != nil {
			return err
		}
	}
	d.keyBytes = outer
	_, err := d.token()
	return err
}

// array calls element to read each element of the next value. Go tools write an empty list as null.
func (d *document) array(element func() error) error {
	if d.peek() == 'n' {
		return d.skip()
	}
	if err := d.enter('['); err != nil {
		return err
	}
	for d.peek() != ']' {
		if err := element(); err != nil {
			return err
		}
	}
	_, err := d.token()
	return err
}

// entries decodes each element of the next array in turn.
func entries[T any](d *document, use func(*T) error) error {
	var entry, zero T
	return d.array(func() error {
		entry = zero
		if err := d.decode(&entry); err != nil {
			return err
		}
		return use(&entry)
	})
}

// skip passes over a value of any size.
func (d *document) skip() error {
	switch d.peek() {
	case '{':
		return d.object(func(string) error { return nil })
	case '[':
		return d.array(d.skip)
	}
	return d.skipEntry()
}

// skipEntry is a faster skip for a value within maxEntryBytes.
func (d *document) skipEntry() error {
	d.entry = d.decoder.InputOffset()
	_, err := d.decoder.ReadValue()
	return d.explain(err)
}

// end checks that nothing but white space is left.
func (d *document) end() error {
	d.entry = d.decoder.InputOffset()
	at := d.here()
	_, err := d.decoder.ReadToken()
	switch {
	case d.input.failure != nil:
		return d.input.failure
	case err == io.EOF: //nolint:errorlint // Only the bare value is a clean end.
		return nil
	}
	return fault.ReportInvalid.New("The report ends at %s, but more follows it. Submit each report as a file of its own, without log lines.", at)
}
