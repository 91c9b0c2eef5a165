package source

import (
	"archive/zip"
	"context"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"vaglio/internal/model/fault"
)

const (
	zipEncrypted = 1
	// zipIndexShare is far more than an entry takes in a zip's index.
	zipIndexShare = 1 << 10
)

func (t *tree) readZip(ctx context.Context, r io.Reader) error {
	spill, err := os.CreateTemp(filepath.Dir(t.snapshot.Dir), "zip-")
	if err != nil {
		return err
	}
	defer spill.Close()
	// Without a name it cannot outlive this process.
	if err := os.Remove(spill.Name()); err != nil {
		return err
	}
	size, err := io.Copy(spill, r)
	if err != nil {
		return err
	}
	// The zip reader keeps the whole index in memory, so reading that is bounded too.
	bounded := &boundedFile{file: spill, left: 1<<20 + int64(t.limits.MaxFiles)*zipIndexShare, over: tooManyFiles(t.limits.MaxFiles)}
	archive, err := zip.NewReader(bounded, size)
	if err != nil {
		return damaged(err)
	}
	bounded.left = math.MaxInt64
	for _, entry := range archive.File {
		if err := t.zipEntry(ctx, entry); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func (t *tree) zipEntry(ctx context.Context, entry *zip.File) error {
	// Some Windows tools write backslashes.
	name, mode := strings.ReplaceAll(entry.Name, `\`, "/"), entry.Mode()
	switch {
	case entry.UncompressedSize64 == 0 && (mode.IsDir() || strings.HasSuffix(name, "/")):
		_, err := t.checkName(name, true)
		return err
	case entry.Flags&zipEncrypted != 0:
		return fault.ArchiveInvalid.New("%q is encrypted. Upload an archive without a password.", name)
	case entry.UncompressedSize64 > uint64(t.limits.MaxBytes):
		return tooLarge(t.limits.MaxBytes)
	case entry.UncompressedSize64 == 0 && mode.Type()&^fs.ModeSymlink != 0:
		return t.omit(&t.snapshot.Special, name)
	}
	opened, err := entry.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	content := &meter{ctx: ctx, reader: opened, limit: t.limits.MaxBytes}
	if mode&fs.ModeSymlink == 0 {
		return t.file(name, int64(entry.UncompressedSize64), content)
	}
	target, err := io.ReadAll(io.LimitReader(content, maxPathBytes))
	if err != nil {
		return err
	}
	return t.symlink(name, string(target))
}

type boundedFile struct {
	file *os.File
	left int64
	over error
}

func (b *boundedFile) ReadAt(p []byte, offset int64) (int, error) {
	// The file would report this as the disk's failure, and the job would be tried again.
	if offset < 0 {
		return 0, zip.ErrFormat
	}
	if b.left -= int64(len(p)); b.left < 0 {
		return 0, b.over
	}
	return b.file.ReadAt(p, offset)
}
