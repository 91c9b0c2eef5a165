package scanner

import (
	"bufio"
	"cmp"
	"io"
	"os"
	"slices"
	"sync"
)

const (
	// A run with more drafts than draftMemory moves them, a batch at a time, to an unlinked temporary file.
	draftMemory = 40 << 20
	draftBlock  = 1 << 20
	// Reading past a gap of up to readAcross bytes is quicker than another read.
	readAcross = 4 << 10
)

// draftStore keeps encoded drafts from their arrival until they are sealed in another order.
type draftStore struct {
	scratch string
	batches []*batch
	// pending is the last batch's next block.
	pending []byte
	// size counts all bytes, and spilled those that are in the file or on their way there.
	size, spilled int64
	file          *os.File
	writing       sync.WaitGroup
	writeErr      error
}

// batch is the records that arrived between two spills.
type batch struct {
	// blocks is nil once the records are in the file.
	blocks []string
	// offsets are by index: a block's number and the place in it, or else a place in the file.
	offsets []int64
	// order has each record's group in its high 32 bits and its index in the low ones.
	order []uint64
	sizes []uint32
}

// stored says where a record is.
type stored struct{ batch, index, size uint32 }

// compare orders records by their arrival.
func (a stored) compare(b stored) int {
	return cmp.Or(cmp.Compare(a.batch, b.batch), cmp.Compare(a.index, b.index))
}

// add takes a record. Those of one group are likely to be read together, so the file has them side by side.
func (s *draftStore) add(record []byte, group uint32) (stored, error) {
	if s.batches == nil {
		s.batches = []*batch{{}}
	}
	if len(s.pending)+len(record) > draftBlock {
		// Once there is a file, one batch is being written while the next fills.
		if s.closeBlock(); s.size >= draftMemory && s.size-s.spilled >= draftMemory/2 {
			if err := s.spill(); err != nil {
				return stored{}, err
			}
		}
	}
	last := s.batches[len(s.batches)-1]
	index := len(last.offsets)
	last.offsets = append(last.offsets, int64(len(last.blocks))<<32+int64(len(s.pending)))
	last.order = append(last.order, uint64(group)<<32|uint64(index))
	last.sizes = append(last.sizes, uint32(len(record)))
	s.pending, s.size = append(s.pending, record...), s.size+int64(len(record))
	return stored{uint32(len(s.batches) - 1), uint32(index), uint32(len(record))}, nil
}

func (s *draftStore) closeBlock() {
	if len(s.batches) > 0 {
		last := s.batches[len(s.batches)-1]
		last.blocks, s.pending = append(last.blocks, string(s.pending)), s.pending[:0]
	}
}

// spill has another core write the last batch while a new one fills.
func (s *draftStore) spill() (err error) {
	if s.writing.Wait(); s.writeErr != nil {
		return s.writeErr
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.scratch, "drafts-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	full, at := s.batches[len(s.batches)-1], s.spilled
	s.batches, s.spilled = append(s.batches, new(batch)), s.size
	s.writing.Go(func() { s.writeErr = full.moveTo(s.file, at) })
	return nil
}

func (b *batch) moveTo(file *os.File, at int64) error {
	slices.Sort(b.order)
	out := bufio.NewWriterSize(io.NewOffsetWriter(file, at), draftBlock)
	for _, key := range b.order {
		index := uint32(key)
		record := b.record(index, b.sizes[index])
		b.offsets[index], at = at, at+int64(len(record))
		_, _ = out.WriteString(record) // Flush has the error.
	}
	*b = batch{offsets: b.offsets}
	return out.Flush()
}

func (b *batch) record(index, size uint32) string {
	offset := b.offsets[index]
	return b.blocks[offset>>32][uint32(offset):][:size]
}

// finish must come between the last add and the first read.
func (s *draftStore) finish() error {
	s.closeBlock()
	s.writing.Wait()
	return s.writeErr
}

// read returns the records in the order asked for. It is safe for concurrent use.
func (s *draftStore) read(wanted []stored) ([]string, error) {
	type request struct {
		start, end int64
		position   int
	}
	records, requests := make([]string, len(wanted)), []request(nil)
	for i, w := range wanted {
		if b := s.batches[w.batch]; b.blocks != nil {
			records[i] = b.record(w.index, w.size)
		} else {
			requests = append(requests, request{b.offsets[w.index], b.offsets[w.index] + int64(w.size), i})
		}
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.start, b.start) })
	var buffer []byte
	for len(requests) > 0 {
		n := 1
		for n < len(requests) && requests[n].start-requests[n-1].end <= readAcross {
			n++
		}
		start, size := requests[0].start, int(requests[n-1].end-requests[0].start)
		buffer = slices.Grow(buffer[:0], size)[:size]
		if _, err := s.file.ReadAt(buffer, start); err != nil {
			return nil, err
		}
		for _, r := range requests[:n] {
			records[r.position] = string(buffer[r.start-start : r.end-start])
		}
		requests = requests[n:]
	}
	return records, nil
}

func (s *draftStore) close() {
	if s.writing.Wait(); s.file != nil {
		_ = s.file.Close()
	}
}
