package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// create makes the cluster beside its final place and renames it, so that an interrupted
// initdb leaves nothing that looks like data.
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
	if err := give(c.launcher.account, stagedPassword, staging); err != nil {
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
	if err := errors.Join(appendDurably(c.folder.passwordFile(), password), flush(string(c.folder))); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(staging, "data"), c.folder.cluster()); err != nil {
		return err
	}
	return flush(string(c.folder), c.folder.dataDir())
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
	path, err := c.launcher.reach(dir)
	if err != nil {
		return err
	}
	c.serverLog.forget()
	err = c.launcher.run(ctx, dir, "initdb", "--pgdata="+path+"/data", "--pwfile="+path+"/password", "--username="+role,
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C", "--data-checksums", "--no-instructions")
	if err != nil {
		return c.serverLog.explain("PostgreSQL could not create its cluster", err)
	}
	return nil
}

// removeAbandoned waits for the initdb of an owner that died, and removes what it left.
func removeAbandoned(ctx context.Context, staging string) error {
	if dir, err := os.Open(staging); err == nil {
		defer dir.Close()
		if err := awaitLock(ctx, dir, func() {}); err != nil {
			return err
		}
	}
	return os.RemoveAll(staging)
}
