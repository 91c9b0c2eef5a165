// Package blob stores byte streams of any length in PostgreSQL, a chunk at a time.
package blob

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/store/db"
)

const (
	// Every chunk but the last has this size. The last is always smaller, even empty, so a reader can tell that the blob is whole.
	chunkSize = 1 << 20
	// abandonedAfter is how long after its last write an unlinked blob is deleted.
	abandonedAfter = time.Hour
)

// ErrLost is returned when part of a blob is gone.
var ErrLost = errors.New("part of the stored data is gone")

// Writer stores a blob. The blob is temporary until Link attaches it to the row that owns it.
//
// Each chunk is committed by itself, so a slow upload holds no transaction open. One chunk is
// written in the background while the next one fills.
type Writer struct {
	ctx      context.Context
	queries  *db.Queries
	id       int64
	position int32
	chunk    []byte
	spare    []byte
	storing  chan error
	err      error
}

// NewWriter returns a Writer that stores its chunks through queries.
func NewWriter(ctx context.Context, queries *db.Queries) *Writer {
	return &Writer{ctx: ctx, queries: queries, chunk: []byte{}}
}

func (w *Writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), chunkSize-len(w.chunk))
		w.chunk, rest = append(w.chunk, rest[:n]...), rest[n:]
		if len(w.chunk) < chunkSize {
			break
		}
		if err := w.Wait(); err != nil {
			return 0, err
		}
		full, storing := w.chunk, make(chan error, 1)
		w.chunk, w.spare, w.storing = w.spare[:0], full, storing
		go func() { storing <- w.store(w.queries, full, false) }()
	}
	return len(p), nil
}

// Wait returns once the full chunks are stored. Call it before opening the transaction for Link,
// which might otherwise hold the pool's last connection while a chunk waits for one.
func (w *Writer) Wait() error {
	if w.storing != nil {
		w.err, w.storing = <-w.storing, nil
	}
	return w.err
}

// Link stores the last chunk and makes the blob permanent, in the transaction that creates its owner. It returns the blob's id.
func (w *Writer) Link(tx *db.Queries) (int64, error) {
	if err := w.Wait(); err != nil {
		return 0, err
	}
	err := w.store(tx, append([]byte{}, w.chunk...), true)
	return w.id, err
}

// Discard removes the blob unless its link was committed.
func (w *Writer) Discard() {
	_ = w.Wait()
	if w.spare != nil { // At least one chunk was committed before Link.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), 5*time.Second)
		defer cancel()
		_ = w.queries.BlobDiscard(ctx, w.id) // If this fails, Sweep deletes it later.
	}
}

func (w *Writer) store(queries *db.Queries, data []byte, linked bool) (err error) {
	if w.position == 0 {
		w.id, err = queries.BlobCreate(w.ctx, data, linked)
	} else {
		var stored int64
		stored, err = queries.BlobAppend(w.ctx, db.BlobAppendParams{ID: w.id, Position: w.position, Linked: linked, Data: data})
		if err == nil && stored == 0 {
			err = ErrLost
		}
	}
	w.position++
	return err
}

// Store writes all of r as a linked blob, inside the owner's transaction.
func Store(ctx context.Context, tx *db.Queries, r io.Reader) (int64, error) {
	w := NewWriter(ctx, tx)
	if _, err := io.Copy(w, r); err != nil {
		return 0, errors.Join(err, w.Wait())
	}
	return w.Link(tx)
}

// Sweep deletes unlinked blobs that nobody is writing any more.
func Sweep(ctx context.Context, queries *db.Queries) error {
	_, err := queries.BlobsSweep(ctx, abandonedAfter)
	return err
}

// Reader reads a linked blob.
type Reader struct {
	ctx      context.Context
	queries  *db.Queries
	id       int64
	position int32
	chunk    []byte
	last     bool
}

// NewReader returns a Reader at the blob's start.
func NewReader(ctx context.Context, queries *db.Queries, id int64) *Reader {
	return &Reader{ctx: ctx, queries: queries, id: id}
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(r.chunk) == 0 {
		if r.last {
			return 0, io.EOF
		}
		chunk, err := r.queries.BlobChunk(r.ctx, r.id, r.position)
		if errors.Is(err, pgx.ErrNoRows) {
			return 0, ErrLost
		} else if err != nil {
			return 0, err
		}
		r.chunk, r.last, r.position = chunk, len(chunk) < chunkSize, r.position+1
	}
	n := copy(p, r.chunk)
	r.chunk = r.chunk[n:]
	return n, nil
}
