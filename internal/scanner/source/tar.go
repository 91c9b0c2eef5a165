package source

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"vaglio/internal/model/fault"
)

const (
	tarBlock   = 512
	tarMagicAt = 257
	tarMagic   = "ustar"
)

func (t *tree) readTar(ctx context.Context, r io.Reader) error {
	stream := &meter{ctx: ctx, reader: r, limit: t.limits.MaxBytes}
	archive := tar.NewReader(stream)
	for {
		before := stream.count
		header, err := archive.Next()
		switch {
		case stream.err != nil:
			return damaged(stream.err)
		case errors.Is(err, io.EOF) && stream.count-before >= tarBlock:
			return t.readPadding(stream)
		case errors.Is(err, io.EOF):
			// The tar reader takes a stream that stops between entries for a whole one.
			return damaged(errors.New("its end marker is missing"))
		case err != nil && before == 0:
			return fault.ArchiveInvalid.New("The file is not a tar, tar.gz or zip archive, or its start is damaged.")
		case err != nil:
			return damaged(err)
		}
		if err := t.tarEntry(header, archive); err != nil {
			return damaged(err)
		}
		if _, err := io.Copy(io.Discard, archive); err != nil {
			return damaged(err)
		}
	}
}

// readPadding reads to the end, where gzip's checksum is, and lets no second archive go unscanned.
func (t *tree) readPadding(r io.Reader) error {
	for {
		n, err := r.Read(t.buffer)
		switch {
		case len(bytes.TrimLeft(t.buffer[:n], "\x00")) > 0:
			return damaged(errors.New("data follows its end marker"))
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return damaged(err)
		}
	}
}

func (t *tree) tarEntry(header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeXGlobalHeader:
		return t.note(header.PAXRecords["comment"])
	case tar.TypeDir:
		_, err := t.checkName(header.Name, true)
		return err
	case tar.TypeSymlink:
		return t.symlink(header.Name, header.Linkname)
	case tar.TypeLink:
		if leavesRoot(header.Linkname) {
			return unsafeLink(header.Name)
		}
		return t.omit(&t.snapshot.Links, header.Name)
	case tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return t.omit(&t.snapshot.Special, header.Name)
	default:
		// POSIX has readers take a type that they do not know for a regular file.
		return t.file(header.Name, header.Size, content)
	}
}

func (t *tree) note(comment string) error {
	switch kind, name, _ := strings.Cut(comment, " "); kind {
	case noteRoot:
		t.rooted = true
	case noteLink:
		return t.omit(&t.snapshot.Links, name)
	case noteSpecial:
		return t.omit(&t.snapshot.Special, name)
	case noteUnreadable:
		return t.omit(&t.snapshot.Unreadable, name)
	case noteAbsent:
		return t.omit(&t.snapshot.Absent, name)
	}
	return nil
}
