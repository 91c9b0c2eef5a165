package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"syscall"

	"vaglio/internal/model/fault"
)

// ErrRunning says that another server has the data folder.
var ErrRunning error = fault.DataDirInUse.New("another server is using this data folder; stop it, or choose another --data-dir")

// Cluster is a running PostgreSQL that this process owns.
type Cluster struct {
	folder    folder
	launcher  launcher
	serverLog *serverLog
	log       *slog.Logger
	url       string

	stop context.CancelFunc
	done chan struct{}
	err  error // Set before done closes.
}

// Start creates the data folder and the cluster if need be, and returns once PostgreSQL accepts
// connections. ctx bounds the start alone: the cluster runs until Stop.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	folder, err := folderOf(options)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return nil, fmt.Errorf("create the data folder (--data-dir): %w", err)
	}
	locks, err := folder.openLocks()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			locks.close()
		}
	}()
	if got, err := tryLock(locks.server, syscall.LOCK_EX); err != nil {
		return nil, err
	} else if !got {
		return nil, fmt.Errorf("%s: %w", folder.dataDir(), ErrRunning)
	}
	err = awaitLock(ctx, locks.owner, func() {
		options.log().Info("Waiting for another vaglio command to finish with the database")
	})
	if err != nil {
		return nil, err
	}
	return startOwned(ctx, options, folder, locks)
}

// startOwned starts PostgreSQL. The caller holds the owner lock, and all locks are released once PostgreSQL has stopped.
func startOwned(ctx context.Context, options Options, folder folder, locks locks) (*Cluster, error) {
	major, err := folder.major()
	if err != nil {
		return nil, err
	}
	account, err := folder.account()
	if err != nil {
		return nil, err
	}
	bin, err := findServer(ctx, options, major)
	if err != nil {
		return nil, err
	}
	c := &Cluster{folder: folder, serverLog: &serverLog{path: folder.path("postgres.log")}, log: options.log(), done: make(chan struct{})}
	c.launcher = launcher{bin: bin, account: account, output: c.serverLog}
	if major == 0 {
		if err := c.create(ctx); err != nil {
			return nil, err
		}
	}
	if c.url, err = folder.url(); err != nil {
		return nil, err
	}
	server, err := c.launch(ctx)
	if err != nil {
		folder.removeSocketLink()
		return nil, err
	}
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		c.err = c.supervise(ctx, server)
		folder.removeSocketLink()
		locks.close()
		close(c.done)
	}()
	return c, nil
}

// URL returns the database's address, password included. It is the same after a restart.
func (c *Cluster) URL() string { return c.url }

// Stop shuts PostgreSQL down and frees the data folder. It may be called more than once.
// After Done has closed by itself, it returns the reason.
func (c *Cluster) Stop() error {
	c.stop()
	<-c.done
	return c.err
}

// Done is closed when PostgreSQL is gone for good: stopped, or crashed and unable to start again.
func (c *Cluster) Done() <-chan struct{} { return c.done }
