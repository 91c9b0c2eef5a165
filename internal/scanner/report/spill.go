package report

import (
	"fmt"
	"io"
	"os"
)

const spillMemory = 1 << 20

// spill is an append-only store for text that must be read again. Past spillMemory it lives in an unlinked file.
type spill struct {
	dir     string
	file    *os.File
	written int64
	tail    []byte
}

func (s *spill) size() int64 { return s.written + int64(len(s.tail)) }

func (s *spill) add(text []byte) error {
	if s.tail = append(s.tail, text...); len(s.tail) < spillMemory {
		return nil
	}
	if err := s.flush(); err != nil {
		return fmt.Errorf("set part of the report aside: %w", err)
	}
	return nil
}

func (s *spill) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "report-"); err != nil {
			return err
		}
		if err = os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.Write(s.tail)
	s.written, s.tail = s.size(), s.tail[:0]
	return err
}

func (s *spill) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < s.written {
		if n, err = s.file.ReadAt(p[:min(int64(len(p)), s.written-offset)], offset); err != nil || n == len(p) {
			return n, err
		}
	}
	if n += copy(p[n:], s.tail[offset+int64(n)-s.written:]); n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (s *spill) close() {
	if s.file != nil {
		_ = s.file.Close() // Nothing in it is wanted any more.
	}
}
