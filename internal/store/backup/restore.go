package backup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/postgres/cluster"
)

// Restore loads a backup into a database that holds no data. It commits only after verifying every table.
// An empty databaseURL means the data folder's own PostgreSQL, which is created if need be.
func Restore(ctx context.Context, options cluster.Options, databaseURL, file string) (summary Summary, err error) {
	const outcome = "nothing was restored"
	if summary, err = inspect(ctx, file); err != nil {
		return Summary{}, withCode(fault.RestoreFailed, outcome, err)
	}
	if databaseURL == "" {
		var own *cluster.Cluster
		if own, err = cluster.Start(ctx, options); err != nil {
			return Summary{}, err
		}
		defer func() { err = errors.Join(err, own.Stop()) }()
		databaseURL = own.URL()
	}
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return Summary{}, withCode(fault.RestoreFailed, outcome, err)
	}
	defer conn.Close(ctx) // Rolls back what was not committed.
	tx, err := load(ctx, conn, file, summary)
	if err != nil {
		return Summary{}, withCode(fault.RestoreFailed, outcome, err)
	}
	if err := tx.Commit(context.WithoutCancel(ctx)); err != nil {
		return Summary{}, fault.RestoreFailed.New(
			"the commit was not confirmed, so the target holds either all of the backup or none; restore again, which is refused if it holds all: %w", err)
	}
	return summary, nil
}

// load restores and verifies the backup, and returns the transaction without committing it.
func load(ctx context.Context, conn *pgx.Conn, file string, summary Summary) (pgx.Tx, error) {
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return nil, err
	}
	if err := clearTarget(ctx, tx); err != nil {
		return nil, err
	}
	if err := readFile(file, func(sql *bufio.Reader) error { return replay(ctx, conn.PgConn(), sql) }); err != nil {
		return nil, err
	}
	if err := verify(ctx, tx, summary); err != nil {
		return nil, err
	}
	for _, table := range summary.Tables {
		if _, err := tx.Exec(ctx, "ANALYZE "+table.Name); err != nil {
			return nil, err
		}
	}
	return tx, nil
}

func verify(ctx context.Context, tx pgx.Tx, summary Summary) error {
	// The dump emptied the search path.
	if _, err := tx.Exec(ctx, "RESET search_path"); err != nil {
		return err
	}
	var schema string
	if err := tx.QueryRow(ctx, "SELECT coalesce(current_schema()::text, '')").Scan(&schema); err != nil {
		return err
	}
	if schema != summary.Schema {
		return fmt.Errorf("the backup keeps its tables in the schema %q and the target looks in %q: add search_path=%s to --database-url",
			summary.Schema, schema, summary.Schema)
	}
	tables, err := summariseTables(ctx, tx)
	if err != nil {
		return err
	}
	for _, want := range summary.Tables {
		if !slices.Contains(tables, want) {
			return fault.BackupDamaged.New("nothing was restored: %s does not match the %d rows and the digest that the backup recorded", want.Name, want.Rows)
		}
	}
	if len(tables) != len(summary.Tables) {
		return fault.BackupDamaged.New("nothing was restored: the backup recorded %d tables and holds %d", len(summary.Tables), len(tables))
	}
	return nil
}
