package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/postgres/cluster"
)

// Write saves the database as it is at one instant, while others go on using it.
// An empty databaseURL means the data folder's own PostgreSQL, running or not.
func Write(ctx context.Context, options cluster.Options, databaseURL, file string) (summary Summary, err error) {
	if databaseURL == "" {
		var release func() error
		if databaseURL, release, err = cluster.Attach(ctx, options); err != nil {
			return Summary{}, err
		}
		defer func() { err = errors.Join(err, release()) }()
	}
	summary, err = writeFile(file, func(out io.Writer) (Summary, error) { return dump(ctx, options, databaseURL, out) })
	if err != nil {
		return Summary{}, withCode(fault.BackupFailed, "no backup was written", err)
	}
	return summary, nil
}

// withCode wraps an error in the code, unless it has one already.
func withCode(code fault.Code, outcome string, err error) error {
	if _, ok := errors.AsType[*fault.Error](err); ok {
		return err
	}
	return code.New("%s: %w", outcome, err)
}

// dump runs pg_dump while it counts and digests the tables. Both use the same snapshot, so they agree.
func dump(ctx context.Context, options cluster.Options, databaseURL string, out io.Writer) (summary Summary, err error) {
	conn, err := connect(ctx, databaseURL)
	if err != nil {
		return Summary{}, err
	}
	defer conn.Close(ctx)
	tx, err := conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.RepeatableRead, AccessMode: pgx.ReadOnly})
	if err != nil {
		return Summary{}, err
	}
	if ours, err := hasVaglioSchema(ctx, tx); err != nil {
		return Summary{}, err
	} else if !ours {
		return Summary{}, fmt.Errorf("the database %q holds none of Vaglio's tables; check --data-dir or --database-url", conn.Config().Database)
	}
	var snapshot string
	err = tx.QueryRow(ctx, "SELECT pg_export_snapshot(), now(), current_setting('server_version_num')::int / 10000, current_schema()::text").
		Scan(&snapshot, &summary.TakenAt, &summary.Postgres, &summary.Schema)
	if err != nil {
		return Summary{}, err
	}
	program, err := cluster.ProgramFor(ctx, options, "pg_dump", summary.Postgres)
	if err != nil {
		return Summary{}, err
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		summary.Tables, err = summariseTables(ctx, tx)
		return err
	})
	group.Go(func() error { return runDump(ctx, program, snapshot, conn.Config(), out) })
	err = group.Wait()
	return summary, err
}

func runDump(ctx context.Context, program, snapshot string, config *pgx.ConnConfig, out io.Writer) error {
	// Owners, grants and the like belong to the server, and the target may be another.
	cmd := exec.CommandContext(ctx, program, "--snapshot="+snapshot, "--encoding=UTF8", "--no-password",
		"--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces", "--no-security-labels", "--no-publications", "--no-subscriptions")
	cmd.Env = append(os.Environ(), connectionVariables(config)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	sql, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// Copying here, not through cmd.Stdout, reports a full disk as such and not as pg_dump's broken pipe.
	if _, err := io.Copy(out, sql); err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return err
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("pg_dump: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return nil
}
