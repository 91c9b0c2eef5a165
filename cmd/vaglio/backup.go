package main

import (
	"context"
	"fmt"

	"vaglio/internal/store/backup"
)

type backupCommand struct {
	File  string     `arg:"" type:"path" help:"The backup to write."`
	Store storeFlags `embed:""`
}

func (c *backupCommand) Run(ctx context.Context) error {
	summary, err := backup.Write(ctx, c.Store.cluster(quietLog()), c.Store.DatabaseURL, c.File)
	if err == nil {
		_, err = fmt.Printf("Wrote %s: %s.\nThe instance key is not in it. Keep a copy of %s somewhere else.\n", c.File, summary, c.Store.keyFile())
	}
	return err
}

type restoreCommand struct {
	File  string     `arg:"" type:"path" help:"The backup to read."`
	Store storeFlags `embed:""`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	summary, err := backup.Restore(ctx, c.Store.cluster(quietLog()), c.Store.DatabaseURL, c.File)
	if err == nil {
		_, err = fmt.Printf("Restored and verified %s.\nBefore you start the server, put the backup's instance key at %s. If it is lost, run `vaglio key replace`.\n",
			summary, c.Store.keyFile())
	}
	return err
}
