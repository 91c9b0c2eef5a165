package db

import (
	"context"
	"errors"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/store/postgres"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlannerSettingsApplyOnlyToQueriesThatNeedThem(t *testing.T) {
	const settings = "SELECT current_setting('enable_seqscan') || ' ' || current_setting('plan_cache_mode')"
	const onBulkTable = settings + " WHERE NOT EXISTS (SELECT FROM findings)"
	ctx, pool := t.Context(), pgtest.Pool(t)
	tx, err := pool.Begin(ctx)
	check(t, err)
	defer tx.Rollback(ctx)

	for name, conn := range map[string]indexedConn{"pool": {pool}, "transaction": {tx}} {
		for sql, want := range map[string]string{onBulkTable: "off force_generic_plan", settings: "on auto"} {
			var byRow, byBatch, after string
			check(t, conn.QueryRow(ctx, sql).Scan(&byRow))
			rows, _ := conn.Query(ctx, sql)
			byRows, err := pgx.CollectExactlyOneRow(rows, pgx.RowTo[string])
			check(t, err)
			batch := new(pgx.Batch)
			batch.Queue(sql)
			results := conn.SendBatch(ctx, batch)
			check(t, errors.Join(results.QueryRow().Scan(&byBatch), results.Close()))
			check(t, conn.QueryRow(ctx, settings).Scan(&after))
			if byRow != want || byRows != want || byBatch != want || after != "on auto" {
				t.Errorf("in a %s, %q ran under %q, %q and %q, and left %q", name, sql, byRow, byRows, byBatch, after)
			}
		}
	}
}

func TestQueriesOnBulkTablesReportErrorsAndFreeTheirConnection(t *testing.T) {
	pool := pgtest.Pool(t)
	conn := indexedConn{pool}
	_, err := pool.Exec(t.Context(), "CREATE TABLE checked_at_commit (n integer UNIQUE DEFERRABLE INITIALLY DEFERRED)")
	check(t, err)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()

	for name, run := range map[string]func(ctx context.Context, sql string) error{
		"Exec": func(ctx context.Context, sql string) error {
			_, err := conn.Exec(ctx, sql)
			return err
		},
		"QueryRow": func(ctx context.Context, sql string) error { return conn.QueryRow(ctx, sql).Scan(new(int)) },
		"Query": func(ctx context.Context, sql string) error {
			rows, _ := conn.Query(ctx, sql)
			_, err := pgx.CollectRows(rows, pgx.RowTo[int])
			return err
		},
	} {
		if err := run(t.Context(), "SELECT 1 / count(*) FROM findings"); err == nil {
			t.Errorf("%s hid a division by zero", name)
		}
		if err := run(t.Context(), "SELECT no_such_column FROM findings"); err == nil {
			t.Errorf("%s hid an invalid query", name)
		}
		const failsAtCommit = "INSERT INTO checked_at_commit SELECT (SELECT count(*) FROM findings) FROM generate_series(1, 2) RETURNING n"
		if err := run(t.Context(), failsAtCommit); !postgres.IsDuplicate(err) {
			t.Errorf("%s gave %v for a commit that failed", name, err)
		}
		if err := run(cancelled, "SELECT count(*) FROM findings"); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v after its context ended", name, err)
		}
	}
	if err := conn.QueryRow(t.Context(), "SELECT id FROM findings").Scan(new(int)); !errors.Is(err, pgx.ErrNoRows) {
		t.Errorf("no rows gave %v", err)
	}
	if held := pool.Stat().AcquiredConns(); held != 0 {
		t.Errorf("%d connections were not returned", held)
	}
}
