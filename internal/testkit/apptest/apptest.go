// Package apptest gives a test the whole application in its own process: a fresh database, a
// worker, and a scanner on a socket. The test's package needs
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
package apptest

import (
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"vaglio/internal/model/safetext"
	"vaglio/internal/queue/job"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/service/app"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/worker/publish"
)

// Host is the host of every worker and scanner.
const Host = "test"

// patience bounds every wait, so that a broken test fails instead of hanging. Under the race detector
// on a busy machine, a job that uses up its attempts can take a minute.
const patience = 3 * time.Minute

// Options change a World. The zero value gives the product's defaults, but for a short back-off.
type Options struct {
	// Config may change the limits before the services are made.
	Config func(*app.Config)
	// Scanner may change the spool and the engines.
	Scanner func(*scanner.Options)
	// Wrap stands between the workers and the scanner.
	Wrap func(http.Handler) http.Handler
	// Publisher may change how each worker does scans.
	Publisher func(*publish.Publisher)
	// Kinds returns the jobs that each worker does beside scans.
	Kinds func(*app.App) []job.Kind
	// NoWorker leaves jobs queued until StartWorker.
	NoWorker bool
}

// World is a running application. Everything in it stops when the test ends.
type World struct {
	*app.App
	Queries *db.Queries
	Scanner *Scanner
	// StopWorker stops the worker that New started.
	StopWorker func()

	t       testing.TB
	options Options
}

// New starts a World.
func New(t testing.TB, options Options) *World {
	t.Helper()
	pool := pgtest.Pool(t)
	w := &World{Queries: db.New(pool), t: t, options: options}
	key, err := vault.Open(t.Context(), w.Queries, filepath.Join(t.TempDir(), "key"))
	Check(t, err)
	config := app.Config{
		Pool: pool, Notifier: postgres.NewNotifier(), Key: key, Log: Log(t), Version: "test",
		Limits: protocol.DefaultLimits(), JobLimits: job.DefaultLimits(), MaxReason: safetext.DefaultReasonLimit,
	}
	config.JobLimits.Backoff = time.Millisecond
	if options.Config != nil {
		options.Config(&config)
	}
	w.App = app.New(config)
	Background(t, func(ctx context.Context) { w.Notifier.Listen(ctx, pool, w.Log) })
	w.Scanner = StartScanner(t, options.Scanner, options.Wrap)
	if !options.NoWorker {
		w.StopWorker = w.StartWorker(nil)
	}
	return w
}

// Log returns a logger whose lines are shown if the test fails.
func Log(t testing.TB) *slog.Logger { return slog.New(slog.NewTextHandler(t.Output(), nil)) }

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Background runs work until the test ends or stop is called, which waits for it.
func Background(t testing.TB, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		work(ctx)
	}()
	stop = func() {
		cancel()
		<-done
	}
	t.Cleanup(stop)
	return stop
}

// Eventually waits for a state that nothing announces.
func Eventually(t testing.TB, what string, reached func() bool) {
	t.Helper()
	for until := time.Now().Add(patience); !reached(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(until) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
