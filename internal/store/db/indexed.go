package db

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// bulkTables get a row, or part of one, for each finding or component of a scan.
var bulkTables = []string{
	"findings", "finding_decisions", "rules", "components", "scan_lists", "scan_identities", "identity_links", "alerts", "alert_identities", "alert_events",
}

// Most queries are left to PostgreSQL's planner. Four kinds run with sequential scans turned off and
// with a generic plan, which is made once and does not depend on the arguments.
var (
	// A bulk table can go from a few rows to a million in one transaction. Until its next ANALYZE, a plan that
	// was cached while it was small would read all of it. So would a new plan for an old scan, which by the old
	// statistics still fills the table. Deleting a scan or a project reaches bulk tables through triggers.
	usesBulkTable = regexp.MustCompile(`\b(` + strings.Join(bulkTables, "|") + `|DELETE FROM (scans|projects))\b`)

	// The queue can grow as suddenly. A new job looks for its turn there, and the rows that come with it check their
	// foreign keys, with plans that are cached too.
	addsToQueue = regexp.MustCompile(`INSERT INTO (jobs|scans|blob_chunks|webhook_deliveries)\b`)

	// An import adds thousands of decisions in one transaction, and each original looks its own up.
	addsOriginals = regexp.MustCompile(`INSERT INTO original_decisions\b`)

	// PostgreSQL plans a lookup by a short list of ids again at every call. For a scan with its job, that
	// takes four times as long as running the query.
	looksUpIDs = regexp.MustCompile(`id = ANY \(\$|DISTINCT unnest\(\$`)
)

// The settings are local to the transaction. They travel with the query, so they cost no round trip.
const (
	preferIndexes = `SELECT set_config('enable_seqscan', 'off', true), set_config('plan_cache_mode', 'force_generic_plan', true)`
	resetPlanner  = `SELECT set_config('enable_seqscan', NULL, true), set_config('plan_cache_mode', NULL, true)`
)

// classified caches the result of needsSettings by the query's text.
var classified sync.Map

func needsSettings(sql string) bool {
	needs, known := classified.Load(sql)
	if !known {
		needs = usesBulkTable.MatchString(sql) || addsToQueue.MatchString(sql) || addsOriginals.MatchString(sql) || looksUpIDs.MatchString(sql)
		classified.Store(sql, needs)
	}
	return needs.(bool)
}

// indexedConn applies the planner settings to the queries that need them, and passes all others on unchanged.
type indexedConn struct{ DBTX }

func (c indexedConn) Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error) {
	if !needsSettings(sql) {
		return c.DBTX.Exec(ctx, sql, args...)
	}
	results := c.sendIndexed(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
	tag, err := results.Exec()
	return tag, cmp.Or(err, results.Close())
}

func (c indexedConn) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if !needsSettings(sql) {
		return c.DBTX.Query(ctx, sql, args...)
	}
	results := c.sendIndexed(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})
	inner, err := results.Query()
	rows := &batchRows{Rows: inner, results: results}
	if err != nil {
		rows.Close()
	}
	return rows, err
}

func (c indexedConn) QueryRow(ctx context.Context, sql string, args ...any) pgx.Row {
	if !needsSettings(sql) {
		return c.DBTX.QueryRow(ctx, sql, args...)
	}
	return batchRow{c.sendIndexed(ctx, &pgx.QueuedQuery{SQL: sql, Arguments: args})}
}

func (c indexedConn) SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults {
	if !slices.ContainsFunc(batch.QueuedQueries, func(q *pgx.QueuedQuery) bool { return needsSettings(q.SQL) }) {
		return c.DBTX.SendBatch(ctx, batch)
	}
	return c.sendIndexed(ctx, batch.QueuedQueries...)
}

// sendIndexed sends the queries between preferIndexes and resetPlanner. The next result is that of the first query.
func (c indexedConn) sendIndexed(ctx context.Context, queries ...*pgx.QueuedQuery) pgx.BatchResults {
	batch := new(pgx.Batch)
	batch.Queue(preferIndexes)
	batch.QueuedQueries = append(batch.QueuedQueries, queries...)
	batch.Queue(resetPlanner)
	results := c.DBTX.SendBatch(ctx, batch)
	_, _ = results.Exec() // After an error, every later read returns it too.
	return results
}

// batchRow and batchRows close their batch once they have been read. That returns the connection to
// its pool, and reports a failure of the commit if the query ran outside a transaction.
type batchRow struct{ results pgx.BatchResults }

func (r batchRow) Scan(into ...any) error {
	return cmp.Or(r.results.QueryRow().Scan(into...), r.results.Close())
}

type batchRows struct {
	pgx.Rows
	results  pgx.BatchResults
	closeErr error
}

func (r *batchRows) Next() bool {
	if r.Rows.Next() {
		return true
	}
	r.Close()
	return false
}

func (r *batchRows) Close() {
	r.Rows.Close()
	r.closeErr = r.results.Close()
}

func (r *batchRows) Err() error { return cmp.Or(r.Rows.Err(), r.closeErr) }
