package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"vaglio/internal/model/fault"
)

// Unpack reads a tar, tar.gz or zip archive, told by its content, into the new private folder dir.
// A zip is spilled beside dir. When it fails, nothing is left behind.
//
// An archive whose entries all lie in one top folder loses that folder: forges put the commit id
// in its name, which would give every finding a new path, and so a new fingerprint, at each commit.
func Unpack(ctx context.Context, r io.Reader, dir string, exclude []string, limits Limits) (Snapshot, error) {
	if err := CheckExclusions(exclude); err != nil {
		return Snapshot{}, err
	}
	limits = Limits{cmp.Or(limits.MaxBytes, math.MaxInt64), cmp.Or(limits.MaxFiles, math.MaxInt32)}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Snapshot{}, err
	}
	t, err := newTree(dir, exclude, limits)
	if err != nil {
		return Snapshot{}, err
	}
	defer t.close()

	input := &meter{ctx: ctx, reader: r, limit: limits.MaxBytes}
	err = t.readArchive(ctx, bufio.NewReaderSize(input, 256<<10))
	// Whatever a decoder made of the reader's own failure, that failure is the cause.
	if err = cmp.Or(input.err, ctx.Err(), err); err == nil {
		err = t.finish()
	}
	if err != nil {
		return Snapshot{}, errors.Join(err, os.RemoveAll(dir))
	}
	return t.snapshot, nil
}

func (t *tree) readArchive(ctx context.Context, r *bufio.Reader) error {
	start, _ := r.Peek(tarMagicAt + len(tarMagic))
	switch {
	case len(start) == 0:
		return fault.ArchiveInvalid.New("The archive is empty: it has no bytes.")
	case bytes.HasSuffix(start, []byte(tarMagic)):
		return t.readTar(ctx, r)
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("PK\x05\x06")):
		return t.readZip(ctx, r)
	case bytes.HasPrefix(start, []byte("\x1f\x8b")):
		unzipped, err := gzip.NewReader(r)
		if err != nil {
			return damaged(err)
		}
		return t.readTar(ctx, unzipped)
	default:
		return t.readTar(ctx, r)
	}
}

// damaged blames the archive for err, unless a limit or the disk was the cause.
func damaged(err error) error {
	_, coded := errors.AsType[*fault.Error](err)
	if _, disk := errors.AsType[*fs.PathError](err); coded || disk {
		return err
	}
	return fault.ArchiveInvalid.New("The archive is truncated or damaged: %v.", err)
}

func tooLarge(limit int64) error {
	return fault.UploadTooLarge.New("The source is larger than %d bytes, packed or unpacked. The limit is set by --max-upload.", limit)
}

func tooManyFiles(limit int) error {
	return fault.TooManyFiles.New("The source has more than %d files. Exclude folders in the project's settings, or raise --max-files.", limit)
}

// meter counts bytes against a limit, stops on cancellation and remembers why reading failed.
type meter struct {
	ctx          context.Context
	reader       io.Reader
	count, limit int64
	err          error
}

func (m *meter) Read(p []byte) (int, error) {
	if m.err = cmp.Or(m.err, m.ctx.Err()); m.err != nil {
		return 0, m.err
	}
	n, err := m.reader.Read(p)
	if m.count += int64(n); m.count > m.limit {
		err = tooLarge(m.limit)
	}
	if err != io.EOF { //nolint:errorlint // only the bare value means the end
		m.err = err
	}
	return n, err
}
