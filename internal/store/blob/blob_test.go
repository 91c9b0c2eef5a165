package blob

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/db"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func blobsLeft(t *testing.T, pool *pgxpool.Pool) int64 {
	return must(pool.Exec(t.Context(), "SELECT FROM blobs")).RowsAffected()
}

func TestEveryLengthComesBack(t *testing.T) {
	queries := db.New(pgtest.Pool(t))
	for _, size := range []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize, 3*chunkSize + 7} {
		data := random(size)
		for _, source := range []io.Reader{bytes.NewReader(data), iotest.HalfReader(bytes.NewReader(data))} {
			id := must(Store(t.Context(), queries, source))
			if got := must(io.ReadAll(NewReader(t.Context(), queries, id))); !bytes.Equal(got, data) {
				t.Errorf("%d bytes came back as %d others", size, len(got))
			}
		}
	}
}

func TestMissingChunkIsNoEnd(t *testing.T) {
	pool := pgtest.Pool(t)
	for position := range 3 {
		id := must(Store(t.Context(), db.New(pool), bytes.NewReader(random(2*chunkSize))))
		must(pool.Exec(t.Context(), "DELETE FROM blob_chunks WHERE blob_id = $1 AND position = $2", id, position))
		if _, err := io.ReadAll(NewReader(t.Context(), db.New(pool), id)); !errors.Is(err, ErrLost) {
			t.Errorf("without chunk %d: %v", position, err)
		}
	}
}

func TestDiscardKeepsOnlyACommittedLink(t *testing.T) {
	pool := pgtest.Pool(t)
	for _, commit := range []bool{false, true} {
		for _, size := range []int{1, 2*chunkSize + 1} {
			w := NewWriter(t.Context(), db.New(pool))
			must(w.Write(random(size)))
			tx := must(pool.Begin(t.Context()))
			must(w.Link(db.New(tx)))
			if commit {
				must(0, tx.Commit(t.Context()))
			}
			tx.Rollback(t.Context())
			before := blobsLeft(t, pool)
			w.Discard()
			if left := blobsLeft(t, pool); commit && (left == 0 || left != before) || !commit && left != 0 {
				t.Errorf("%d bytes, committed %t: %d blobs of %d are left", size, commit, left, before)
			}
		}
	}
}

func TestSweepTakesOnlyAbandonedBlobs(t *testing.T) {
	pool := pgtest.Pool(t)
	queries := db.New(pool)
	begin := func() *Writer {
		w := NewWriter(t.Context(), queries)
		must(w.Write(random(chunkSize)))
		must(0, w.Wait())
		return w
	}
	must(begin().Link(queries))
	abandoned, slow := begin(), begin()
	must(pool.Exec(t.Context(), "UPDATE blobs SET touched_at = now() - interval '61 minutes'"))
	must(slow.Write(random(chunkSize)))
	must(0, errors.Join(slow.Wait(), Sweep(t.Context(), queries)))
	must(slow.Link(queries))
	if _, err := abandoned.Link(queries); !errors.Is(err, ErrLost) || blobsLeft(t, pool) != 2 {
		t.Errorf("linking a swept blob gave %v, and %d are left", err, blobsLeft(t, pool))
	}
}
