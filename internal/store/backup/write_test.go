package backup

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/testkit/pgtest"
)

func TestBackupIsOneInstantWhileOthersWrite(t *testing.T) {
	pool := pgtest.Pool(t)
	source := pool.Config().ConnString()
	execute(t, source, "CREATE TABLE a_total AS SELECT 0 AS total; CREATE TABLE z_entries (id serial PRIMARY KEY)")
	const write = "INSERT INTO z_entries SELECT FROM generate_series(1, 10); UPDATE a_total SET total = total + 10"
	execute(t, source, write)
	unfinished := must(pool.Begin(t.Context()))(t)
	defer unfinished.Rollback(t.Context())
	must(unfinished.Exec(t.Context(), "INSERT INTO z_entries SELECT FROM generate_series(1, 7)"))(t)

	writing, stop := context.WithCancel(t.Context())
	defer stop()
	var writers errgroup.Group
	for range 3 {
		writers.Go(func() (err error) {
			for err == nil && writing.Err() == nil {
				_, err = pool.Exec(t.Context(), write)
			}
			return err
		})
	}
	files := []string{filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")}
	for _, file := range files {
		must(Write(t.Context(), offline, source, file))(t)
	}
	stop()
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}

	previous := 0
	for _, file := range files {
		target := pgtest.EmptyURL(t)
		must(Restore(t.Context(), offline, target, file))(t)
		total, entries := query[int](t, target, "SELECT total FROM a_total"), query[int](t, target, "SELECT count(*) FROM z_entries")
		if total != entries || total <= previous {
			t.Errorf("total %d with %d entries, after %d", total, entries, previous)
		}
		previous = total
		execute(t, target, write) // The sequence is past every restored row.
	}
}

// wrappedDump returns options whose pg_dump runs the script, in which $dump is the real program.
func wrappedDump(t *testing.T, url, script string) cluster.Options {
	t.Helper()
	major := query[int](t, url, "SELECT current_setting('server_version_num')::int / 10000")
	dump, bin := must(cluster.ProgramFor(t.Context(), offline, "pg_dump", major))(t), t.TempDir()
	text := fmt.Sprintf("#!/bin/sh\ndump='%s'\n[ \"$1\" = --version ] && exec \"$dump\" --version\n%s\n", dump, script)
	if err := os.WriteFile(filepath.Join(bin, "pg_dump"), []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return cluster.Options{BinDir: bin}
}

func TestAFailedBackupKeepsTheEarlierOne(t *testing.T) {
	source, file := backedUp(t)
	earlier := must(os.ReadFile(file))(t)
	if mode := must(os.Stat(file))(t).Mode(); mode != 0o600 {
		t.Errorf("a backup has mode %v", mode)
	}
	_, err := Write(t.Context(), wrappedDump(t, source, `"$dump" "$@" | head -n 50; echo connection lost >&2; exit 1`), source, file)
	if !fault.Is(err, fault.BackupFailed) || !strings.Contains(err.Error(), "connection lost") {
		t.Errorf("pg_dump failed: got %v", err)
	}
	if _, err := Write(t.Context(), offline, pgtest.EmptyURL(t), file); !fault.Is(err, fault.BackupFailed) {
		t.Errorf("wrong database: got %v", err)
	}
	if left := must(os.ReadDir(filepath.Dir(file)))(t); len(left) != 1 || !bytes.Equal(must(os.ReadFile(file))(t), earlier) {
		t.Errorf("the earlier backup changed, or has company: %v", left)
	}
}

func TestBackupReplacesNoOtherFile(t *testing.T) {
	source, precious := pgtest.URL(t), saved(t, []byte("precious"))
	for _, path := range []string{precious, filepath.Dir(precious), filepath.Join(precious, "below")} {
		if _, err := Write(t.Context(), offline, source, path); !fault.Is(err, fault.BackupFailed) {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if content := must(os.ReadFile(precious))(t); string(content) != "precious" {
		t.Error("the file was overwritten")
	}
}

func TestThePasswordIsInNoArgument(t *testing.T) {
	source, record := pgtest.URL(t), filepath.Join(t.TempDir(), "arguments")
	options := wrappedDump(t, source, `echo "$@" >'`+record+`'; exec "$dump" "$@"`)
	must(Write(t.Context(), options, source, filepath.Join(t.TempDir(), "backup")))(t)
	arguments := string(must(os.ReadFile(record))(t))
	if !strings.Contains(arguments, "--snapshot") || strings.Contains(arguments, must(pgx.ParseConfig(source))(t).Password) {
		t.Errorf("pg_dump was given %s", arguments)
	}
}

func TestPgDumpKeepsTheConnectionsProtection(t *testing.T) {
	for _, connection := range []string{
		"postgres://u:a%20b@db.example:6432/v?sslmode=verify-full&channel_binding=require",
		"host=db.example port=6432 user=u dbname=v password='a b' sslmode = 'verify-full' channel_binding=require",
	} {
		got := connectionVariables(must(pgx.ParseConfig(connection))(t))
		slices.Sort(got)
		want := []string{"PGCHANNELBINDING=require", "PGDATABASE=v", "PGHOST=db.example", "PGPASSWORD=a b", "PGPORT=6432", "PGSSLMODE=verify-full", "PGUSER=u"}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q", connection, got)
		}
	}
}
