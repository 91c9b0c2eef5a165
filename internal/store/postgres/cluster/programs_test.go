package cluster

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"vaglio/internal/model/fault"
)

// withoutPostgres hides the installed programs and the user's cache, and returns the new cache.
func withoutPostgres(t *testing.T) string {
	t.Helper()
	packaged, cache := packagedFolders, rootCache
	t.Cleanup(func() { packagedFolders, rootCache = packaged, cache })
	home := t.TempDir()
	packagedFolders, rootCache = nil, filepath.Join(home, "vaglio")
	for _, name := range []string{"PATH", "HOME", "XDG_CACHE_HOME"} {
		t.Setenv(name, home)
	}
	return home
}

// mirror serves a file that is not the pinned build, and keeps the last path asked for.
func mirror(t *testing.T) (string, *atomic.Value) {
	t.Helper()
	var asked atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(r.URL.Path)
		_, _ = fmt.Fprint(w, "not PostgreSQL")
	}))
	t.Cleanup(server.Close)
	return server.URL, &asked
}

func expectFault(t *testing.T, err error, code fault.Code, words ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q does not mention %q", err, word)
		}
	}
}

func TestOfflineWithoutPostgresSaysWhatToDo(t *testing.T) {
	withoutPostgres(t)
	options, _ := scratch(t)
	var asked *atomic.Value
	options.Mirror, asked = mirror(t)
	_, err := Start(t.Context(), options)
	expectFault(t, err, fault.PostgresMissing, "--offline", installAdvice(), "--postgres-bin", "--database-url")
	_, err = Program(t.Context(), options, "pg_dump")
	expectFault(t, err, fault.PostgresMissing, "pg_dump", "--offline")
	if path := asked.Load(); path != nil {
		t.Errorf("asked the mirror for %s", path)
	}
}

func TestADownloadThatIsNotThePinnedBuildIsRefused(t *testing.T) {
	cache := withoutPostgres(t)
	options, _ := scratch(t)
	var asked *atomic.Value
	options.Mirror, asked = mirror(t)
	options.Offline = false
	_, err := Start(t.Context(), options)
	expectFault(t, err, fault.PostgresMissing, "SHA-256 mismatch", "--postgres-mirror")
	if path := asked.Load().(string); !strings.HasPrefix(path, fmt.Sprintf("/%s/postgresql-%[1]s-", releases[newestMajor])) {
		t.Errorf("asked the mirror for %s", path)
	}
	check(t, filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(path) != ".lock" {
			t.Errorf("kept %s", path)
		}
		return err
	}))
}

func TestADownloadIsOpenedToTheDatabasesAccount(t *testing.T) {
	cache := t.TempDir()
	check(t, os.Mkdir(filepath.Join(cache, "bin"), 0o700))
	check(t, os.WriteFile(filepath.Join(cache, "bin", "postgres"), nil, 0o700))
	check(t, os.WriteFile(filepath.Join(cache, "postgres.bki"), nil, 0o600))
	check(t, makeReadableToAll(cache))
	for name, want := range map[string]fs.FileMode{".": 0o755, "bin": 0o755, "bin/postgres": 0o755, "postgres.bki": 0o644} {
		if got := must(os.Stat(filepath.Join(cache, name)))(t).Mode().Perm(); got != want {
			t.Errorf("%s has mode %v, want %v", name, got, want)
		}
	}
}

func TestADownloadThatDoesNotRunSaysWhy(t *testing.T) {
	bin := t.TempDir()
	script := "#!/bin/sh\necho \"libc.so.6: version 'GLIBC_2.36' not found\" >&2\nexit 1\n"
	check(t, os.WriteFile(filepath.Join(bin, "postgres"), []byte(script), 0o755))
	if err := checkRuns(t.Context(), bin); err == nil || !strings.Contains(err.Error(), "'GLIBC_2.36' not found") {
		t.Errorf("got %v", err)
	}
	for release, want := range map[string]string{
		"ID=ubuntu\nVERSION_CODENAME=jammy":                         "apt-get install postgresql-17",
		"ID=\"rocky\"\nID_LIKE=\"rhel fedora\"\nVERSION_ID=\"9.4\"": "dnf module enable postgresql:16",
		"ID=fedora\nVERSION_ID=42":                                  "dnf install postgresql-server",
	} {
		if got := installCommand("linux", release); !strings.Contains(got, want) {
			t.Errorf("%q is told %q", release, got)
		}
	}
}

func TestDataOfAnotherVersionIsNamedAndKept(t *testing.T) {
	options, folder := scratch(t)
	check(t, os.MkdirAll(folder.cluster(), 0o700))
	check(t, appendDurably(filepath.Join(folder.cluster(), "PG_VERSION"), "99\n"))
	if isRoot() {
		check(t, os.Chown(folder.cluster(), 1, 1))
	}
	_, err := Start(t.Context(), options)
	expectFault(t, err, fault.PostgresVersion, "PostgreSQL 99", "is version", "vaglio backup")
	if major := must(folder.major())(t); major != 99 {
		t.Errorf("the data is now version %d", major)
	}
}

func TestProgramsAreChosenByVersion(t *testing.T) {
	home := withoutPostgres(t)
	packagedFolders = []string{filepath.Join(home, "*", "bin")}
	for _, major := range []string{"14", "16", "17", "19"} {
		check(t, os.MkdirAll(filepath.Join(home, major, "bin"), 0o755))
		script := "#!/bin/sh\necho 'pg_dump (PostgreSQL) " + major + ".1'\n"
		check(t, os.WriteFile(filepath.Join(home, major, "bin", "pg_dump"), []byte(script), 0o755))
	}
	for server, want := range map[int]string{0: "16", 15: "16", 17: "17", 18: "19"} {
		if got := must(ProgramFor(t.Context(), Options{Offline: true}, "pg_dump", server))(t); !strings.HasSuffix(got, want+"/bin/pg_dump") {
			t.Errorf("for a server of version %d: %s", server, got)
		}
	}
	named := Options{DataDir: t.TempDir(), BinDir: filepath.Join(home, "16", "bin"), Offline: true}
	_, err := ProgramFor(t.Context(), named, "pg_dump", 17)
	expectFault(t, err, fault.PostgresMissing, "--postgres-bin")
	_, err = Start(t.Context(), named)
	expectFault(t, err, fault.PostgresMissing, "--postgres-bin")
}
