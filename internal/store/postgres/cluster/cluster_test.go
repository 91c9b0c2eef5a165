package cluster

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"vaglio/internal/model/fault"
)

func TestClusterIsPrivateDurableAndThereAtTheNextStart(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	running := start(t, options)
	for setting, want := range map[string]string{
		"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on", "data_checksums": "on",
		"listen_addresses": "", "server_encoding": "UTF8", "jit": "off",
	} {
		expect(t, running.URL(), "SHOW "+setting, want)
	}
	expect(t, running.URL(), "SELECT datcollate FROM pg_database WHERE datname = current_database()", "C")
	stranger := must(url.Parse(running.URL()))(t)
	stranger.User = url.UserPassword(role, "guess")
	if _, err := ask(t.Context(), stranger.String(), "SELECT 1"); err == nil {
		t.Error("a wrong password was accepted")
	}
	for _, path := range []string{options.DataDir, folder.cluster(), folder.passwordFile(), folder.path("postgres.log")} {
		if mode := must(os.Stat(path))(t).Mode(); mode&0o066 != 0 {
			t.Errorf("%s has mode %v", path, mode)
		}
	}

	// An ordinary user's database is that user; root's is another, and cannot read root's files.
	key := filepath.Join(options.DataDir, "instance.key")
	check(t, os.WriteFile(key, []byte("key"), 0o600))
	for _, path := range []string{key, "../../instance.key"} {
		if _, err := ask(t.Context(), running.URL(), "SELECT pg_read_file('"+path+"')"); (err != nil) != isRoot() {
			t.Errorf("reading %s: %v", path, err)
		}
	}

	if _, err := Start(t.Context(), options); !errors.Is(err, ErrRunning) {
		t.Errorf("a second start: %v", err)
	}
	keep(t, running.URL())
	check(t, errors.Join(running.Stop(), running.Stop()))
	<-running.Done()
	if !vacant(t, folder) {
		t.Error("PostgreSQL outlived Stop")
	}
	expectKept(t, start(t, options).URL())
}

func TestAwkwardFolderNames(t *testing.T) {
	t.Parallel()
	base := must(os.MkdirTemp("/tmp", ""))(t)
	defer os.RemoveAll(base)
	for _, name := range []string{`my data+é 'a' "b" %41&#`, strings.Repeat("long, long ", 20)} {
		options := Options{DataDir: filepath.Join(base, name), Offline: true}
		running := start(t, options)
		keep(t, running.URL())
		dump := must(exec.Command(must(Program(t.Context(), options, "pg_dump"))(t), running.URL()).Output())(t)
		if !bytes.Contains(dump, []byte("kept")) {
			t.Errorf("%s: pg_dump reached another database", name)
		}
		check(t, running.Stop())
		if _, err := os.Lstat(running.folder.socketLink()); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: the socket's link is left: %v", name, err)
		}
	}
}

func TestALinkToElsewhereIsNotTrusted(t *testing.T) {
	t.Parallel()
	long := folder(filepath.Join(t.TempDir(), strings.Repeat("x", 100)))
	check(t, os.Symlink(t.TempDir(), long.socketLink()))
	defer long.removeSocketLink()
	if host, err := long.socketFolder(); err == nil {
		t.Errorf("the password would go to %s", host)
	}
}

func TestAnOrdinaryUserRunsItAndNoPostgresAccountIsNeeded(t *testing.T) {
	defer func(names []string) { accountNames = names }(accountNames)
	accountNames = []string{"no-such-account", "nobody"}
	options, folder := scratch(t)
	nobody := must(folder.account())(t)
	keep(t, start(t, options).URL())
	want := uint32(os.Geteuid())
	if isRoot() {
		want = nobody.Uid
	}
	if got := must(os.Stat(filepath.Join(folder.cluster(), "postmaster.pid")))(t).Sys().(*syscall.Stat_t).Uid; got != want || got == 0 {
		t.Errorf("PostgreSQL runs as %d, want %d", got, want)
	}

	home := must(os.MkdirTemp("/tmp", ""))(t)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	program := filepath.Join(home, "server")
	check(t, os.WriteFile(program, must(os.ReadFile(self(t)))(t), 0o755))
	check(t, chownTo(nobody, home, program))
	keep(t, startOwner(t, program, filepath.Join(home, "data"), nobody).url(t))
}

func TestServerLogQuotesNoValuesAndIsBounded(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	running := start(t, options)
	expect(t, running.URL(), "CREATE TABLE words (word text UNIQUE); INSERT INTO words VALUES ('confidential')", "")
	for _, sql := range []string{"SELECT 'confidential'::int", "INSERT INTO words VALUES ('confidential')", "SELECT pg_terminate_backend(pg_backend_pid()), 'confidential'"} {
		if _, err := ask(t.Context(), running.URL(), sql); err == nil {
			t.Errorf("%s did not fail", sql)
		}
	}
	check(t, running.Stop())
	if log := string(must(os.ReadFile(folder.path("postgres.log")))(t)); strings.Contains(log, "confidential") || !strings.Contains(log, "shut down") {
		t.Errorf("the log is:\n%s", log)
	}

	for range 200 {
		must(running.serverLog.Write(make([]byte, 32<<10)))(t)
	}
	var size int64
	for _, file := range must(filepath.Glob(folder.path("postgres.log*")))(t) {
		size += must(os.Stat(file))(t).Size()
	}
	if size > 2*maxLogSize {
		t.Errorf("the logs hold %d bytes", size)
	}
}

func TestAttach(t *testing.T) {
	t.Parallel()
	options, folder := scratch(t)
	if _, _, err := Attach(t.Context(), options); !fault.Is(err, fault.DataDirEmpty) {
		t.Errorf("attach to nothing: %v", err)
	}
	attach := func(ctx context.Context) (string, func() error) {
		address, release, err := Attach(ctx, options)
		check(t, err)
		expectKept(t, address)
		return address, release
	}
	running := start(t, options)
	keep(t, running.URL())
	_, release := attach(t.Context())
	check(t, release())
	expectKept(t, running.URL())
	check(t, running.Stop())

	// The first command starts it. It then outlasts the second, and a server waits for both.
	_, releaseFirst := attach(t.Context())
	address, releaseSecond := attach(t.Context())
	pid := serverPID(t, folder)
	released := make(chan error)
	go func() { released <- releaseFirst() }()
	server := startOwner(t, self(t), options.DataDir, nil)
	expect(t, address, "SELECT pg_sleep(0.3); TABLE kept", "yes")
	if serverPID(t, folder) != pid {
		t.Error("PostgreSQL was restarted under a command")
	}
	check(t, releaseSecond())
	check(t, <-released)
	expectKept(t, server.url(t))
}
