package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// restartTimeout is how long Vaglio keeps trying to restart a crashed PostgreSQL.
var restartTimeout = time.Minute

// supervise keeps PostgreSQL running until ctx ends.
func (c *Cluster) supervise(ctx context.Context, server *process) error {
	for {
		select {
		case <-ctx.Done():
			if err := server.stop(); err != nil {
				return c.serverLog.errorWithOutput("PostgreSQL did not stop cleanly", err)
			}
			return nil
		case <-time.After(time.Hour):
			// Renew the socket's link, because many systems delete old files in /tmp.
			if _, err := c.folder.socketFolder(); err != nil {
				c.log.Error("PostgreSQL's socket may be out of reach", "error", err)
			}
		case <-server.exited:
			c.log.Warn("PostgreSQL stopped; starting it again", "cause", server.err, "log", c.serverLog.path)
			var err error
			if server, err = c.relaunch(ctx); server == nil {
				return err
			}
		}
	}
}

// relaunch returns neither a process nor an error when ctx ends first.
func (c *Cluster) relaunch(ctx context.Context) (*process, error) {
	deadline := time.Now().Add(restartTimeout)
	for {
		server, err := c.launch(ctx)
		if err == nil || time.Now().After(deadline) {
			return server, err
		}
		select {
		case <-ctx.Done():
			return nil, nil
		case <-time.After(time.Second):
			c.log.Warn("PostgreSQL did not start; trying again", "error", err)
		}
	}
}

// launch starts PostgreSQL and waits for it, for as long as its crash recovery takes.
func (c *Cluster) launch(ctx context.Context) (*process, error) {
	dir, err := os.Open(c.folder.cluster())
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	path, err := c.launcher.pathFor(dir)
	if err != nil {
		return nil, err
	}
	if err := c.stopEarlierServer(ctx, dir, path); err != nil {
		return nil, err
	}
	c.serverLog.clearRecent()
	server, err := c.launcher.start(dir, "postgres", append([]string{"-D", path}, fixedSettings...)...)
	if err != nil {
		return nil, c.serverLog.errorWithOutput("PostgreSQL could not start", err)
	}
	err = poll(ctx, func() (bool, error) {
		select {
		case <-server.exited:
			return false, c.serverLog.errorWithOutput("PostgreSQL could not start", cmp.Or(server.err, errors.New("it exited")))
		default:
			state := c.folder.postmaster()
			return state.pid == strconv.Itoa(server.Pid) && state.status == "ready", nil
		}
	})
	if err != nil {
		_ = server.stop()
		return nil, err
	}
	return server, nil
}

// stopEarlierServer stops what is left of an earlier start. Every PostgreSQL process inherits the lock on
// the cluster's folder, so getting that lock proves that all have exited. PostgreSQL's own lock files are
// then deleted: another program may have their process id by now, which would block every start.
func (c *Cluster) stopEarlierServer(ctx context.Context, dir *os.File, path string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stopTimeout,
		fmt.Errorf("processes of an earlier PostgreSQL still use %s and do not stop", dir.Name()))
	defer cancel()
	err := awaitLock(ctx, dir, func() {
		// This fails when only the children of a killed server are left. They leave by themselves.
		_ = c.launcher.run(ctx, dir, "pg_ctl", "stop", "--pgdata="+path, "--mode=fast", "--no-wait", "--silent")
	})
	if err != nil {
		return err
	}
	if c.folder.postmaster().socketFolder != "." {
		return nil // Someone may have started PostgreSQL by hand, without the lock. PostgreSQL checks that file itself.
	}
	return errors.Join(
		os.RemoveAll(filepath.Join(dir.Name(), "postmaster.pid")),
		os.RemoveAll(filepath.Join(dir.Name(), socketName+".lock")))
}
