package finding

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// ErrMalformed is returned for bytes that are no encoding of a finding, draft or rule.
var ErrMalformed = errors.New("malformed record")

// Append adds the finding's canonical encoding: its fields in a fixed order, numbers as
// shortest varints, texts and lists behind their lengths.
func (f *Finding) Append(b []byte) []byte {
	b = append(b, f.Fingerprint[:]...)
	b = append(b, byte(f.Severity.Rank()), byte(slices.Index(Categories, f.Category)), flag(f.SuppressedInSource))
	for _, n := range [...]int32{f.Line, f.Column, f.EndLine, f.SnippetLine, f.Twins} {
		b = appendCount(b, int(n))
	}
	for _, text := range [...]string{f.Scanner, f.Rule, f.Path, f.Message, f.Snippet} {
		b = appendText(b, text)
	}
	return f.Metadata.Append(b)
}

// The metadata's flags share a byte, so that a new one leaves the encoding of other findings as it
// was. Twins at one position are numbered by a checksum of that encoding, and must keep their numbers.
const (
	unratedBit = 1 << iota
	maskedBit
	lineHashBit
	secretBit
	startsEarlierBit
	dependencyBit
	exploitedBit
)

// Append adds the metadata's part of that encoding.
func (m *Metadata) Append(b []byte) []byte {
	for _, text := range m.texts() {
		b = appendText(b, *text)
	}
	score := 0.0
	if m.Score > 0 { // NaN is not.
		score = min(m.Score, 10)
	}
	flags := flag(m.Unrated)*unratedBit | flag(m.Masked)*maskedBit | flag(m.LineHash != "")*lineHashBit | flag(m.describesSecret())*secretBit |
		flag(m.StartsEarlier)*startsEarlierBit | flag(!m.Dependency.IsZero())*dependencyBit | flag(m.Exploited)*exploitedBit
	b = append(appendCount(b, int(math.Round(score*100))), flags)
	if m.LineHash != "" {
		b = appendText(b, m.LineHash)
	}
	if m.describesSecret() {
		b = m.appendSecret(b)
	}
	if !m.Dependency.IsZero() {
		b = m.Dependency.append(b)
	}
	b = appendList(b, m.CWE, appendCount)
	b = appendList(b, m.Advisories, appendText)
	return appendList(appendList(b, m.Flow, appendStep), m.Related, appendStep)
}

// Append adds the rule's canonical encoding.
func (r *Rule) Append(b []byte) []byte {
	return appendText(appendText(appendText(appendText(b, r.Scanner), r.ID), r.Title), r.Help)
}

// Append adds what redaction will need of the draft.
func (d *Draft) Append(b []byte) []byte {
	return appendList(d.Finding.Append(b), d.Secrets, appendText)
}

func flag(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func appendCount(b []byte, n int) []byte {
	return binary.AppendUvarint(b, uint64(min(max(n, 0), math.MaxInt32)))
}

func appendText(b []byte, text string) []byte { return append(appendCount(b, len(text)), text...) }

func appendStep(b []byte, step Step) []byte {
	return appendText(appendCount(appendText(b, step.Path), int(step.Line)), step.Message)
}

func appendList[T any](b []byte, list []T, appendItem func([]byte, T) []byte) []byte {
	b = appendCount(b, len(list))
	for _, item := range list {
		b = appendItem(b, item)
	}
	return b
}

// Decoder reads records from encoded bytes. The texts that it returns share those bytes.
type Decoder struct {
	rest   string
	broken bool
}

// NewDecoder returns a Decoder at the first record.
func NewDecoder(encoded string) Decoder { return Decoder{rest: encoded} }

// Rest is what has not been read.
func (d *Decoder) Rest() string { return d.rest }

// Finding reads the next record into f.
func (d *Decoder) Finding(f *Finding) error {
	copy(f.Fingerprint[:], d.take(len(f.Fingerprint)))
	f.Severity, f.Category, f.SuppressedInSource = oneOf(d, Severities), oneOf(d, Categories), d.count() == 1
	for _, n := range [...]*int32{&f.Line, &f.Column, &f.EndLine, &f.SnippetLine, &f.Twins} {
		*n = int32(d.count())
	}
	f.Scanner, f.Rule, f.Path, f.Message, f.Snippet = d.text(), d.text(), d.text(), d.text(), d.text()
	m := &f.Metadata
	for _, text := range m.texts() {
		*text = d.text()
	}
	m.Score = float64(d.count()) / 100
	flags := d.count()
	m.Unrated, m.Masked, m.LineHash = flags&unratedBit != 0, flags&maskedBit != 0, ""
	m.StartsEarlier = flags&startsEarlierBit != 0
	if flags&lineHashBit != 0 {
		m.LineHash = d.text()
		d.broken = d.broken || !isHex(m.LineHash, lineHashBytes)
	}
	m.SecretID, m.SecretReason, m.SecretLook = "", "", ""
	if flags&secretBit != 0 {
		d.secret(m)
	}
	m.Dependency, m.Exploited = Dependency{}, flags&exploitedBit != 0
	if flags&dependencyBit != 0 {
		m.Dependency = d.dependency()
	}
	m.CWE, m.Advisories = list(d, d.count), list(d, d.text)
	m.Flow, m.Related = list(d, d.step), list(d, d.step)
	return d.err()
}

// Rule reads the next record into r.
func (d *Decoder) Rule(r *Rule) error {
	r.Scanner, r.ID, r.Title, r.Help = d.text(), d.text(), d.text(), d.text()
	return d.err()
}

// Draft reads the next record into draft.
func (d *Decoder) Draft(draft *Draft) error {
	err := d.Finding(&draft.Finding)
	draft.Secrets = list(d, d.text)
	return cmp.Or(err, d.err())
}

func (d *Decoder) err() error {
	if d.broken {
		return ErrMalformed
	}
	return nil
}

func (d *Decoder) take(n int) string {
	if n > len(d.rest) {
		d.rest, d.broken = "", true
		return ""
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *Decoder) count() int {
	if d.rest != "" && d.rest[0] < 0x80 {
		return int(d.take(1)[0])
	}
	n, size := binary.Uvarint([]byte(d.rest[:min(len(d.rest), binary.MaxVarintLen32)]))
	if size <= 0 || n > math.MaxInt32 {
		d.rest, d.broken = "", true
		return 0
	}
	d.take(size)
	return int(n)
}

func (d *Decoder) text() string { return d.take(d.count()) }

func (d *Decoder) step() Step { return Step{Path: d.text(), Line: int32(d.count()), Message: d.text()} }

func oneOf[T any](d *Decoder, values []T) (value T) {
	if n := d.count(); n < len(values) {
		return values[n]
	}
	d.broken = true
	return value
}

func list[T any](d *Decoder, item func() T) (items []T) {
	for n := d.count(); n > 0 && !d.broken; n-- {
		items = append(items, item())
	}
	return items
}
