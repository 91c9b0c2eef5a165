package advisory

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"vaglio/internal/model/fault"
)

// resumable reads a download, and asks for the rest whenever the connection breaks after some progress.
type resumable struct {
	get      func(http.Header) (*http.Response, io.Reader, error)
	response *http.Response
	content  io.Reader
	// read counts the bytes so far, and start is where the current response began.
	read, start int64
	etag        string
	size        int64
}

func (r *resumable) Read(buffer []byte) (int, error) {
	n, err := r.content.Read(buffer)
	r.read += int64(n)
	if fault.Is(err, fault.AdvisoryUnreachable) && r.resume() {
		return n, nil
	}
	return n, err
}

// resume takes only the exact rest of the same file. Anything else is left to the job's next attempt.
func (r *resumable) resume() bool {
	if strong := strings.HasPrefix(r.etag, `"`); !strong || r.read == r.start || r.read >= r.size {
		return false
	}
	response, content, err := r.get(http.Header{"Range": {fmt.Sprintf("bytes=%d-", r.read)}, "If-Range": {r.etag}})
	if err != nil {
		return false
	}
	if response.StatusCode != http.StatusPartialContent || response.Header.Get("ETag") != r.etag ||
		response.Header.Get("Content-Range") != fmt.Sprintf("bytes %d-%d/%d", r.read, r.size-1, r.size) {
		_ = response.Body.Close()
		return false
	}
	r.close()
	r.response, r.content, r.start = response, content, r.read
	return true
}

func (r *resumable) close() { _ = r.response.Body.Close() }
