package backup

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// replay runs pg_dump's SQL in the caller's transaction. psql is not used, because it would commit before
// the result could be verified, and because its backslash commands can run a shell.
func replay(ctx context.Context, conn *pgconn.PgConn, sql *bufio.Reader) error {
	var statements strings.Builder
	flush := func() error {
		defer statements.Reset()
		return conn.Exec(ctx, statements.String()).Close()
	}
	for {
		line, err := sql.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return flush()
		case err != nil:
			return err
		case strings.HasPrefix(line, `\restrict `), strings.HasPrefix(line, `\unrestrict `):
			// Meant for psql.
		case line == "SET transaction_timeout = 0;\n":
			// Unknown before PostgreSQL 17.
			statements.WriteString("SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'transaction_timeout';\n")
		case strings.HasPrefix(line, "CREATE SCHEMA "):
			statements.WriteString(strings.Replace(line, "SCHEMA", "SCHEMA IF NOT EXISTS", 1))
		case strings.HasPrefix(line, "COPY ") && strings.HasSuffix(line, " FROM stdin;\n"):
			if err := flush(); err != nil {
				return err
			}
			if _, err := conn.CopyFrom(ctx, &copyRows{sql: sql}, line); err != nil {
				return err
			}
		default:
			statements.WriteString(line)
		}
	}
}

// copyRows reads one table's rows, up to the line that ends them.
type copyRows struct {
	sql     *bufio.Reader
	pending []byte
	ended   bool
}

func (c *copyRows) Read(into []byte) (n int, err error) {
	for n < len(into) {
		if len(c.pending) == 0 && !c.ended {
			if c.pending, err = c.sql.ReadBytes('\n'); err != nil {
				return n, io.ErrUnexpectedEOF
			}
			c.ended = string(c.pending) == "\\.\n"
		}
		if c.ended {
			return n, io.EOF
		}
		copied := copy(into[n:], c.pending)
		n, c.pending = n+copied, c.pending[copied:]
	}
	return n, nil
}
