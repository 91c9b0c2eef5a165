// Package cluster runs Vaglio's own PostgreSQL in the data folder: on a Unix socket only,
// unprivileged, restarted when it crashes and stopped when its owner dies.
package cluster

import (
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
)

// Options says where the data lives and where PostgreSQL's programs come from.
type Options struct {
	// DataDir is Vaglio's data folder. Empty means DefaultDataDir.
	DataDir string
	// BinDir, when set, is the only place searched for the programs (--postgres-bin).
	BinDir string
	// Mirror replaces the address that the programs are downloaded from (--postgres-mirror).
	Mirror string
	// Offline forbids the download.
	Offline bool
	// Log receives messages about downloads, waits and restarts. It may be nil.
	Log *slog.Logger
}

func (o Options) log() *slog.Logger {
	if o.Log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return o.Log
}

// DefaultDataDir returns the data folder of an operator who names none.
func DefaultDataDir() string {
	if isRoot() {
		return "/var/lib/vaglio"
	}
	if base := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "vaglio")
	}
	home, err := os.UserHomeDir()
	switch {
	case err != nil:
		return "vaglio-data"
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support", "vaglio")
	default:
		return filepath.Join(home, ".local", "share", "vaglio")
	}
}

func isRoot() bool { return os.Geteuid() == 0 }
