package backup

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var offline = cluster.Options{Offline: true}

// extraTables stand for tables of later migrations, with values that text formats get wrong.
const extraTables = `
CREATE TABLE "Odd name" (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, t text, raw bytea, doc jsonb, at timestamptz, share float8, span interval);
INSERT INTO "Odd name" (t, raw, doc, at, share, span) VALUES
    ('plain', '\x00ff', '{"a": [1.50, null]}', now(), 0.1, '1 day 2 seconds'),
    (E'\\.\nCOPY x FROM stdin;\n\\restrict y\r\t''é😀', NULL, NULL, 'infinity', 'NaN', NULL),
    (repeat('long ', 100000), '', '{}', NULL, NULL, NULL);
CREATE TABLE lone (t text);
INSERT INTO lone VALUES ('\.'), (''), (NULL), ('twin'), ('twin');
INSERT INTO instance (key_id) VALUES ('source key');
INSERT INTO projects (name, default_branch, policy, engines) VALUES ('shop', 'main', '{}', '{}')`

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func execute(t *testing.T, url, sql string) {
	t.Helper()
	conn := must(pgx.Connect(context.Background(), url))(t)
	defer conn.Close(context.Background())
	must(conn.Exec(context.Background(), sql))(t)
}

func query[T any](t *testing.T, url, sql string) (value T) {
	t.Helper()
	conn := must(pgx.Connect(t.Context(), url))(t)
	defer conn.Close(t.Context())
	if err := conn.QueryRow(t.Context(), sql).Scan(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

// backedUp returns a database with data and its backup.
func backedUp(t *testing.T) (url, file string) {
	t.Helper()
	url, file = pgtest.URL(t), filepath.Join(t.TempDir(), "a backup")
	execute(t, url, extraTables)
	must(Write(t.Context(), offline, url, file))(t)
	return url, file
}

// contents is a database's schema, rows and sequences, read without this package's help.
func contents(t *testing.T, url string) string {
	t.Helper()
	major := query[int](t, url, "SELECT current_setting('server_version_num')::int / 10000")
	program := must(cluster.ProgramFor(t.Context(), offline, "pg_dump", major))(t)
	sql := must(exec.Command(program, "--no-owner", "--no-privileges", url).Output())(t)
	return regexp.MustCompile(`(?m)^\\(un)?restrict \w+$`).ReplaceAllString(string(sql), "")
}

// edited returns a copy of a backup with other SQL under a good checksum.
func edited(t *testing.T, file string, edit func([]byte) []byte) string {
	t.Helper()
	before := must(zstd.DecodeTo(nil, must(os.ReadFile(file))(t)))(t)
	after := edit(bytes.Clone(before))
	if bytes.Equal(before, after) {
		t.Fatal("the edit changed nothing")
	}
	return saved(t, zstd.EncodeTo(nil, after))
}

func saved(t *testing.T, content []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "saved")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// refused checks that a restore fails with the code and changes nothing.
func refused(t *testing.T, target, file string, code fault.Code) {
	t.Helper()
	before := contents(t, target)
	if _, err := Restore(t.Context(), offline, target, file); !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
	if contents(t, target) != before {
		t.Error("the refused restore changed its target")
	}
}
