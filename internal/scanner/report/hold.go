package report

import (
	"bytes"
	"io"
	"strings"
)

// held is a part of a report that was set aside, because what it refers to may come after it.
// A nil *held is a part that the report lacks.
type held struct {
	from         *reading
	opening      string
	offset, size int64
	start        position
}

// hold sets aside the next value, a list of entries.
func (d *document) hold() (*held, error) {
	return d.record("", func() error { return d.array(d.skipEntry) })
}

// holdAny sets aside the next value, whatever the size of its elements.
func (d *document) holdAny() (*held, error) { return d.record("", d.skip) }

// holdRest sets aside, as a list, the remaining entries of the list that is being read.
func (d *document) holdRest() (*held, error) {
	return d.record("[", func() error {
		for d.peek() != ']' {
			if err := d.skipEntry(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *document) record(opening string, pass func() error) (*held, error) {
	d.peek() // The value's first byte is now in the buffer, after its separator.
	unread := d.decoder.UnreadBuffer()
	value := bytes.TrimLeft(unread, " \t\r\n:,")
	from := d.decoder.InputOffset() + int64(len(unread)-len(value))
	h := &held{from: d.reading, opening: opening, offset: d.spill.size(), start: d.locate(from)}
	h.start.offset -= int64(len(opening))
	if err := d.spill.add(value); err != nil {
		return nil, err
	}
	d.recording = true
	err := pass()
	d.recording = false
	h.size = max(0, d.decoder.InputOffset()-from)
	return h, err
}

// replay calls read with the part as a document of its own.
func (h *held) replay(read func(*document) error) error {
	if h == nil {
		return nil
	}
	var text io.Reader = io.NewSectionReader(&h.from.spill, h.offset, h.size)
	if h.opening != "" {
		text = io.MultiReader(strings.NewReader(h.opening), text, strings.NewReader("]"))
	}
	return read(h.from.open(text, h.start))
}
