// Package scanner turns an input into a sealed result and serves it until it is acknowledged.
// It runs as its own process, and knows neither the database nor the instance key.
package scanner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner/engine"
	"vaglio/internal/scanner/protocol"
)

// acknowledgedFor is how long a run is remembered after its acknowledgement, whose reply may have been lost.
const acknowledgedFor = time.Minute

// lookForEnginesEvery is how soon a program that was installed or replaced gets its test.
const lookForEnginesEvery = 10 * time.Second

// Options set a scanner up.
type Options struct {
	// StateDir holds source snapshots while they are scanned, the cache of advisory data and the canaries' results.
	StateDir string
	// SpoolDir is SpoolDir(StateDir) when empty.
	SpoolDir   string
	SpoolBytes int64
	// SpoolTime is how long a result is kept from its sealing, and a run that no worker follows.
	SpoolTime time.Duration
	// Token is what workers must present. It is empty only for a private socket, which needs none.
	Token   string
	Engines engine.Table
	Log     *slog.Logger
}

// Scanner holds the runs. They and the cursor secret last only as long as the process.
type Scanner struct {
	options      Options
	locks        []*flock.Flock
	spool        *spool
	scratch      string
	packs        packCache
	readiness    *engine.Readiness
	cursorSecret []byte

	mutex sync.Mutex
	runs  map[string]*run
}

// Open takes over the state folder and the spool, and removes what an earlier scanner left in them.
func Open(ctx context.Context, options Options) (_ *Scanner, err error) {
	s := &Scanner{
		options: options, scratch: filepath.Join(options.StateDir, "scratch"), packs: packCache(filepath.Join(options.StateDir, "advisories")),
		cursorSecret: []byte(rand.Text()), runs: map[string]*run{},
	}
	spoolDir := cmp.Or(options.SpoolDir, SpoolDir(options.StateDir))
	for _, dir := range []string{options.StateDir, spoolDir} {
		if err := s.lock(ctx, dir); err != nil {
			s.unlock()
			return nil, err
		}
	}
	if s.readiness, err = engine.OpenReadiness(options.Engines, filepath.Join(options.StateDir, "canaries")); err != nil {
		s.unlock()
		return nil, err
	}
	s.spool, err = openSpool(spoolDir, options.SpoolBytes)
	if err = errors.Join(err, os.RemoveAll(s.scratch), os.Mkdir(s.scratch, 0o700), os.MkdirAll(string(s.packs), 0o700)); err != nil {
		s.unlock()
		return nil, err
	}
	return s, nil
}

// lock waits a little, since a scanner whose worker was killed may still be on its way out.
func (s *Scanner) lock(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("cannot take %s, which another scanner may be using: %w", dir, err)
	}
	s.locks = append(s.locks, lock)
	return nil
}

func (s *Scanner) unlock() {
	for _, lock := range s.locks {
		_ = lock.Close()
	}
}

// Close stops every run and removes its files.
func (s *Scanner) Close() {
	s.mutex.Lock()
	runs := s.runs
	s.runs = map[string]*run{}
	s.mutex.Unlock()
	for _, r := range runs {
		r.stop()
	}
	if s.options.SpoolDir == "" {
		_ = os.Remove(s.spool.dir) // It stays if it holds anything that is not ours.
	}
	s.unlock()
}

// start registers a run. The same request again is the same run.
func (s *Scanner) start(id string, request protocol.Request) (*run, error) {
	identity := protocol.Identity{Run: id, Request: protocol.DigestOf(request)}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if existing := s.runs[id]; existing != nil {
		if existing.identity != identity {
			return nil, errOtherRequest()
		}
		return existing, nil
	}
	if err := s.spool.admit(); err != nil {
		return nil, err
	}
	r := newRun(s, identity, request)
	s.runs[id] = r
	return r, nil
}

func (s *Scanner) find(id string) (*run, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if r := s.runs[id]; r != nil {
		return r, nil
	}
	return nil, errNoRun()
}

// drop forgets the run once its processes and files are gone.
func (s *Scanner) drop(r *run) {
	r.stop()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.runs[r.identity.Run] == r {
		delete(s.runs, r.identity.Run)
	}
}

// TestEngines runs the engines' canaries as they become due, until ctx ends.
func (s *Scanner) TestEngines(ctx context.Context) {
	for {
		if err := s.readiness.TestDue(ctx); err != nil && ctx.Err() == nil {
			s.options.Log.Warn("an engine could not be tested", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookForEnginesEvery):
		}
	}
}

// Health says which engines are ready and how full the spool is.
func (s *Scanner) Health() protocol.Health {
	engines := s.options.Engines
	return protocol.Health{
		SpoolBytes: s.spool.usage(), SpoolCapacity: s.spool.capacity,
		Known: engines.Names(), Installed: engines.Installed(), Engines: s.readiness.Status(),
	}
}

func errNoRun() error {
	return fault.RunNotFound.New("The scanner no longer has this run. It restarted, or the run passed its time limit.")
}

func errOtherRequest() error {
	return fault.RunConflict.New("The run with this id has another request or result.")
}
