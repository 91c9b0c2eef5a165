package osv

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
)

const entriesPerBucket = 256

// packWriter writes one ecosystem's pack under a temporary name.
type packWriter struct {
	Pack
	file    *os.File
	out     *bufio.Writer
	encoder *zstd.Encoder
	offset  int64
	// exported is set by a record that names this ecosystem alone. Without one, the records
	// are only strays from another ecosystem's export, and must not pass for this one's data.
	exported bool
	index    []indexEntry
	// superseded holds the places of records of which a later edition came.
	superseded map[place]bool
}

func newPackWriter(dir, ecosystem string, encoder *zstd.Encoder) (*packWriter, error) {
	file, err := os.CreateTemp(dir, ecosystem+".*.tmp")
	if err != nil {
		return nil, err
	}
	w := &packWriter{Pack: Pack{Ecosystem: ecosystem}, file: file, out: bufio.NewWriterSize(file, 64<<10), encoder: encoder, superseded: map[place]bool{}}
	w.write([]byte(packMagic))
	return w, nil
}

// write leaves errors to the buffer, which keeps the first for Flush.
func (w *packWriter) write(data []byte) {
	_, _ = w.out.Write(data)
	w.offset += int64(len(data))
}

// writeBlock returns the offset at which it put the frame.
func (w *packWriter) writeBlock(frame []byte) int64 {
	offset := w.offset
	w.write(binary.LittleEndian.AppendUint32(nil, uint32(len(frame))))
	w.write(frame)
	return offset
}

// finish writes the index and the root, and verifies the file.
func (w *packWriter) finish(ctx context.Context) error {
	w.index = slices.DeleteFunc(w.index, func(e indexEntry) bool { return w.superseded[e.place] })
	buckets := make([][]byte, len(w.index)/entriesPerBucket+1)
	var packages []key
	for _, entry := range w.index {
		number := entry.key.bucket(len(buckets))
		buckets[number] = entry.appendTo(buckets[number])
		if entry.key.isPackage() {
			packages = append(packages, entry.key)
		}
	}
	slices.Sort(packages)
	w.Packages = len(slices.Compact(packages))
	top := root{Ecosystem: w.Ecosystem}
	for _, bucket := range buckets {
		top.Buckets = append(top.Buckets, w.writeBlock(w.encoder.EncodeAll(bucket, nil)))
	}
	data, err := json.Marshal(top)
	if err != nil {
		return err
	}
	w.write(binary.LittleEndian.AppendUint64(nil, uint64(w.writeBlock(w.encoder.EncodeAll(data, nil)))))
	if err := errors.Join(w.out.Flush(), w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	if err := verifyPack(ctx, w.file.Name(), w.Ecosystem, len(w.index)); err != nil {
		return fmt.Errorf("read back the %s pack: %w", w.Ecosystem, err)
	}
	return nil
}

// discard removes the temporary file, if it is still there.
func (w *packWriter) discard() {
	_ = w.file.Close()
	_ = os.Remove(w.file.Name())
}

// verifyPack checks that the index has as many entries as were written, and that each leads
// to an advisory which answers to its key.
func verifyPack(ctx context.Context, path, ecosystem string, written int) error {
	p, err := openPack(path, ecosystem)
	if err != nil {
		return err
	}
	defer p.close()
	index := make([]indexEntry, 0, written)
	for number := range p.root.Buckets {
		entries, err := p.bucket(number)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(entries, func(e indexEntry) bool { return e.key.bucket(len(p.root.Buckets)) != number }) {
			return errDamaged
		}
		index = append(index, entries...)
	}
	if len(index) != written {
		return errDamaged
	}
	slices.SortFunc(index, func(a, b indexEntry) int { return a.compare(b.place) })
	var keys []key
	for i, entry := range index {
		if i == 0 || entry.place != index[i-1].place {
			a, err := p.advisory(entry.place)
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			keys = a.keys()
		}
		if _, found := slices.BinarySearch(keys, entry.key); !found {
			return errDamaged
		}
	}
	return nil
}
