package web

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"vaglio/internal/testkit/apptest"
)

// outcomeOf sends the start of a request, neither sends nor reads more, and returns how the handler ended.
func outcomeOf(t *testing.T, limit time.Duration, request string, handle handler) error {
	t.Helper()
	ended := make(chan error, 1)
	server := httptest.NewServer(endStalledAnswers(limit)(endStalledUploads(limit)(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ended <- handle(w, r)
	}))))
	defer server.Close()
	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	apptest.Check(t, err)
	defer func() { _ = connection.Close() }()
	_, err = io.WriteString(connection, request)
	apptest.Check(t, err)
	return <-ended
}

func post(length int, body string) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", length, body)
}

func TestAStalledUploadEnds(t *testing.T) {
	t.Parallel()
	err := outcomeOf(t, 50*time.Millisecond, post(100, "half"), func(_ http.ResponseWriter, r *http.Request) error {
		_, err := io.ReadAll(r.Body)
		return err
	})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the read ended with %v", err)
	}
}

func TestAStalledDownloadEnds(t *testing.T) {
	t.Parallel()
	err := outcomeOf(t, 50*time.Millisecond, post(0, ""), func(w http.ResponseWriter, _ *http.Request) (err error) {
		for chunk := strings.Repeat("x", 1<<20); err == nil; {
			_, err = io.WriteString(w, chunk)
		}
		return err
	})
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the write ended with %v", err)
	}
}

func TestARequestMayWaitPastTheLimitOnceItsBodyHasArrived(t *testing.T) {
	t.Parallel()
	const limit = 500 * time.Millisecond
	err := outcomeOf(t, limit, post(5, "whole"), func(_ http.ResponseWriter, r *http.Request) error {
		// Readers often try once more after the end.
		for range 2 {
			if _, err := io.ReadAll(r.Body); err != nil {
				return err
			}
		}
		select {
		case <-r.Context().Done():
		case <-time.After(2 * limit):
		}
		return r.Context().Err()
	})
	if err != nil {
		t.Errorf("the request ended with %v", err)
	}
}
