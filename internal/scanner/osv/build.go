package osv

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
)

const (
	batchRecords = 512
	maxWorkers   = 8
)

// Pack describes one ecosystem's pack file.
type Pack struct {
	Ecosystem, Path string
	// Records counts distinct advisories, withdrawn ones too. Packages counts the packages
	// that those in force name.
	Records, Packages int
	// Newest is the latest time at which a record was modified.
	Newest time.Time
}

// Build streams OSV export zips into one pack file per supported ecosystem under dir, and
// verifies each by reading it back. The zips may be one ecosystem's, several, or the combined
// export; the same zips always give the same bytes. Bad input is fault.AdvisoryInvalid and
// leaves no file behind. progress, which may be nil, is called from the caller's goroutine.
func Build(ctx context.Context, zips []string, dir string, progress func(done, total int)) ([]Pack, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	workers := min(runtime.GOMAXPROCS(0), maxWorkers)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(workers), zstd.WithWindowSize(4*blockBytes), zstd.WithZeroFrames(true))
	if err != nil {
		return nil, err
	}
	b := &builder{dir: dir, workers: workers, encoder: encoder, progress: progress, writers: map[*registry]*packWriter{}, editions: map[editionKey]edition{}}
	defer b.close()
	for _, name := range zips {
		x, err := openExport(name)
		if err != nil {
			return nil, err
		}
		b.exports, b.total = append(b.exports, x), b.total+len(x.entries)
	}
	for _, x := range b.exports {
		if err := b.read(ctx, x); err != nil {
			return nil, err
		}
	}
	return b.finish(ctx)
}

type builder struct {
	dir         string
	workers     int
	encoder     *zstd.Encoder
	progress    func(done, total int)
	done, total int
	exports     []*export
	writers     map[*registry]*packWriter
	// editions has the latest of each record, which several exports may hold.
	editions map[editionKey]edition
}

type editionKey struct {
	registry *registry
	id       key
}

type edition struct {
	modified int64
	place
}

func (b *builder) close() {
	for _, x := range b.exports {
		_ = x.file.Close()
	}
	for _, w := range b.writers {
		w.discard()
	}
}

// read converts batches side by side and writes them in the export's order.
func (b *builder) read(ctx context.Context, x *export) error {
	type batch struct {
		size   int
		blocks []*block
		err    error
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	var queue []chan batch
	for next := 0; next < len(x.entries) || len(queue) > 0; queue = queue[1:] {
		for next < len(x.entries) && len(queue) <= b.workers {
			entries, result := x.entries[next:min(next+batchRecords, len(x.entries))], make(chan batch, 1)
			next, queue = next+len(entries), append(queue, result)
			running.Go(func() {
				blocks, err := x.convert(ctx, entries, b.encoder)
				// The zip's directory is most of the memory in use; let go of what was read.
				clear(entries)
				result <- batch{len(entries), blocks, err}
			})
		}
		converted := <-queue[0]
		if converted.err != nil {
			return converted.err
		}
		for _, block := range converted.blocks {
			if err := b.add(block); err != nil {
				return err
			}
		}
		if b.done += converted.size; b.progress != nil {
			b.progress(b.done, b.total)
		}
	}
	return nil
}

func (b *builder) add(block *block) error {
	w := b.writers[block.registry]
	if w == nil {
		var err error
		if w, err = newPackWriter(b.dir, block.registry.name, b.encoder); err != nil {
			return err
		}
		b.writers[block.registry] = w
	}
	offset := w.writeBlock(block.data)
	for i, line := range block.lines {
		id, this := editionKey{block.registry, line.id}, edition{line.modified.UnixMicro(), place{offset, uint16(i)}}
		w.exported = w.exported || line.sole
		switch earlier, seen := b.editions[id]; {
		case !seen:
			w.Records++
		case earlier.modified < this.modified:
			w.superseded[earlier.place] = true
		default:
			continue
		}
		b.editions[id] = this
		if line.modified.After(w.Newest) {
			w.Newest = line.modified.UTC()
		}
		for _, k := range line.keys {
			w.index = append(w.index, indexEntry{k, this.place})
		}
	}
	return nil
}

func (b *builder) finish(ctx context.Context) ([]Pack, error) {
	b.editions = nil
	var finished []*packWriter
	for i := range registries {
		if w := b.writers[&registries[i]]; w != nil && w.exported {
			if err := w.finish(ctx); err != nil {
				return nil, err
			}
			finished = append(finished, w)
		}
	}
	if len(finished) == 0 {
		return nil, fault.AdvisoryInvalid.New("This is no export of an ecosystem that Vaglio matches (%s).", strings.Join(Ecosystems(), ", "))
	}
	var packs []Pack
	for _, w := range finished {
		w.Path = filepath.Join(b.dir, w.Ecosystem+".pack")
		if err := os.Rename(w.file.Name(), w.Path); err != nil {
			return nil, err
		}
		packs = append(packs, w.Pack)
	}
	return packs, nil
}
