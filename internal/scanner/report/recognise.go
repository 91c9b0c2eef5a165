package report

import (
	"context"
	"io"
)

// Recognise reports whether a file begins as a scanner's report does, be it one that Read takes or not.
// Of the options it uses MaxBytes and TempDir.
func Recognise(ctx context.Context, r io.Reader, options Options) bool {
	in, err := openInput(ctx, r, options.MaxBytes)
	if err != nil {
		return false
	}
	s := &reading{ctx: ctx, input: in, spill: spill{dir: options.TempDir}}
	defer s.spill.close()
	found, _ := s.detect() // A file that cannot be parsed shows no format.
	return found.format != "" || found.foreign != nil || found.hinted != ""
}
