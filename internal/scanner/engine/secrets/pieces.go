package secrets

import (
	"errors"
	"io"
	"strings"
)

// A file is searched in pieces, which bounds memory and shares a large file between cores. The
// margins hold the longest secret and the context that rules look at.
const (
	pieceBytes  = 256 << 10
	marginBytes = 16 << 10
)

// piece is part of a file. It answers for the matches that start in text[from:to].
type piece struct {
	path     string
	text     string
	from, to int
	// line and column say where text starts in the file, from 0.
	line, column int
	// thirdParty marks a lock file, an image or a copy of a library.
	thirdParty bool
}

// split hands the pieces of r to yield, until that returns false. The buffer holds a piece with both margins.
func split(path string, r io.Reader, buffer []byte, yield func(piece) bool) error {
	next, filled := piece{path: path}, 0
	for {
		n, err := io.ReadFull(r, buffer[filled:])
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		next.text, next.to = string(buffer[:filled+n]), filled+n
		if !last {
			next.to -= marginBytes
		}
		if !yield(next) || last {
			return nil
		}
		passed := next.text[:next.to-marginBytes]
		next.line, next.column = next.advance(passed)
		next.from, filled = marginBytes, copy(buffer, buffer[len(passed):])
	}
}

// advance returns the position after a prefix of the text.
func (p *piece) advance(prefix string) (line, column int) {
	if newline := strings.LastIndexByte(prefix, '\n'); newline >= 0 {
		return p.line + strings.Count(prefix, "\n"), len(prefix) - newline - 1
	}
	return p.line, p.column + len(prefix)
}
