package osv

import (
	"bytes"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
)

const (
	maxRecordBytes   = 32 << 20
	maxRecordObjects = 1_000_000
	// maxExpansion bounds what an export unpacks to, in multiples of its size.
	maxExpansion = 100
	// blockBytes is large enough to compress well and small enough to read for one advisory.
	blockBytes = 32 << 10
)

// export is an open zip of OSV records.
type export struct {
	// name tells one all.zip from another in messages, without the host's path.
	name    string
	file    *os.File
	entries []*zip.File
}

func openExport(name string) (_ *export, err error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	x := &export{name: filepath.Base(name), file: file}
	if folder := filepath.Base(filepath.Dir(name)); slices.Contains(Ecosystems(), folder) {
		x.name = folder + "/" + x.name
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, fault.AdvisoryInvalid.New("%s is not a whole zip file (%w). Download it again.", x.name, err)
	}
	// macOS adds a "._" twin of each file to the zips that it makes.
	x.entries = slices.DeleteFunc(archive.File, func(f *zip.File) bool {
		return !strings.EqualFold(path.Ext(f.Name), ".json") || strings.HasPrefix(path.Base(f.Name), "._")
	})
	if len(x.entries) == 0 {
		return nil, fault.AdvisoryInvalid.New("%s holds no advisories: an OSV export is a zip of .json records.", x.name)
	}
	// The zip reader refuses an entry that outgrows its declared size, so these can be trusted.
	var unpacked uint64
	for _, entry := range x.entries {
		if entry.UncompressedSize64 > maxRecordBytes {
			return nil, fault.AdvisoryInvalid.New("%.200q in %s is larger than the %d MiB that one advisory may have.", entry.Name, x.name, maxRecordBytes>>20)
		}
		if unpacked += entry.UncompressedSize64; unpacked > maxRecordBytes+maxExpansion*uint64(info.Size()) {
			return nil, fault.AdvisoryInvalid.New("%s unpacks to over %d times its size, by %.200q. It is no OSV export.", x.name, maxExpansion, entry.Name)
		}
	}
	return x, nil
}

func (x *export) record(entry *zip.File, buffer *bytes.Buffer) (*record, error) {
	buffer.Reset()
	content, err := entry.Open()
	if err == nil {
		_, err = buffer.ReadFrom(content)
		_ = content.Close()
	}
	if err != nil {
		return nil, fault.AdvisoryInvalid.New("%.200q in %s is corrupt (%w). Download the file again.", entry.Name, x.name, err)
	}
	r, err := parseRecord(buffer.Bytes())
	if err != nil {
		return nil, fault.AdvisoryInvalid.New("%.200q in %s is not an OSV record: %.300s.", entry.Name, x.name, err.Error())
	}
	return r, nil
}

// block is a run of one ecosystem's advisories, ready to be written.
type block struct {
	registry *registry
	// data is the lines of JSON, and after seal their frame.
	data  []byte
	lines []blockLine
}

// blockLine describes one advisory of a block. A withdrawn one has an empty line and no keys.
type blockLine struct {
	id       key
	modified time.Time
	sole     bool
	keys     []key
}

// convert turns some of the export's entries into blocks. Several calls may run at once.
func (x *export) convert(ctx context.Context, entries []*zip.File, encoder *zstd.Encoder) ([]*block, error) {
	var blocks []*block
	var buffer bytes.Buffer
	open := map[*registry]*block{}
	seal := func(b *block) {
		b.data = encoder.EncodeAll(b.data, nil)
		blocks = append(blocks, b)
		delete(open, b.registry)
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		r, err := x.record(entry, &buffer)
		if err != nil {
			return nil, err
		}
		advisories, sole := r.split()
		for e, a := range advisories {
			if open[e] == nil {
				open[e] = &block{registry: e}
			}
			b, line := open[e], blockLine{id: digest(r.ID), modified: *r.Modified, sole: sole}
			if r.Withdrawn == "" {
				data, err := json.Marshal(a)
				if err != nil {
					return nil, err
				}
				b.data, line.keys = append(b.data, data...), a.keys()
			}
			b.data, b.lines = append(b.data, '\n'), append(b.lines, line)
			if len(b.data) >= blockBytes {
				seal(b)
			}
		}
	}
	for _, b := range open {
		seal(b)
	}
	return blocks, nil
}
