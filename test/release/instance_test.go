package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

// instance is one binary on one database. Its web process and its worker start separately,
// so that answers can be read while jobs are still waiting.
type instance struct {
	*record
	binary, dataDir, databaseURL string

	admin    harness.Client
	advisor  *advisortest.Server
	receiver *receiver
}

func newInstance(t *testing.T, binary string, r *record) *instance {
	return &instance{
		record: r, binary: binary, dataDir: t.TempDir(), databaseURL: pgtest.EmptyURL(t),
		advisor: advisortest.Start(t, advisortest.Advise("true_positive")), receiver: startReceiver(t),
	}
}

func restore(t *testing.T, binary string, r *record) *instance {
	t.Helper()
	in := newInstance(t, binary, r)
	in.restoreAndServe(t)
	return in
}

func (in *instance) restoreAndServe(t *testing.T) {
	t.Helper()
	in.run(t, "restore", in.backupFile())
	in.adapt(t)
	check(t, os.WriteFile(in.keyFile(), []byte(in.Secrets.InstanceKey), 0o600))
	in.startWeb(t)
}

// adapt changes the few rows that would tie the test to the day and the ports of the backup.
// It runs before the first start, on the released schema, so later migrations never affect it.
// Tokens and decisions need nothing: those that expire do so in 2120.
func (in *instance) adapt(t *testing.T) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), in.databaseURL)
	check(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		SET session_replication_role = replica; -- Skips the trigger that forbids changes to advisory data.
		UPDATE advisory_members SET fetched_at = '2120-01-01Z';
		UPDATE sessions SET expiry = '2120-01-01Z';
		UPDATE links SET expires_at = '2120-01-01Z';
		UPDATE advisor_endpoint SET url = $1;
		UPDATE advice SET url = $1 WHERE answered_at IS NULL`, pgx.QueryExecModeSimpleProtocol, in.advisor.URL)
	check(t, err)
}

func (in *instance) keyFile() string { return filepath.Join(in.dataDir, "instance.key") }

func (in *instance) command(arguments ...string) *exec.Cmd {
	command := exec.Command(in.binary, append(arguments, "--data-dir", in.dataDir, "--database-url", in.databaseURL)...)
	// This PATH leaves out the external engines that make installs.
	command.Env = []string{"VAGLIO_OFFLINE=true", "VAGLIO_LOG_LEVEL=warn", "TZ=UTC", "PATH=/usr/bin:/bin", "HOME=" + in.dataDir, "HTTP_PROXY=" + in.receiver.proxyURL}
	return command
}

// run runs an operator's command to its end, and returns what it printed.
func (in *instance) run(t *testing.T, arguments ...string) string {
	t.Helper()
	output, err := in.command(arguments...).CombinedOutput()
	if err != nil {
		t.Fatalf("vaglio %s: %v\n%s", arguments[0], err, output)
	}
	return strings.TrimSpace(string(output))
}

func (in *instance) start(t *testing.T, arguments ...string) *harness.Process {
	t.Helper()
	process, err := harness.Start(in.command(arguments...))
	check(t, err)
	t.Cleanup(func() {
		if err := process.Stop(); err != nil {
			t.Errorf("vaglio %s ended with %v", arguments[0], err)
		}
		if t.Failed() {
			t.Logf("vaglio %s printed:\n%s", arguments[0], process.Output())
		}
	})
	return process
}

func (in *instance) startWeb(t *testing.T, flags ...string) *harness.Process {
	t.Helper()
	web := in.start(t, append([]string{"web", "--listen", "127.0.0.1:0"}, flags...)...)
	address, err := web.Await(`Vaglio is at (\S+)\n`)
	check(t, err)
	in.admin = harness.Client{URL: address, Token: in.Secrets.Tokens["admin"]}
	return web
}

// resumeWork starts a worker and returns once no job is left.
func (in *instance) resumeWork(t *testing.T, flags ...string) *harness.Process {
	t.Helper()
	worker := in.start(t, append([]string{"worker", "--host-name", "build-host"}, flags...)...)
	if !harness.Eventually(func() bool { return len(get[list[struct{}]](t, in.admin, "/workers").Items) > 0 }) {
		t.Fatal("the worker did not start")
	}
	in.awaitJobs(t)
	return worker
}

func (in *instance) awaitJobs(t *testing.T) {
	t.Helper()
	var unfinished []int64
	finished := harness.Eventually(func() bool {
		unfinished = nil
		for _, job := range in.jobs(t) {
			if job.FinishedAt == nil {
				unfinished = append(unfinished, job.ID)
			}
		}
		return len(unfinished) == 0
	})
	if !finished {
		t.Fatalf("the jobs %d did not finish", unfinished)
	}
}
