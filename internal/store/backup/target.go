package backup

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
)

// startUpTables are filled by a server that was started and never used. A row in any other
// table, one added later included, is somebody's data. Each scan's job and upload has a project.
var startUpTables = []string{
	"goose_db_version", "instance", "workers", "jobs", "blobs", "blob_chunks",
	"links", "sessions", "password_attempts", // Without a user, these only serve the set-up page.
	"advisory_packs", "advisory_generations", "advisory_members", // Public data, which a first start downloads.
	"audit_events", // That download is logged. Any other act needs a user or a token, and those count.
}

const newTargetAdvice = "restore into a new --data-dir or an empty database"

// clearTarget refuses a database that holds data or is in use, and empties one that was only set up.
func clearTarget(ctx context.Context, tx pgx.Tx) error {
	names, err := tableNames(ctx, tx)
	if err != nil || len(names) == 0 {
		return err
	}
	if ours, err := isVaglios(ctx, tx); err != nil {
		return err
	} else if !ours {
		return fault.RestoreNotEmpty.New("the target has tables that are not Vaglio's, such as %s; %s", names[0].Qualified, newTargetAdvice)
	}
	// Looking before locking keeps a mistaken restore from stalling a working server.
	if err := refuseData(ctx, tx, names); err != nil {
		return err
	}
	if err := refuseServers(ctx, tx); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := tx.Exec(ctx, "LOCK TABLE "+name.Qualified); err != nil {
			return err
		}
	}
	if err := refuseData(ctx, tx, names); err != nil {
		return err
	}
	return dropSchemaContents(ctx, tx)
}

func refuseData(ctx context.Context, tx pgx.Tx, names []tableName) error {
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

// refuseServers allows a moment for the connections of a server that has just stopped.
func refuseServers(ctx context.Context, tx pgx.Tx) error {
	for range 20 {
		if found, err := tx.Exec(ctx, serverIsConnected); err != nil || found.RowsAffected() == 0 {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
	return fault.RestoreFailed.New("nothing was restored: a Vaglio process is connected to the target; stop every web process and worker first")
}
