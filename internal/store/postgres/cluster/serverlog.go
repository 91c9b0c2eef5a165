package cluster

import (
	"os"
	"strings"
	"sync"

	"vaglio/internal/model/fault"
)

const (
	maxLogSize = 1 << 20 // Of the log, and of the one older file that is kept.
	recentSize = 2 << 10
)

// serverLog keeps PostgreSQL's output in two bounded files, and its last words for errors.
type serverLog struct {
	path string

	mu     sync.Mutex
	recent []byte
}

// Write never fails: a full disk must not block PostgreSQL's output or hide its complaint.
func (l *serverLog) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = append(l.recent, text...)
	l.recent = l.recent[max(0, len(l.recent)-recentSize):]

	if info, err := os.Stat(l.path); err == nil && info.Size()+int64(len(text)) > maxLogSize {
		_ = os.Rename(l.path, l.path+".1")
	}
	if file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		_, _ = file.Write(text)
		_ = file.Close()
	}
	return len(text), nil
}

func (l *serverLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = nil
}

// explain adds what PostgreSQL has said since forget.
func (l *serverLog) explain(what string, cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fault.PostgresFailed.New("%s: %w\n%s", what, cause, strings.TrimSpace(string(l.recent)))
}
