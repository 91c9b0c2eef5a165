package backup

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"vaglio/internal/model/fault"
	"vaglio/internal/store/postgres"
	"vaglio/internal/store/postgres/cluster"
	"vaglio/internal/testkit/pgtest"
)

func startedOnce(t *testing.T) string {
	t.Helper()
	target := pgtest.URL(t)
	execute(t, target, `INSERT INTO instance (key_id) VALUES ('target key');
		INSERT INTO workers (name, host, roots, scanner) VALUES ('w', 'h', '{}', '{}');
		INSERT INTO links (digest, kind, note, role, made_by, expires_at) VALUES ('d', 'setup', '', 'admin', '', now());
		INSERT INTO advisory_generations (role, job_id, origin, created_by) VALUES ('active', 1, 'update', 'system')`)
	return target
}

func TestRestoreGivesBackSchemaRowsAndSequences(t *testing.T) {
	source, file := backedUp(t)
	want := contents(t, source)
	for name, target := range map[string]string{"empty": pgtest.EmptyURL(t), "migrated": pgtest.URL(t), "started once": startedOnce(t)} {
		summary := must(Restore(t.Context(), offline, target, file))(t)
		if contents(t, target) != want {
			t.Errorf("%s: the restored database differs from its source", name)
		}
		if summary.Rows() < 10 || summary.Bytes != must(os.Stat(file))(t).Size() {
			t.Errorf("%s: summary is %s", name, summary)
		}
		pool := must(postgres.Open(t.Context(), target, 1))(t)
		if err := postgres.Migrate(t.Context(), pool); err != nil {
			t.Errorf("%s: a server cannot start on it: %v", name, err)
		}
		pool.Close()
	}
}

func TestRestoreToAServerWithOtherHabitsAsAnOrdinaryRole(t *testing.T) {
	_, file := backedUp(t)
	admin := pgtest.EmptyURL(t)
	target := must(url.Parse(admin))(t)
	name := target.Path[1:]
	execute(t, admin, "CREATE ROLE owner_"+name+" LOGIN PASSWORD 'p@ss word'; ALTER DATABASE "+name+" OWNER TO owner_"+name+";"+
		"ALTER DATABASE "+name+" SET timezone = 'Asia/Tokyo'; ALTER DATABASE "+name+" SET bytea_output = escape;"+
		"ALTER DATABASE "+name+" SET datestyle = German; ALTER DATABASE "+name+" SET intervalstyle = iso_8601")
	target.User = url.UserPassword("owner_"+name, "p@ss word")
	first := must(Restore(t.Context(), offline, target.String(), file))(t)
	second := must(Write(t.Context(), offline, target.String()+"&pool_max_conns=3", filepath.Join(t.TempDir(), "again")))(t)
	if first.Rows() != second.Rows() {
		t.Errorf("restored %s, then backed up %s", first, second)
	}
}

func TestRestoreRefusesATargetThatHoldsData(t *testing.T) {
	source, file := backedUp(t)
	refused(t, source, file, fault.RestoreNotEmpty)

	withNewTable := pgtest.URL(t)
	execute(t, withNewTable, "CREATE TABLE later AS SELECT 1")
	refused(t, withNewTable, file, fault.RestoreNotEmpty)

	strangers := pgtest.EmptyURL(t)
	execute(t, strangers, "CREATE TABLE jobs (id int)")
	refused(t, strangers, file, fault.RestoreNotEmpty)
}

func TestRestoreRefusesATargetInUse(t *testing.T) {
	_, file := backedUp(t)
	refused(t, pgtest.Pool(t).Config().ConnString(), file, fault.RestoreFailed)
}

func TestRestoreRefusesATargetThatWouldNotFindTheTables(t *testing.T) {
	_, file := backedUp(t)
	target := pgtest.EmptyURL(t)
	execute(t, target, "CREATE SCHEMA AUTHORIZATION CURRENT_USER")
	refused(t, target, file, fault.RestoreFailed)
}

func TestCutsAndChangedBytesAreNoticedThroughoutTheFile(t *testing.T) {
	_, file := backedUp(t)
	whole := must(os.ReadFile(file))(t)
	sql := must(zstd.DecodeTo(nil, whole))(t)
	check := func(what string, at int, content []byte) {
		if err := os.WriteFile(file, content, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := inspect(t.Context(), file); !fault.Is(err, fault.BackupDamaged) {
			t.Errorf("%s at byte %d of %d: got %v", what, at, len(whole), err)
		}
	}
	for at := len(whole) - 1; at >= 0; at -= 1 + (len(whole)-at)/20 {
		check("cut", at, whole[:at])
		changed := bytes.Clone(whole)
		changed[at] ^= 0xff
		// Zstandard can spell the same content in several ways, and the checksum is the content's.
		if decoded, err := zstd.DecodeTo(nil, changed); err != nil || !bytes.Equal(decoded, sql) {
			check("changed", at, changed)
		}
	}
	check("cut", 0, nil)
	check("lengthened", len(whole), append(whole, "more"...))
}

func TestADamagedBackupLeavesTheTargetUntouched(t *testing.T) {
	_, file := backedUp(t)
	replace := func(old, with string) string {
		return edited(t, file, func(sql []byte) []byte { return bytes.Replace(sql, []byte(old), []byte(with), 1) })
	}
	whole := must(os.ReadFile(file))(t)
	target := startedOnce(t)
	for name, damaged := range map[string]string{
		"cut off":       saved(t, whole[:len(whole)/2]),
		"not a backup":  saved(t, []byte("PGDMP")),
		"no summary":    edited(t, file, func(sql []byte) []byte { return sql[:bytes.LastIndex(sql, []byte(summaryPrefix))] }),
		"changed value": replace("\tplain\t", "\tplane\t"),
		"lost twin":     replace("twin\ntwin\n", "twin\n"),
		"extra table":   replace("CREATE TABLE", "CREATE TABLE public.extra ();\nCREATE TABLE"),
	} {
		t.Run(name, func(t *testing.T) { refused(t, target, damaged, fault.BackupDamaged) })
	}
	refused(t, target, replace(summaryPrefix, "SELECT 1/0;\n"+summaryPrefix), fault.RestoreFailed)
	refused(t, target, filepath.Join(t.TempDir(), "missing"), fault.RestoreFailed)
}

func TestOwnDatabaseIsRestoredBeforeItStartsAndBackedUpRunningOrNot(t *testing.T) {
	source, file := backedUp(t)
	options := cluster.Options{DataDir: filepath.Join(t.TempDir(), "new data"), Offline: true}
	if _, err := Write(t.Context(), options, "", file); !fault.Is(err, fault.DataDirEmpty) {
		t.Errorf("backup of nothing: %v", err)
	}
	if _, err := Restore(t.Context(), options, "", saved(t, []byte("junk"))); !fault.Is(err, fault.BackupDamaged) {
		t.Errorf("restore of junk: %v", err)
	}
	if _, err := os.Stat(options.DataDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("refused commands made the data folder: %v", err)
	}

	restored := must(Restore(t.Context(), options, "", file))(t)
	stopped := must(Write(t.Context(), options, "", file))(t)
	server := must(cluster.Start(t.Context(), options))(t)
	defer func() { _ = server.Stop() }()
	running := must(Write(t.Context(), options, "", file))(t)
	if stopped.Rows() != restored.Rows() || running.Rows() != restored.Rows() || contents(t, server.URL()) != contents(t, source) {
		t.Errorf("restored %s; stopped %s; running %s", restored, stopped, running)
	}
	if _, err := Restore(t.Context(), options, "", file); !errors.Is(err, cluster.ErrRunning) {
		t.Errorf("restore under a running server: %v", err)
	}
}

func TestABackupInALaterFormatIsNotCalledDamaged(t *testing.T) {
	_, file := backedUp(t)
	later := edited(t, file, func(sql []byte) []byte { return bytes.Replace(sql, []byte("format 1\n"), []byte("format 2\n"), 1) })
	_, err := Restore(t.Context(), offline, pgtest.EmptyURL(t), later)
	if !fault.Is(err, fault.RestoreFailed) || !strings.Contains(err.Error(), "newer Vaglio") {
		t.Errorf("got %v", err)
	}
}
