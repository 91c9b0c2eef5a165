package db

import (
	"context"
	"encoding/binary"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
)

// Rules and findings are encoded by hand in COPY's binary format. With pgx's CopyFrom, which looks up
// an encoder for every value, 100,000 findings take 6 to 9% longer from upload to verdict.
// A new column goes in three places: the statement, the count of columns and AppendRow.

// The statements for Copy, whose rows AppendRow makes.
const (
	CopyRules    = `COPY rules (scan_id, scanner, rule, title, help) FROM STDIN (FORMAT binary)`
	CopyFindings = `COPY findings (id, scan_id, fingerprint, line, start_column, end_line, snippet_line, twins, suppressed_in_source,
    severity, category, scanner, rule, path, message, snippet, metadata) FROM STDIN (FORMAT binary)`
)

const (
	ruleColumns, findingColumns = 5, 17

	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
)

var order = binary.BigEndian

// AppendRow adds the row in COPY's binary format.
func (r *Rule) AppendRow(b []byte) []byte {
	return appendTexts(appendBigint(order.AppendUint16(b, ruleColumns), r.ScanID), r.Scanner, r.Rule, r.Title, r.Help)
}

// AppendRow adds the row in COPY's binary format.
func (f *Finding) AppendRow(b []byte) []byte {
	b = appendBigint(appendBigint(order.AppendUint16(b, findingColumns), f.ID), f.ScanID)
	b = append(order.AppendUint32(b, 16), f.Fingerprint[:]...)
	for _, n := range [...]int32{f.Line, f.StartColumn, f.EndLine, f.SnippetLine, f.Twins} {
		b = order.AppendUint32(order.AppendUint32(b, 4), uint32(n))
	}
	if b = append(order.AppendUint32(b, 1), 0); f.SuppressedInSource {
		b[len(b)-1] = 1
	}
	return appendTexts(b, f.Severity, f.Category, f.Scanner, f.Rule, f.Path, f.Message, f.Snippet, f.Metadata)
}

func appendBigint(b []byte, n int64) []byte {
	return order.AppendUint64(order.AppendUint32(b, 8), uint64(n))
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(order.AppendUint32(b, uint32(len(text))), text...)
	}
	return b
}

// Copy inserts the rows. The queries must be a transaction's.
func (q *Queries) Copy(ctx context.Context, statement string, rows io.Reader) error {
	stream := io.MultiReader(strings.NewReader(copyHeader), rows, strings.NewReader(copyTrailer))
	_, err := q.db.DBTX.(pgx.Tx).Conn().PgConn().CopyFrom(ctx, stream, statement)
	return err
}
