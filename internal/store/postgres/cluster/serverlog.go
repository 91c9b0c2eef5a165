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

// serverLog writes PostgreSQL's output to a rotated file, and keeps the latest part in memory for error messages.
type serverLog struct {
	path string

	mu     sync.Mutex
	recent []byte
}

// Write never fails, so that a full disk neither blocks PostgreSQL nor hides its error message.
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

func (l *serverLog) clearRecent() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.recent = nil
}

// errorWithOutput returns an error that quotes PostgreSQL's output since the last clearRecent.
func (l *serverLog) errorWithOutput(what string, cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fault.PostgresFailed.New("%s: %w\n%s", what, cause, strings.TrimSpace(string(l.recent)))
}
