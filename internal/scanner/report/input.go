package report

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"vaglio/internal/model/fault"
)

const (
	chunkBytes = 64 << 10
	// headBytes is how far into a file the root element of XML is looked for.
	headBytes = 16 << 10
)

// input turns a file as it was saved into JSON text. It escapes raw control bytes inside
// strings, which some tools copy from the source and which no JSON decoder accepts.
type input struct {
	text *bufio.Reader
	// failure is the first error below the JSON. It outranks the syntax error that it causes.
	failure           error
	chunk, ready      []byte
	mended            []byte
	inString, escaped bool
	unpackedBytes     int64
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func openInput(ctx context.Context, r io.Reader, maxBytes int64) (*input, error) {
	in := &input{chunk: make([]byte, chunkBytes)}
	file := bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, in.fail(err)
		}
		n, err := r.Read(p)
		return n, in.fail(err)
	}), chunkBytes)
	var unpacked io.Reader = file
	if magic, _ := file.Peek(2); string(magic) == "\x1f\x8b" {
		archive, err := gzip.NewReader(file)
		if err != nil {
			return nil, in.fail(damagedGzip(err))
		}
		unpacked = archive
	}
	in.text = bufio.NewReaderSize(transform.NewReader(readerFunc(func(p []byte) (int, error) {
		n, err := unpacked.Read(p)
		if in.unpackedBytes += int64(n); maxBytes > 0 && in.unpackedBytes > maxBytes {
			return 0, in.fail(fault.UploadTooLarge.New("The report unpacks to more than %d bytes, the limit set by --max-upload.", maxBytes))
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, in.fail(damagedGzip(err))
		}
		return n, err
	}), unicode.BOMOverride(transform.Nop)), headBytes)
	return in, in.failure
}

// head returns the start of the text, and leaves it to be read.
func (in *input) head() []byte {
	head, _ := in.text.Peek(headBytes) // A failure is recorded, and the next read returns it.
	return head
}

func damagedGzip(err error) error {
	return fault.ReportInvalid.New("The gzip file is damaged or cut off: %v.", err)
}

// fail records the first failure and returns it.
func (in *input) fail(err error) error {
	if in.failure == nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a failure, not the end.
		in.failure = err
	}
	if in.failure != nil {
		return in.failure
	}
	return err
}

func (in *input) Read(p []byte) (int, error) {
	for len(in.ready) == 0 {
		if in.failure != nil {
			return 0, in.failure
		}
		n, err := in.text.Read(in.chunk)
		if n == 0 && err != nil {
			return 0, in.fail(err)
		}
		in.ready = in.escapeControls(in.chunk[:n])
	}
	n := copy(p, in.ready)
	in.ready = in.ready[n:]
	return n, nil
}

func (in *input) escapeControls(chunk []byte) []byte {
	const hex = "0123456789abcdef"
	out, copied := in.mended[:0], 0
	for i := 0; i < len(chunk); i++ {
		if in.escaped {
			in.escaped = false
			continue
		}
		plain := plainPrefix(chunk[i:])
		in.inString = in.inString != (bytes.Count(chunk[i:i+plain], []byte{'"'})%2 == 1)
		if i += plain; i == len(chunk) || !in.inString {
			continue
		}
		if c := chunk[i]; c == '\\' {
			in.escaped = true
		} else {
			out = append(append(out, chunk[copied:i]...), '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
			copied = i + 1
		}
	}
	if copied == 0 {
		return chunk
	}
	out = append(out, chunk[copied:]...)
	in.mended = out
	return out
}

// plainPrefix counts the bytes before the first backslash or control byte, eight at a time.
func plainPrefix(b []byte) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for ; i+8 <= len(b); i += 8 {
		word := binary.LittleEndian.Uint64(b[i:])
		slashes := word ^ ones*'\\'
		if ((word-ones*' ')&^word|(slashes-ones)&^slashes)&highs != 0 {
			break
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] != '\\' {
		i++
	}
	return i
}
