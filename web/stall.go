package web

import (
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	// stallLimit is how long a client may send or take nothing. A transfer that moves may last any time.
	stallLimit = time.Minute
	// writeStep is the most that a client must take within the limit.
	writeStep = 64 << 10
)

// endStalledAnswers fails a write that the client does not take in time.
func endStalledAnswers(limit time.Duration) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(&timedWriter{w, http.NewResponseController(w), limit}, r)
		})
	}
}

// endStalledUploads fails a read for which the client sends nothing in time.
func endStalledUploads(limit time.Duration) func(http.Handler) http.Handler {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Body != http.NoBody {
				body := &timedBody{ReadCloser: r.Body, control: http.NewResponseController(w), limit: limit}
				// This also covers a body that the handler refuses, which net/http then reads.
				body.extend()
				// net/http must still find its own body in the original request.
				r = r.WithContext(r.Context())
				r.Body = body
			}
			next.ServeHTTP(w, r)
		})
	}
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	limit   time.Duration
}

func (w *timedWriter) Write(content []byte) (written int, err error) {
	for step := range slices.Chunk(content, writeStep) {
		_ = w.control.SetWriteDeadline(time.Now().Add(w.limit))
		n, err := w.ResponseWriter.Write(step)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (w *timedWriter) Flush() { _ = w.control.Flush() }

func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

type timedBody struct {
	io.ReadCloser
	control *http.ResponseController
	limit   time.Duration
	// ended is why the body can be read no further.
	ended error
}

func (b *timedBody) extend() { _ = b.control.SetReadDeadline(time.Now().Add(b.limit)) }

// Read sets no deadline after the body's end, where net/http has lifted it and a new one would cancel a request that waits for its scan.
func (b *timedBody) Read(buffer []byte) (n int, err error) {
	if b.ended == nil {
		b.extend()
		n, b.ended = b.ReadCloser.Read(buffer)
	}
	return n, b.ended
}
