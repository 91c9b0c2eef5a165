package pgtest_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func countTables(t *testing.T, url string) (count int) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), "SELECT count(*) FROM pg_stat_user_tables").Scan(&count); err != nil {
		t.Fatal(err)
	}
	return count
}

func TestEachDatabaseIsFreshAndDropped(t *testing.T) {
	if count := countTables(t, pgtest.EmptyURL(t)); count != 0 {
		t.Errorf("an empty database has %d tables", count)
	}
	migrated := countTables(t, pgtest.URL(t))
	if migrated == 0 {
		t.Error("a migrated database has no tables")
	}
	var used string
	t.Run("writer", func(t *testing.T) {
		pool := pgtest.Pool(t)
		used = pool.Config().ConnString()
		if _, err := pool.Exec(t.Context(), "CREATE TABLE extra ()"); err != nil {
			t.Fatal(err)
		}
		if count := countTables(t, pgtest.URL(t)); count != migrated {
			t.Errorf("the next database has %d tables, want %d", count, migrated)
		}
	})
	if _, err := pgx.Connect(t.Context(), used); err == nil {
		t.Error("a finished test's database is still there")
	}
}
