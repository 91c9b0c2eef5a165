package main

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/service/audit"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/vault"
)

type keyCommands struct {
	Generate keyGenerateCommand `cmd:"" help:"Write a new instance key, for processes on several hosts to share."`
	Replace  keyReplaceCommand  `cmd:"" help:"Make the database accept another key, when its own is lost. Stop the servers first."`
}

type keyGenerateCommand struct {
	File string `arg:"" type:"path" help:"Where to write it. An existing file is never replaced."`
}

func (c *keyGenerateCommand) Run() error { return vault.Generate(c.File) }

type keyReplaceCommand struct {
	Store storeFlags `embed:""`
}

func (c *keyReplaceCommand) Run(ctx context.Context) error {
	return c.Store.withPool(ctx, func(pool *pgxpool.Pool) error {
		var replaced bool
		var pending int64
		err := postgres.InTx(ctx, pool, func(transaction pgx.Tx) (err error) {
			tx := db.New(transaction)
			if replaced, err = vault.Replace(ctx, tx, c.Store.keyFile()); err != nil || !replaced {
				return err
			}
			if pending, err = tx.JobsWithInput(ctx); err != nil {
				return err
			}
			return audit.Record(ctx, tx, auth.Operator().Did("key.replace", nil, "%d pending uploads were lost.", pending))
		})
		if err != nil {
			return err
		}
		if !replaced {
			_, err = fmt.Printf("%s is already the database's key. To replace it, move the file away and run this again.\n", c.Store.keyFile())
			return err
		}
		_, err = fmt.Printf(`%s is now the instance key. Give it to every web and worker process.
All findings and decisions still open. What is lost:
  - Pending uploads: %d. Their scans will fail; submit them again.
  - The link between old and new fingerprints. The next scan's findings are all new,
    and earlier decisions cannot be reapplied to them.
  - The URLs and secrets of webhooks. An admin must set those again.
  - The Advisor's key, if an admin entered one. Enter it again.
`, c.Store.keyFile(), pending)
		return err
	})
}
