package decisionimport

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vaglio/internal/model/fault"
)

// Limits on a file. Objects are counted too, because an empty one takes far more room in memory than in the file.
const (
	MaxBytes   = 128 << 20
	maxObjects = 3_000_000
	maxEntries = 500_000
)

var (
	errTooLarge = fault.RequestTooLarge.New("A file of decisions has at most %d MiB and %d entries. Export only what was decided, or split the file.",
		MaxBytes>>20, maxEntries)
	errUnknownFormat = fault.InvalidRequest.New("This is no file of decisions. Vaglio reads the JSON of SARIF, CycloneDX VEX, OpenVEX, " +
		"DefectDojo's findings, and GitHub's code scanning and Dependabot alerts.")
)

// object has the keys of every format's top-level objects. Those that are filled tell the format.
type object struct {
	sarifLog
	cycloneDXDocument
	openVEXDocument
	dojoPage
	dojoFinding
	githubAlert
}

// file gathers the entries of a file.
type file struct {
	entries  []*entry
	overfull bool
}

func (f *file) add(e entry) {
	if f.overfull = len(f.entries) == maxEntries; !f.overfull {
		f.entries = append(f.entries, &e)
	}
}

// read takes any number of JSON values, and lists within lists, since that is how the pages of an API get saved.
func read(r io.Reader) ([]*entry, error) {
	// Windows PowerShell saves a command's output as UTF-16.
	decoded := transform.NewReader(&boundedReader{Reader: r}, unicode.BOMOverride(transform.Nop))
	decoder := jsontext.NewDecoder(decoded, jsontext.AllowInvalidUTF8(true))
	var f file
	for {
		err := f.readNext(decoder)
		_, isFault := errors.AsType[*fault.Error](err)
		switch {
		case f.overfull, errors.Is(err, errTooLarge):
			return nil, errTooLarge
		case isFault:
			return nil, err
		case err == io.EOF && decoder.InputOffset() > 0 && decoder.StackDepth() == 0: //nolint:errorlint // A wrapped EOF means that the file was cut short.
			return f.entries, nil
		case err != nil && decoder.InputOffset() == 0:
			return nil, errUnknownFormat
		case err != nil:
			// The decoder's own message may quote the file.
			return nil, fault.InvalidRequest.New("The file is cut short, or is not the JSON of a known format, near byte %d.", decoder.InputOffset())
		}
	}
}

func (f *file) readNext(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '{' {
		token, err := decoder.ReadToken()
		if err == nil && token.Kind() != '[' && token.Kind() != ']' {
			return errUnknownFormat
		}
		return err
	}
	var o object
	if err := json.UnmarshalDecode(decoder, &o); err != nil {
		return err
	}
	switch {
	case o.Runs != nil:
		o.sarifLog.addTo(f)
	case o.Format == "CycloneDX":
		o.cycloneDXDocument.addTo(f)
	case strings.HasPrefix(string(o.Context), "https://openvex.dev/ns"):
		o.openVEXDocument.addTo(f)
	case o.Instance != nil || o.Advisory != nil:
		o.githubAlert.addTo(f)
	case o.FalsePositive != nil:
		o.dojoFinding.addTo(f)
	case o.Count != nil && o.Results != nil:
		return o.dojoPage.addTo(f)
	default:
		return errUnknownFormat
	}
	return nil
}

type boundedReader struct {
	io.Reader
	bytes, objects int
}

func (b *boundedReader) Read(buffer []byte) (int, error) {
	n, err := b.Reader.Read(buffer)
	b.bytes, b.objects = b.bytes+n, b.objects+bytes.Count(buffer[:n], []byte("{"))
	if b.bytes > MaxBytes || b.objects > maxObjects {
		return 0, errTooLarge
	}
	return n, err
}

// text is a JSON string or number. Any other value reads as empty, since tools differ in what they put under a key.
type text string

func (t *text) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '"' && kind != '0' {
		return decoder.SkipValue()
	}
	token, err := decoder.ReadToken()
	if err == nil {
		*t = text(token.String())
	}
	return err
}

// position reads a line or a column. 0 is unknown.
func (t text) position() int32 {
	n, _ := strconv.ParseInt(string(t), 10, 32)
	return int32(max(n, 0))
}

// list holds the objects of a JSON array, and skips whatever else is there. It is nil if there was no array.
type list[T any] []T

func (l *list[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() != '[' {
		return decoder.SkipValue()
	}
	*l = list[T]{}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' {
		if decoder.PeekKind() != '{' {
			err = decoder.SkipValue()
			continue
		}
		var item T
		err = json.UnmarshalDecode(decoder, &item)
		*l = append(*l, item)
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

// maxNames bounds the aliases of one entry.
const maxNames = 50

// names returns the ids that are not empty.
func names(ids ...text) (kept []string) {
	for _, id := range ids {
		if id != "" && len(kept) < maxNames {
			kept = append(kept, string(id))
		}
	}
	return kept
}
