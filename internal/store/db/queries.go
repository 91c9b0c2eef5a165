// Package db is the queries, as sqlc writes them from queries/, and the COPY of rules and findings.
package db

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// This file replaces the db.go that sqlc would write, so that every query passes through indexedConn.
// sqlc's own version is in _db.go, which Go ignores.

// DBTX is a pool, a connection or a transaction.
type DBTX interface {
	Exec(ctx context.Context, sql string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	CopyFrom(ctx context.Context, table pgx.Identifier, columns []string, rows pgx.CopyFromSource) (int64, error)
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// Queries has a method for each query in queries/.
type Queries struct{ db indexedConn }

// New returns the queries that run on conn.
func New(conn DBTX) *Queries { return &Queries{indexedConn{conn}} }
