package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

	"vaglio/internal/scanner/source"
)

// Input is a file that can be sent again with the same bytes. Close it.
type Input struct {
	// Format is this file's own, in place of the submission's. It may be empty.
	Format string

	name string
	file *os.File
	size int64
}

// Close releases the file. It may be called again.
func (i Input) Close() { _ = i.file.Close() }

// OpenReport opens a file, or standard input for "-".
func OpenReport(path string) (Input, error) {
	if path == "-" {
		return bufferInFile("", func(w io.Writer) error { return copyAll(w, os.Stdin) })
	}
	file, err := os.Open(path)
	if err != nil {
		return Input{}, fmt.Errorf("%w; name a report that a scanner wrote, or - for standard input", err)
	}
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		return Input{name: filepath.Base(path), file: file, size: info.Size()}, nil
	}
	defer file.Close()
	if err == nil && info.IsDir() {
		return Input{}, fmt.Errorf("%s is a folder; name the reports in it, or scan its code with `vaglio scan`", path)
	}
	return bufferInFile(filepath.Base(path), func(w io.Writer) error { return copyAll(w, file) })
}

func copyAll(w io.Writer, r io.Reader) error {
	_, err := io.Copy(w, r)
	return err
}

// PackFolder makes a tar.gz of what a source scan looks at.
func PackFolder(ctx context.Context, folder string) (Input, error) {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return Input{}, err
	}
	if info, err := os.Stat(folder); err != nil {
		return Input{}, fmt.Errorf("%w; name the folder that holds the code", err)
	} else if !info.IsDir() {
		return Input{}, fmt.Errorf("%s is not a folder; send a report with `vaglio import`, or an archive with `vaglio import --format source`", folder)
	}
	return bufferCompressed(filepath.Base(absolute)+".tar.gz", func(w io.Writer) error { return source.Pack(ctx, folder, nil, w) })
}

func bufferCompressed(name string, write func(io.Writer) error) (Input, error) {
	return bufferInFile(name, func(w io.Writer) error {
		compressed, err := gzip.NewWriterLevel(w, gzip.BestSpeed)
		if err != nil {
			return err
		}
		return errors.Join(write(compressed), compressed.Close())
	})
}

// bufferInFile stores what can be read only once, so that a retry can send it again.
// It may hold secrets, so the file has no name and goes with the process.
func bufferInFile(name string, write func(io.Writer) error) (Input, error) {
	file, err := os.CreateTemp("", "vaglio-upload-")
	if err != nil {
		return Input{}, fmt.Errorf("%w; set TMPDIR to a folder with room for the upload", err)
	}
	input := Input{name: name, file: file}
	if err = os.Remove(file.Name()); err == nil {
		err = write(file)
	}
	if err == nil {
		input.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		input.Close()
	}
	return input, err
}
