// Package pipe lets the two ends of a stream work at once. With io.Pipe they take turns.
package pipe

import (
	"context"
	"errors"
	"io"
)

// ahead is how many pieces the producer may be in front.
const ahead = 4

// Reader reads what a producer sends.
type Reader struct {
	pieces chan []byte
	piece  []byte
	stop   context.CancelCauseFunc
	err    error // Set before pieces is closed.
}

var errClosed = errors.New("the reader is closed")

// Produce runs produce in a goroutine. A piece belongs to the reader once it is sent. Close the reader.
func Produce(ctx context.Context, produce func(ctx context.Context, send func(piece []byte) error) error) *Reader {
	ctx, stop := context.WithCancelCause(ctx)
	r := &Reader{pieces: make(chan []byte, ahead), stop: stop}
	go func() {
		defer close(r.pieces)
		r.err = produce(ctx, func(piece []byte) error {
			select {
			case r.pieces <- piece:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		if errors.Is(context.Cause(ctx), errClosed) {
			r.err = nil
		}
	}()
	return r
}

// ReadAhead reads from source while the caller works on what came before. Close the reader.
func ReadAhead(ctx context.Context, source io.Reader) *Reader {
	const pieceBytes = 128 << 10
	return Produce(ctx, func(_ context.Context, send func([]byte) error) (err error) {
		// Beside those that wait, one piece is being filled and one is being read. Any older one is free.
		var ring [ahead + 2][]byte
		for i := 0; err == nil; i = (i + 1) % len(ring) {
			if ring[i] == nil {
				ring[i] = make([]byte, pieceBytes)
			}
			piece, size := ring[i], 0
			// io.ReadFull would make a source that broke off look like one that ended.
			for n := 0; size < len(piece) && err == nil; size += n {
				n, err = source.Read(piece[size:])
			}
			if err := send(piece[:size]); err != nil {
				return err
			}
		}
		if err == io.EOF {
			return nil
		}
		return err
	})
}

// Read returns the producer's error, or else io.EOF, after its last piece.
func (r *Reader) Read(p []byte) (int, error) {
	for len(r.piece) == 0 {
		var more bool
		if r.piece, more = <-r.pieces; !more && r.err != nil {
			return 0, r.err
		} else if !more {
			return 0, io.EOF
		}
	}
	n := copy(p, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

// WriteTo lets io.Copy write the pieces as they are, without copying them into its buffer.
func (r *Reader) WriteTo(w io.Writer) (total int64, err error) {
	for more := true; more; r.piece, more = <-r.pieces {
		n, err := w.Write(r.piece)
		if total += int64(n); err != nil {
			return total, err
		}
	}
	return total, r.err
}

// Close stops the producer and waits for it. It returns the producer's error, unless closing caused that.
func (r *Reader) Close() error {
	r.stop(errClosed)
	for range r.pieces { // The producer closes the channel when it has ended.
	}
	return r.err
}
