package backup

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
)

// A backup is one checksummed Zstandard stream: the header, pg_dump's SQL, and the summary as a comment.
const (
	headerPrefix  = "-- Vaglio backup, format "
	header        = headerPrefix + "1\n"
	summaryPrefix = "-- Vaglio summary: "
)

// writeFile puts a backup at path only once it is whole and on disk.
func writeFile(path string, dump func(io.Writer) (Summary, error)) (Summary, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := checkReplaceable(path); err != nil {
		return Summary{}, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".vaglio-backup-*.partial")
	if err != nil {
		return Summary{}, err
	}
	defer os.Remove(file.Name())
	defer file.Close()

	summary, err := compress(file, dump)
	if err != nil {
		return Summary{}, err
	}
	if summary.Bytes, err = file.Seek(0, io.SeekCurrent); err != nil {
		return Summary{}, err
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return Summary{}, err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return Summary{}, err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return Summary{}, err
	}
	return summary, errors.Join(dir.Sync(), dir.Close())
}

func compress(file io.Writer, dump func(io.Writer) (Summary, error)) (summary Summary, err error) {
	stream, err := zstd.NewWriter(file, zstd.WithEncoderCRC(true))
	if err != nil {
		return Summary{}, err
	}
	defer stream.Close()
	if _, err := io.WriteString(stream, header); err != nil {
		return Summary{}, err
	}
	if summary, err = dump(stream); err != nil {
		return Summary{}, err
	}
	encoded, err := json.Marshal(summary)
	if err != nil {
		return Summary{}, err
	}
	if _, err := fmt.Fprintf(stream, "%s%s\n", summaryPrefix, encoded); err != nil {
		return Summary{}, err
	}
	return summary, stream.Close()
}

// checkReplaceable refuses to overwrite anything but an earlier backup, in case the path was mistyped.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() && (info.Size() == 0 || readFile(path, func(*bufio.Reader) error { return nil }) == nil) {
		return nil
	}
	return fmt.Errorf("%s exists and is not a Vaglio backup; choose another name", path)
}

// readFile checks a backup's header and passes its decompressed SQL to read.
func readFile(path string, read func(*bufio.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	stream, err := zstd.NewReader(file)
	if err != nil {
		return err
	}
	defer stream.Close()
	sql := bufio.NewReaderSize(stream, 1<<16)
	switch start, _ := sql.Peek(len(header)); {
	case string(start) == header:
		return read(sql)
	case len(start) == len(header) && bytes.HasPrefix(start, []byte(headerPrefix)):
		return fmt.Errorf("%s has the backup format of a newer Vaglio; restore it with that one", path)
	default:
		return fault.BackupDamaged.New("%s is not a Vaglio backup, or its start is damaged or cut off", path)
	}
}

// inspect reads a whole backup, which checks its checksum, and returns its summary.
func inspect(ctx context.Context, path string) (summary Summary, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return Summary{}, err
	}
	if !info.Mode().IsRegular() {
		return Summary{}, fmt.Errorf("%s is not a regular file", path)
	}
	summary.Bytes = info.Size()
	err = readFile(path, func(sql *bufio.Reader) error {
		var last []byte
		for ctx.Err() == nil {
			line, err := sql.ReadBytes('\n')
			if err == nil {
				last = line
				continue
			}
			if !errors.Is(err, io.EOF) {
				return fault.BackupDamaged.New("%s is damaged or cut off: %w", path, err)
			}
			encoded, ok := bytes.CutPrefix(last, []byte(summaryPrefix))
			if !ok || len(line) > 0 || json.Unmarshal(encoded, &summary) != nil {
				return fault.BackupDamaged.New("%s is cut off: it does not end with a summary", path)
			}
			return nil
		}
		return context.Cause(ctx)
	})
	return summary, err
}
