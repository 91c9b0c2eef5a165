package backup

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// The SQL here reads the catalogue or names tables at run time, so sqlc cannot hold it.

const listTables = `
SELECT format('%I.%I', n.nspname, c.relname), c.relname::text
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind = 'r' AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')
ORDER BY n.nspname, c.relname`

type tableName struct{ Qualified, Bare string }

// tableNames lists every table that is neither PostgreSQL's nor an extension's.
func tableNames(ctx context.Context, tx pgx.Tx) ([]tableName, error) {
	rows, _ := tx.Query(ctx, listTables)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[tableName])
}

const summariseTable = `
SELECT count(*), coalesce(sum(
    ('x' || encode(substr(sha256(convert_to(ROW(t.*)::text, 'UTF8')), 1, 8), 'hex'))::bit(64)::bigint), 0)::text
FROM ONLY %s t`

// summariseTables counts and digests every table as the transaction sees it.
func summariseTables(ctx context.Context, tx pgx.Tx) ([]Table, error) {
	names, err := tableNames(ctx, tx)
	if err != nil {
		return nil, err
	}
	tables := make([]Table, len(names))
	for i, name := range names {
		table := &tables[i]
		table.Name = name.Qualified
		if err := tx.QueryRow(ctx, fmt.Sprintf(summariseTable, table.Name)).Scan(&table.Rows, &table.Digest); err != nil {
			return nil, fmt.Errorf("read %s: %w", table.Name, err)
		}
	}
	return tables, nil
}

func hasVaglioSchema(ctx context.Context, tx pgx.Tx) (is bool, err error) {
	err = tx.QueryRow(ctx, "SELECT to_regclass('goose_db_version') IS NOT NULL AND to_regclass('instance') IS NOT NULL").Scan(&is)
	return is, err
}

// Tables are dropped first, which also drops the sequences that they own.
const listDrops = `
SELECT format('DROP %s IF EXISTS %s CASCADE', o.type, o.identity)
FROM pg_depend d, pg_identify_object(d.classid, d.objid, 0) o
WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
    AND o.type IN ('table', 'view', 'sequence', 'function', 'procedure', 'aggregate', 'type')
    AND NOT EXISTS (SELECT FROM pg_depend e WHERE (e.classid, e.objid, e.deptype) = (d.classid, d.objid, 'e'))
ORDER BY o.type <> 'table'`

// dropSchemaContents drops everything that migrations create. The schema stays, since another role may own it.
func dropSchemaContents(ctx context.Context, tx pgx.Tx) error {
	rows, _ := tx.Query(ctx, listDrops)
	drops, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, drop := range drops {
		if _, err := tx.Exec(ctx, drop); err != nil {
			return err
		}
	}
	return nil
}
