package apptest

import (
	"context"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"vaglio/internal/scanner"
	"vaglio/internal/scanner/protocol"
)

// Scanner is a real scanner behind a socket.
type Scanner struct {
	Client  *protocol.Client
	Options scanner.Options

	t       testing.TB
	mutex   sync.Mutex
	service *scanner.Scanner
	handler http.Handler
}

// StartScanner starts a scanner that lasts until the test ends. change and wrap may be nil.
func StartScanner(t testing.TB, change func(*scanner.Options), wrap func(http.Handler) http.Handler) *Scanner {
	t.Helper()
	dir, err := os.MkdirTemp("", "vaglio-") // A test's own folder can be too long for a socket.
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &Scanner{t: t, Options: scanner.Options{
		StateDir: filepath.Join(dir, "state"), SpoolDir: filepath.Join(dir, "spool"), SpoolBytes: 1 << 30, SpoolTime: time.Hour, Log: Log(t),
	}}
	if change != nil {
		change(&s.Options)
	}
	s.Restart()
	var handler http.Handler = http.HandlerFunc(s.serve)
	if wrap != nil {
		handler = wrap(handler)
	}
	socket := filepath.Join(dir, "socket")
	listener, err := net.Listen("unix", socket)
	Check(t, err)
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(listener) }()
	s.Client, err = protocol.NewClient("unix://"+Host+socket, s.Options.Token, Host)
	Check(t, err)
	t.Cleanup(func() {
		s.Client.Close()
		_ = server.Close()
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.service.Close()
	})
	return s
}

func (s *Scanner) serve(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	handler := s.handler
	s.mutex.Unlock()
	handler.ServeHTTP(w, r)
}

// Restart replaces the scanner, at the same address, with one that knows none of its runs. Any goroutine may call it.
func (s *Scanner) Restart() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.service != nil {
		s.service.Close()
	}
	service, err := scanner.Open(context.Background(), s.Options)
	if err != nil {
		s.t.Errorf("start the scanner: %v", err)
		return
	}
	s.service, s.handler = service, service.Handler()
}

// Spooled lists the files in the spool.
func (s *Scanner) Spooled() []string {
	files, _ := filepath.Glob(filepath.Join(s.Options.SpoolDir, "*")) // The pattern is well-formed.
	return files
}
