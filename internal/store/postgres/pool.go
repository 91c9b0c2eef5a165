// Package postgres connects to the database, migrates it and relays its notifications.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const oldestVersion = 15_00_00

// Open returns a pool of at most maxConns connections, after checking that the server answers and is suitable.
func Open(ctx context.Context, url string, maxConns int32) (*pgxpool.Pool, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, fmt.Errorf("the database URL is not valid: %w", err)
	}
	config.MaxConns = maxConns
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if local, ok := conn.(*net.UnixConn); ok {
			// A Unix socket's buffer is small and does not grow as TCP's does. With a larger one,
			// PostgreSQL has COPY data to read while this process waits for the CPU.
			_ = local.SetWriteBuffer(2 << 20)
		}
		return conn, err
	}
	parameters := config.ConnConfig.RuntimeParams
	parameters["application_name"] = "vaglio"
	// Compiling a query to machine code would take longer than running any of these.
	parameters["jit"] = "off"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := checkServer(ctx, pool); err != nil {
		pool.Close()
		return nil, err
	}
	return pool, nil
}

func checkServer(ctx context.Context, pool *pgxpool.Pool) error {
	var version int
	var encoding string
	err := pool.QueryRow(ctx, "SELECT current_setting('server_version_num')::int, current_setting('server_encoding')").Scan(&version, &encoding)
	switch {
	case err != nil:
		return fmt.Errorf("cannot reach PostgreSQL: %w", err)
	case version < oldestVersion:
		return fmt.Errorf("the server is PostgreSQL %d; Vaglio needs 15 or later", version/1_00_00)
	case encoding != "UTF8":
		return fmt.Errorf("the database's encoding is %s; create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// InTx runs work in one transaction. If this process freezes, PostgreSQL ends the transaction after 30 seconds and frees its locks.
func InTx(ctx context.Context, pool *pgxpool.Pool, work func(pgx.Tx) error) error {
	return pgx.BeginTxFunc(ctx, pool, pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'"}, work)
}

// IsDuplicate reports whether err is the violation of a unique constraint.
func IsDuplicate(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "23505"
}

// IsMissingReference reports whether err is the violation of a foreign key.
func IsMissingReference(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "23503"
}

// IsLockTimeout reports whether err is the end of a wait that lock_timeout bounded.
func IsLockTimeout(err error) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == "55P03"
}
