package backup

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
)

// startUpTables can have rows in a server that was started but never used. A row in any other table,
// including tables added later, is user data that a restore must not replace. Jobs and uploads
// are safe to list here: if they belong to a scan, its project is user data.
var startUpTables = []string{
	"goose_db_version", "instance", "workers", "jobs", "blobs", "blob_chunks",
	"links", "sessions", "password_attempts", "sent_forms", // Without a user, these only serve the set-up page.
	"advisory_packs", "advisory_generations", "advisory_members", // Public data, which a first start downloads.
	"audit_events", // The download is logged. Any other event needs a user or a token, which are user data.
}

const newTargetAdvice = "restore into a new --data-dir or an empty database"

// clearTarget refuses a database that holds data or is in use, and empties one that was only set up.
func clearTarget(ctx context.Context, tx pgx.Tx) error {
	names, err := tableNames(ctx, tx)
	if err != nil || len(names) == 0 {
		return err
	}
	if ours, err := hasVaglioSchema(ctx, tx); err != nil {
		return err
	} else if !ours {
		return fault.RestoreNotEmpty.New("the target has tables that are not Vaglio's, such as %s; %s", names[0].Qualified, newTargetAdvice)
	}
	// Check once before locking the tables, so that a restore aimed at a working server by mistake does not stall it.
	if err := refuseIfNotEmpty(ctx, tx, names); err != nil {
		return err
	}
	if err := refuseIfInUse(ctx, tx); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := tx.Exec(ctx, "LOCK TABLE "+name.Qualified); err != nil {
			return err
		}
	}
	if err := refuseIfNotEmpty(ctx, tx, names); err != nil {
		return err
	}
	return dropSchemaContents(ctx, tx)
}

func refuseIfNotEmpty(ctx context.Context, tx pgx.Tx, names []tableName) error {
	for _, name := range names {
		if slices.Contains(startUpTables, name.Bare) {
			continue
		}
		var filled bool
		if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+name.Qualified+")").Scan(&filled); err != nil {
			return err
		}
		if filled {
			return fault.RestoreNotEmpty.New("the target already holds data (in %s); %s", name.Qualified, newTargetAdvice)
		}
	}
	return nil
}

const serverIsConnected = `
SELECT pg_stat_clear_snapshot();
SELECT FROM pg_stat_activity WHERE datname = current_database() AND application_name LIKE 'vaglio%' LIMIT 1`

// refuseIfInUse fails if a Vaglio process is connected. It waits a second for one that has just stopped.
func refuseIfInUse(ctx context.Context, tx pgx.Tx) error {
	for range 20 {
		if found, err := tx.Exec(ctx, serverIsConnected); err != nil || found.RowsAffected() == 0 {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fault.RestoreFailed.New("nothing was restored: a Vaglio process is connected to the target; stop every web process and worker first")
}
