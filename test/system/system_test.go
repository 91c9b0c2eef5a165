// Package system tries the real binary as an operator would: starts, stops, several hosts, keys, backups and limits.
package system

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/pgtest"
	"vaglio/internal/testkit/planted"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

const project = "shop"

func TestMain(m *testing.M) { pgtest.Main(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a server that has one project.
func serve(t *testing.T, arguments ...string) *harness.Server {
	t.Helper()
	server, err := harness.Serve(arguments...)
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	check(t, server.CreateProject(project))
	return server
}

// start runs a command until the test ends.
func start(t *testing.T, arguments ...string) *harness.Process {
	t.Helper()
	command, err := harness.Command(arguments...)
	check(t, err)
	process, err := harness.Start(command)
	check(t, err)
	t.Cleanup(func() { _ = process.Stop() })
	return process
}

func address(t *testing.T, process *harness.Process) string {
	t.Helper()
	url, err := process.Await(`Vaglio is at (\S+)\n`)
	check(t, err)
	return url
}

// refused expects a command to end by itself with status 2, saying all of those.
func refused(t *testing.T, arguments []string, says ...string) {
	t.Helper()
	process := start(t, arguments...)
	select {
	case <-process.Done:
	case <-time.After(2 * time.Minute):
		t.Fatalf("vaglio %s goes on:\n%s", arguments[0], process.Output())
	}
	unsaid := func(words string) bool { return !strings.Contains(process.Output(), words) }
	if status := process.Cmd.ProcessState.ExitCode(); status != 2 || slices.ContainsFunc(says, unsaid) {
		t.Fatalf("vaglio %s ended with %d; want 2 and %q:\n%s", arguments[0], status, says, process.Output())
	}
}

func report(t *testing.T, findings int) *bytes.Buffer {
	t.Helper()
	var content bytes.Buffer
	check(t, synthetic.Write(&content, "sarif", findings, 1, synthetic.Plain))
	return &content
}

func submit(t *testing.T, client harness.Client, project string, findings int) apitype.Scan {
	t.Helper()
	accepted, err := client.Submit(project, "", report(t, findings))
	check(t, err)
	return accepted
}

// completed waits for the scan, which must complete with that many findings.
func completed(t *testing.T, client harness.Client, id int64, findings int) apitype.Scan {
	t.Helper()
	final, err := client.Wait(id)
	check(t, err)
	if final.Status != "completed" || final.Summary.Total != findings {
		t.Fatalf("scan %d is %s with %d findings (%v, %+v); want completed with %d", id, final.Status, final.Summary.Total, final.Error, final.Coverage, findings)
	}
	return final
}

// sourceFolder makes a folder with one secret in it, which every user can reach.
func sourceFolder(t *testing.T) string {
	t.Helper()
	parent, err := os.MkdirTemp("", "vaglio-system-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(parent)) })
	folder, secrets := filepath.Join(parent, "code"), planted.Secrets(1)
	token := secrets[slices.IndexFunc(secrets, func(s planted.Secret) bool { return s.Kind == "GitHub token" })]
	check(t, errors.Join(os.Chmod(parent, 0o755), os.Mkdir(folder, 0o755), os.WriteFile(filepath.Join(folder, "main.go"), []byte(token.Text), 0o644)))
	return folder
}

func connect(t *testing.T, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func number(t *testing.T, conn *pgx.Conn, query string, arguments ...any) (n int) {
	t.Helper()
	check(t, conn.QueryRow(t.Context(), query, arguments...).Scan(&n))
	return n
}

// holdPublications stops each after its COPY and before its commit. Readers, reviewers and pg_dump go on.
func holdPublications(t *testing.T, url string) (awaitHeld func(n int), release func()) {
	t.Helper()
	holder, watcher := connect(t, url), connect(t, url)
	_, err := holder.Exec(t.Context(), "BEGIN; LOCK TABLE facets IN SHARE MODE")
	check(t, err)
	awaitHeld = func(n int) {
		t.Helper()
		const held = "SELECT count(*) FROM pg_locks WHERE relation = 'facets'::regclass AND NOT granted AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
		if !harness.Eventually(func() bool { return number(t, watcher, held) >= n }) {
			t.Fatalf("%d publications never came to their commit", n)
		}
	}
	return awaitHeld, func() { _ = holder.Close(context.Background()) }
}
