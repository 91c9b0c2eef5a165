// Package backup writes the whole database to one file and brings it back.
package backup

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/store/postgres"
)

// Summary describes a backup. It is also the file's last line, against which a restore is verified.
type Summary struct {
	TakenAt time.Time `json:"taken_at"`
	// Postgres is the major version of the server that was dumped.
	Postgres int `json:"postgres"`
	// Schema is where that server kept Vaglio's tables.
	Schema string  `json:"schema"`
	Tables []Table `json:"tables"`
	// Bytes is the size of the file.
	Bytes int64 `json:"-"`
}

// Table is one table's row count and digest.
type Table struct {
	// Name is qualified and quoted, as SQL wants it.
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Digest is the sum of the first 64 bits of each row's SHA-256, so it does not depend on the order of the rows.
	Digest string `json:"digest"`
}

// Rows counts the rows of all tables.
func (s Summary) Rows() (rows int64) {
	for _, table := range s.Tables {
		rows += table.Rows
	}
	return rows
}

func (s Summary) String() string {
	return fmt.Sprintf("%d rows in %d tables, as of %s (%d bytes)", s.Rows(), len(s.Tables), s.TakenAt.UTC().Format(time.RFC3339), s.Bytes)
}

// sessionSettings make every server print a row as the same text, so that digests agree. They also turn timeouts off.
const sessionSettings = `
SET application_name = 'backup of vaglio';
SET client_encoding = 'UTF8'; SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
SET extra_float_digits = 3; SET bytea_output = 'hex'; SET row_security = off;
SET statement_timeout = 0; SET idle_in_transaction_session_timeout = 0; SET synchronous_commit = on`

// connect opens a connection that belongs to no pool. The caller closes it.
func connect(ctx context.Context, databaseURL string) (*pgx.Conn, error) {
	pool, err := postgres.Open(ctx, databaseURL, 1)
	if err != nil {
		return nil, err
	}
	defer pool.Close()
	pooled, err := pool.Acquire(ctx)
	if err != nil {
		return nil, err
	}
	conn := pooled.Hijack()
	if _, err := conn.Exec(ctx, sessionSettings); err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}
