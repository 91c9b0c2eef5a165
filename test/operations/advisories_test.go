package operations

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/advisory"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

func scratchFiles(server *harness.Server) []string {
	return must(filepath.Glob(filepath.Join(server.DataDir, "worker-*", "advisories", "*")))
}

func TestTheFirstFolderScanWaitsForTheFirstUpdate(t *testing.T) {
	t.Parallel()
	folder, m := t.TempDir(), mirror.Start(t)
	check(t, os.WriteFile(filepath.Join(folder, "requirements.txt"), []byte("django==1.0\n"), 0o600))
	_, release := m.Hold(mirror.Django)
	server := serve(t, online(m, folder)...)
	var first apitype.Scan
	check(t, server.Call(http.MethodGet, "/scans/1", nil, &first))
	eventually(t, "the scan waits", func() bool {
		var job apitype.Job
		check(t, server.Call(http.MethodGet, fmt.Sprint("/jobs/", first.JobID), nil, &job))
		return job.Stage == "waiting_for_advisories" || job.FinishedAt != nil
	})
	release()
	ended := must(server.Wait(first.ID))
	equal(t, []any{ended.Status, ended.Summary.Total, ended.Gate.Outcome}, "[completed 1 fail]")
	await(t, server.Process, `msg="job ended" job=1 kind=advisories status=completed attempt=1 by=system`)

	// The scan may have asked for its own ecosystem too. A restart asks for nothing.
	before := len(advisories(t, server.Client).Jobs)
	check(t, server.Stop())
	check(t, server.Resume())
	equal(t, len(advisories(t, server.Client).Jobs), before)
}

func TestSeveralWorkersUpdateOnce(t *testing.T) {
	t.Parallel()
	m, key := mirror.Start(t, mirror.Django), filepath.Join(t.TempDir(), "key")
	must(harness.Run("key", "generate", key))
	store := []string{"--database-url", pgtest.URL(t), "--key-file", key}
	for range 3 {
		start(t, online(m, append([]string{"worker", "--data-dir", t.TempDir()}, store...)...)...)
	}
	server := serve(t, store...)
	eventually(t, "all workers are up", func() bool {
		var workers struct{ Items []any }
		check(t, server.Call(http.MethodGet, "/workers", nil, &workers))
		return len(workers.Items) == 4 && len(advisories(t, server.Client).Jobs) > 0
	})
	// The server's own worker is offline, and must leave the update to the others.
	status := settled(t, server.Client)
	equal(t, []any{len(status.Jobs), status.Jobs[0].Status, m.Answers()}, "[1 completed PyPI 200]")
}

func TestStoppingHandsAnUpdateBackAndKillingLeavesNoFiles(t *testing.T) {
	t.Parallel()
	m := mirror.Start(t, mirror.Gin)
	halfWay, _ := m.Hold(mirror.Django)
	server := serve(t, online(m, "--lease", "5s")...)
	<-halfWay
	before := advisories(t, server.Client).Jobs[0].Attempt
	check(t, server.Stop())
	equal(t, scratchFiles(server), "[]")

	halfWay, _ = m.Hold(mirror.Django)
	check(t, server.Resume())
	<-halfWay
	equal(t, advisories(t, server.Client).Jobs[0].Attempt, before)
	equal(t, len(scratchFiles(server)), 1)
	server.Kill()

	m.Export(mirror.Django)
	check(t, server.Resume())
	ended := settled(t, server.Client).Jobs[0]
	equal(t, []any{ended.Status, ended.Attempt, ended.Progress.Changed, scratchFiles(server)}, []any{"completed", before + 1, "[Go PyPI]", "[]"})
}

func TestTheOperatorsCommands(t *testing.T) {
	t.Parallel()
	m := mirror.Start(t, mirror.Lodash)
	server := serve(t, "--advisory-base", m.URL)
	operate := func(words ...string) string {
		printed, err := server.Operate(append([]string{"advisories"}, words...)...)
		return fmt.Sprint(printed, " ", err)
	}
	scanned := func(want string) {
		t.Helper()
		ended := must(server.Scan("shop", "", bytes.NewReader(mirror.SBOM("pypi/django", "npm/lodash"))))
		equal(t, fmt.Sprint(ended.Status, " ", ended.Summary.Total), want)
	}
	mentions(t, operate("status"), "no advisory data yet", "<nil>")
	scanned("partial 0")
	equal(t, m.Answers(), "") // It runs offline.

	mentions(t, operate("import", osvtest.Folder(t, mirror.Django, mirror.Gin)), "new data for Go, PyPI", "missing", "<nil>")
	scanned("partial 1")
	mentions(t, operate("update"), "new data for npm", "no export for Go, PyPI", "<nil>")
	scanned("completed 2")

	cut := osvtest.File(t, mirror.Django)
	check(t, os.Truncate(cut, 150))
	mentions(t, operate("import", cut), "exit status 2", "not a whole zip")
	mentions(t, operate("import", t.TempDir()), "exit status 2", "holds no <Ecosystem>/all.zip")
	scanned("completed 2")
	mentions(t, operate("rollback"), "Generation 1 is active", "<nil>")
	scanned("partial 1")

	older := mirror.Django
	older.Modified = time.Date(2021, 1, 1, 0, 0, 0, 0, time.UTC)
	refusal := operate("import", osvtest.File(t, older))
	mentions(t, refusal, "exit status 2", "PyPI would go back in time")
	code := regexp.MustCompile(`--confirm (\w+)`).FindStringSubmatch(refusal)[1]
	mentions(t, operate("import", osvtest.File(t, older), "--confirm", code), "new data for PyPI", "<nil>")

	check(t, server.Stop())
	mentions(t, operate("update"), "exit status 2", "no worker is running")
	mentions(t, operate("import", osvtest.File(t, mirror.Lodash)), "new data for npm", "<nil>")
	check(t, server.Resume())
	scanned("completed 2")
	equal(t, scratchFiles(server), "[]")
}

func TestTheAPIImportsUpdatesAndRollsBack(t *testing.T) {
	t.Parallel()
	server := serve(t, "--advisory-base", mirror.Start(t, mirror.Gin).URL, "--max-upload", "4KiB")
	post := func(path string, body any, headers ...string) error {
		return server.Call(http.MethodPost, "/advisories/"+path, body, nil, headers...)
	}
	mentions(t, post("rollback", nil), "409 nothing_to_roll_back")
	mentions(t, post("import", bytes.NewReader(make([]byte, 4097))), "413 upload_too_large", "--max-upload")
	mentions(t, post("import", bytes.NewReader(nil), "Content-Type", "multipart/form-data; boundary=x"), "422", "--data-binary")
	for range 2 {
		check(t, post("import", bytes.NewReader(osvtest.Zip(t, mirror.Django)), "Idempotency-Key", "once"))
	}
	equal(t, len(settled(t, server.Client).Jobs), 1)
	check(t, post("update", nil))
	status := settled(t, server.Client)
	equal(t, []any{status.Active.Records, status.Ecosystems[0].State}, []any{2, advisory.Current})
	check(t, post("rollback", map[string]int64{"from": status.Active.ID}))
	mentions(t, post("rollback", map[string]int64{"from": status.Active.ID}), "409 revision_conflict")
	equal(t, advisories(t, server.Client).Ecosystems[0].State, advisory.Missing)
}

func TestAFirstUpdateDoesNotBlockARestore(t *testing.T) {
	t.Parallel()
	file, fresh := filepath.Join(t.TempDir(), "backup"), []string{"--database-url", pgtest.URL(t), "--data-dir", t.TempDir()}
	must(serve(t).Operate("backup", file))
	first := start(t, online(mirror.Start(t, mirror.Django), append([]string{"worker"}, fresh...)...)...)
	await(t, first, "kind=advisories status=completed")
	check(t, first.Stop())
	_, err := harness.Run(append([]string{"restore", file}, fresh...)...)
	check(t, err)
}

func TestWrongSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for flag, value := range map[string]string{"--advisory-base": "/srv/osv", "--advisory-ecosystem": "pypi", "--advisory-stall": "0s", "--retention": "90m"} {
		_, err := harness.Run("worker", "--data-dir", t.TempDir(), flag, value)
		mentions(t, err, "exit status 2", "vaglio: "+flag)
	}
}
