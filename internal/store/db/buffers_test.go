package db

import (
	"cmp"
	"errors"
	"math"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/testkit/pgtest"
)

// mostBuffers is how many 8 KiB pages of tables and indexes one query may touch.
// Reading any seeded table whole takes at least twice that, as TestTheSeededTablesAreLargeEnough checks.
const mostBuffers = 60

// rowsOf drops a query's result. Finding nothing is an answer too.
func rowsOf[T any](_ T, err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return nil
	}
	return err
}

// Every stage uses the same connection, so each starts with the plans that the one before it cached.
func TestQueriesReadFewBuffers(t *testing.T) {
	conn, seed := connect(t)
	for _, stage := range []struct{ name, seed string }{
		{"while the database is tiny", seedSmallProject + "; ANALYZE"},
		{"after a large publication, before ANALYZE", seedLargeScan},
		{"after years of scans", seedHistory + "; ANALYZE"},
	} {
		seed(stage.seed)
		for name, run := range boundedQueries(t.Context()) {
			if read, budget := mostBuffersRead(t, conn, run), cmp.Or(largerBudgets[name], mostBuffers); read > budget {
				t.Errorf("%s: %s read %d buffers, and may read %d", stage.name, name, read, budget)
			}
		}
	}
}

func TestTheSeededTablesAreLargeEnough(t *testing.T) {
	conn, seed := connect(t)
	seed(seedSmallProject + ";" + seedLargeScan + ";" + seedHistory)
	for _, table := range seededTables {
		read := mostBuffersRead(t, conn, func(*Queries) error {
			return rowsOf(conn.Exec(t.Context(), "SELECT count(t) FROM "+table+" AS t"))
		})
		if read < 2*mostBuffers {
			t.Errorf("all of %s is only %d buffers, so a query that read it whole might pass", table, read)
		}
	}
}

// This is the fault that the settings in indexed.go prevent. If PostgreSQL stops having it, they can go.
func TestAPlanCachedForATinyTableReadsAllOfItLater(t *testing.T) {
	conn, seed := connect(t)
	withoutSettings := func(*Queries) error {
		return rowsOf(conn.Exec(t.Context(), findingDecisions, 10_000_000, math.MaxInt64))
	}
	seed(seedSmallProject + "; ANALYZE")
	mostBuffersRead(t, conn, withoutSettings)
	seed(seedLargeScan)
	if read := mostBuffersRead(t, conn, withoutSettings); read <= mostBuffers {
		t.Errorf("it read only %d buffers", read)
	}
}

// connect returns a connection to a database in which only the test gathers statistics, and a function that adds data.
// That function uses another connection, because some of its statements discard a connection's cached plans.
func connect(t *testing.T) (conn *pgx.Conn, seed func(sql string)) {
	pool := pgtest.Pool(t)
	measured, err := pool.Acquire(t.Context())
	check(t, err)
	t.Cleanup(measured.Release)
	// Buffers that parallel workers read would not be counted.
	check(t, rowsOf(measured.Exec(t.Context(), "SET max_parallel_workers_per_gather = 0")))
	seed = func(sql string) { check(t, rowsOf(pool.Exec(t.Context(), sql))) }
	for _, table := range seededTables {
		seed("ALTER TABLE " + table + " SET (autovacuum_enabled = off)")
	}
	return measured.Conn(), seed
}

// buffersSoFar counts this connection's reads of tables and indexes, those by triggers included. It only grows within a transaction.
const buffersSoFar = `SELECT sum(pg_stat_get_xact_blocks_fetched(oid))::bigint FROM pg_class WHERE relnamespace = current_schema()::regnamespace`

// mostBuffersRead returns the highest count of several runs. PostgreSQL may switch to a cached plan after the fifth.
func mostBuffersRead(t *testing.T, conn *pgx.Conn, run query) (most int64) {
	t.Helper()
	ctx := t.Context()
	for range 7 {
		tx, err := conn.Begin(ctx)
		check(t, err)
		var before, after int64
		check(t, tx.QueryRow(ctx, buffersSoFar).Scan(&before))
		check(t, run(New(tx)))
		check(t, tx.QueryRow(ctx, buffersSoFar).Scan(&after))
		check(t, tx.Rollback(ctx))
		most = max(most, after-before)
	}
	return most
}
