package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// create runs initdb in a staging folder and then moves the cluster into place, so that an
// interrupted initdb leaves nothing that looks like a database.
func (c *Cluster) create(ctx context.Context) error {
	staging := c.folder.path("creating")
	if err := removeAbandoned(ctx, staging); err != nil {
		return err
	}
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(staging)

	password, stagedPassword := rand.Text(), filepath.Join(staging, "password")
	if err := appendDurably(stagedPassword, password); err != nil {
		return err
	}
	if err := chownTo(c.launcher.account, stagedPassword, staging); err != nil {
		return err
	}
	if err := c.initdb(ctx, staging); err != nil {
		return err
	}
	if err := appendDurably(filepath.Join(staging, "data", "postgresql.conf"), tuning); err != nil {
		return err
	}
	if err := os.RemoveAll(c.folder.passwordFile()); err != nil {
		return err
	}
	if err := errors.Join(appendDurably(c.folder.passwordFile(), password), syncFolders(string(c.folder))); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(staging, "data"), c.folder.cluster()); err != nil {
		return err
	}
	return syncFolders(string(c.folder), c.folder.dataDir())
}

func (c *Cluster) initdb(ctx context.Context, staging string) error {
	dir, err := os.Open(staging)
	if err != nil {
		return err
	}
	defer dir.Close()
	if _, err := tryLock(dir, syscall.LOCK_EX); err != nil {
		return err
	}
	path, err := c.launcher.pathFor(dir)
	if err != nil {
		return err
	}
	c.serverLog.clearRecent()
	err = c.launcher.run(ctx, dir, "initdb", "--pgdata="+path+"/data", "--pwfile="+path+"/password", "--username="+role,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--data-checksums", "--no-instructions")
	if err != nil {
		return c.serverLog.errorWithOutput("PostgreSQL could not create its cluster", err)
	}
	return nil
}

// removeAbandoned deletes a staging folder left by a process that died, after waiting for its initdb to exit.
func removeAbandoned(ctx context.Context, staging string) error {
	if dir, err := os.Open(staging); err == nil {
		defer dir.Close()
		if err := awaitLock(ctx, dir, func() {}); err != nil {
			return err
		}
	}
	return os.RemoveAll(staging)
}
