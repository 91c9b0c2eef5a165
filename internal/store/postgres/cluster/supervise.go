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

// restartPatience is how long a crashed PostgreSQL may go on failing to start.
var restartPatience = time.Minute

// supervise keeps PostgreSQL running until ctx ends.
func (c *Cluster) supervise(ctx context.Context, server *process) error {
	for {
		select {
		case <-ctx.Done():
			if err := server.stop(); err != nil {
				return c.serverLog.explain("PostgreSQL did not stop cleanly", err)
			}
			return nil
		case <-time.After(time.Hour):
			// Systems clear old names out of /tmp.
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
	deadline := time.Now().Add(restartPatience)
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
	path, err := c.launcher.reach(dir)
	if err != nil {
		return nil, err
	}
	if err := c.clearPredecessor(ctx, dir, path); err != nil {
		return nil, err
	}
	c.serverLog.forget()
	server, err := c.launcher.start(dir, "postgres", append([]string{"-D", path}, fixedSettings...)...)
	if err != nil {
		return nil, c.serverLog.explain("PostgreSQL could not start", err)
	}
	err = poll(ctx, func() (bool, error) {
		select {
		case <-server.exited:
			return false, c.serverLog.explain("PostgreSQL could not start", cmp.Or(server.err, errors.New("it exited")))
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

// clearPredecessor locks the cluster's folder, which proves that every process of an earlier
// start has gone. PostgreSQL's own lock files can then go too: they hold a process id that
// may have been given to another program since, and would block the start for ever.
func (c *Cluster) clearPredecessor(ctx context.Context, dir *os.File, path string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, stopPatience,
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
		return nil // Perhaps started by hand, without our lock: PostgreSQL judges that file itself.
	}
	return errors.Join(
		os.RemoveAll(filepath.Join(dir.Name(), "postmaster.pid")),
		os.RemoveAll(filepath.Join(dir.Name(), socketName+".lock")))
}
