package db

import (
	"context"
	"encoding/binary"
	"io"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// In COPY's binary format, a row is its number of columns and then each value behind its length.

const (
	copyHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	copyTrailer = "\xff\xff"
	nullValue   = "\xff\xff\xff\xff"
)

var (
	order         = binary.BigEndian
	postgresEpoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
)

// Copy inserts the rows. The queries must be a transaction's.
func (q *Queries) Copy(ctx context.Context, statement string, rows io.Reader) error {
	stream := io.MultiReader(strings.NewReader(copyHeader), rows, strings.NewReader(copyTrailer))
	_, err := q.db.DBTX.(pgx.Tx).Conn().PgConn().CopyFrom(ctx, stream, statement)
	return err
}

func appendBigints(b []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		b = order.AppendUint64(order.AppendUint32(b, 8), uint64(n))
	}
	return b
}

func appendIntegers(b []byte, numbers ...int32) []byte {
	for _, n := range numbers {
		b = order.AppendUint32(order.AppendUint32(b, 4), uint32(n))
	}
	return b
}

func appendSmallints(b []byte, numbers ...int16) []byte {
	for _, n := range numbers {
		b = order.AppendUint16(order.AppendUint32(b, 2), uint16(n))
	}
	return b
}

func appendBooleans(b []byte, values ...bool) []byte {
	for _, value := range values {
		if b = append(order.AppendUint32(b, 1), 0); value {
			b[len(b)-1] = 1
		}
	}
	return b
}

func appendBytes(b, value []byte) []byte {
	return append(order.AppendUint32(b, uint32(len(value))), value...)
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(order.AppendUint32(b, uint32(len(text))), text...)
	}
	return b
}

// appendTimes writes nil as null.
func appendTimes(b []byte, times ...*time.Time) []byte {
	for _, t := range times {
		if t == nil {
			b = append(b, nullValue...)
		} else {
			b = appendBigints(b, t.UnixMicro()-postgresEpoch)
		}
	}
	return b
}

// appendTextArrays writes nil as null.
func appendTextArrays(b []byte, arrays ...[]string) []byte {
	for _, texts := range arrays {
		if texts == nil {
			b = append(b, nullValue...)
			continue
		}
		const unknownLength, dimensions, hasNulls, firstIndex = 0, 1, 0, 1
		start := len(b)
		for _, word := range [...]uint32{unknownLength, dimensions, hasNulls, pgtype.TextOID, uint32(len(texts)), firstIndex} {
			b = order.AppendUint32(b, word)
		}
		b = appendTexts(b, texts...)
		order.PutUint32(b[start:], uint32(len(b)-start-4))
	}
	return b
}
