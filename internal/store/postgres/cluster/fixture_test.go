package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const ownerVariable = "CLUSTER_TEST_OWNER_OF"

// TestMain doubles as a server process that tests may signal and kill.
func TestMain(m *testing.M) {
	dataDir := os.Getenv(ownerVariable)
	if dataDir == "" {
		os.Exit(m.Run())
	}
	running, err := Start(context.Background(), Options{DataDir: dataDir, Offline: true})
	if err == nil {
		fmt.Println(running.URL())
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = running.Stop()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func scratch(t *testing.T) (Options, folder) {
	t.Helper()
	options := Options{DataDir: filepath.Join(t.TempDir(), "data"), Offline: true}
	return options, must(folderOf(options))(t)
}

func start(t *testing.T, options Options) *Cluster {
	t.Helper()
	running := must(Start(t.Context(), options))(t)
	t.Cleanup(func() { _ = running.Stop() })
	return running
}

// owner is a server in another process, in a process group of its own as under a shell.
type owner struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func startOwner(t *testing.T, program, dataDir string, as *syscall.Credential) owner {
	t.Helper()
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env, cmd.Stderr = "/", append(os.Environ(), ownerVariable+"="+dataDir), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: as}
	started := owner{Cmd: cmd, input: must(cmd.StdinPipe())(t), output: bufio.NewReader(must(cmd.StdoutPipe())(t))}
	check(t, cmd.Start())
	t.Cleanup(func() { _ = started.input.Close(); _ = cmd.Wait() })
	return started
}

func (o owner) url(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(must(o.output.ReadString('\n'))(t))
}

func (o owner) kill(t *testing.T) {
	t.Helper()
	check(t, o.Process.Kill())
	_ = o.Wait()
}

func self(t *testing.T) string { return must(os.Executable())(t) }

// ask runs statements and returns the last one's first value.
func ask(ctx context.Context, url, sql string) (string, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	defer conn.Close(ctx)
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil || len(results[len(results)-1].Rows) == 0 {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}

func expect(t *testing.T, url, sql, want string) {
	t.Helper()
	if got := must(ask(t.Context(), url, sql))(t); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

func keep(t *testing.T, url string) {
	t.Helper()
	expect(t, url, "CREATE TABLE kept AS SELECT 'yes'", "")
}

func expectKept(t *testing.T, url string) {
	t.Helper()
	expect(t, url, "TABLE kept", "yes")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if poll(ctx, func() (bool, error) { return holds(), nil }) != nil {
		t.Fatalf("still waiting until %s", what)
	}
}

func serverPID(t *testing.T, f folder) int {
	t.Helper()
	return must(strconv.Atoi(f.postmaster().pid))(t)
}

// vacant reports whether every process of the cluster has gone.
func vacant(t *testing.T, f folder) bool {
	t.Helper()
	dir := must(os.Open(f.cluster()))(t)
	defer dir.Close()
	return must(tryLock(dir, syscall.LOCK_EX))(t)
}
