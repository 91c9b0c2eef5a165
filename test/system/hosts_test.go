package system

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

// site is an installation whose processes share a database and a key, and no folder.
type site struct {
	t        *testing.T
	url, key string
}

func newSite(t *testing.T) site {
	s := site{t, pgtest.EmptyURL(t), filepath.Join(t.TempDir(), "instance.key")}
	_, err := harness.Run("key", "generate", s.key)
	check(t, err)
	return s
}

func (s site) arguments(role string, more ...string) []string {
	if role != "worker" {
		more = append(more, "--listen", "127.0.0.1:0")
	}
	return append([]string{role, "--database-url", s.url, "--key-file", s.key, "--data-dir", s.t.TempDir()}, more...)
}

func (s site) start(role string, more ...string) *harness.Process {
	return start(s.t, s.arguments(role, more...)...)
}

func (s site) admin(web *harness.Process) harness.Client {
	url := address(s.t, web)
	token, err := harness.Run("token", "create", "--name", "test", "--role", "admin", "--database-url", s.url)
	check(s.t, err)
	return harness.Client{URL: url, Token: token}
}

func TestConcurrentFirstStartsMigrateOnce(t *testing.T) {
	s, folder := newSite(t), sourceFolder(t)
	var webs, workers []*harness.Process
	for range 3 {
		webs, workers = append(webs, s.start("web")), append(workers, s.start("worker", folder))
	}
	for _, web := range webs {
		completed(t, s.admin(web), awaitFirstScan(t, s), 1)
	}
	database := connect(t, s.url)
	if !harness.Eventually(func() bool { return number(t, database, "SELECT count(*) FROM workers") == len(workers) }) {
		t.Error("not every worker came up")
	}
	for _, process := range slices.Concat(webs, workers) {
		if err := process.Stop(); err != nil {
			t.Errorf("%v:\n%s", err, process.Output())
		}
	}
	if n := number(t, database, "SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version"); n != 0 {
		t.Errorf("%d migrations ran twice", n)
	}
	if projects, scans := number(t, database, "SELECT count(*) FROM projects"), number(t, database, "SELECT count(*) FROM scans"); projects != 1 || scans != 1 {
		t.Errorf("one folder became %d projects and %d scans", projects, scans)
	}
}

// awaitFirstScan returns the id of the scan that a worker submits for its folder.
func awaitFirstScan(t *testing.T, s site) (id int64) {
	t.Helper()
	database := connect(t, s.url)
	if !harness.Eventually(func() bool { return database.QueryRow(t.Context(), "SELECT id FROM scans").Scan(&id) == nil }) {
		t.Fatal("no worker submitted its folder")
	}
	return id
}

func TestAFloodDoesNotStarveAnotherProject(t *testing.T) {
	s := newSite(t)
	client := s.admin(s.start("web"))
	check(t, client.CreateProject("flood"))
	check(t, client.CreateProject(project))
	awaitHeld, release := holdPublications(t, s.url)
	s.start("worker", "--slots", "1")
	for range 30 {
		submit(t, client, "flood", 1)
	}
	awaitHeld(1)
	var last apitype.Scan
	for range 3 {
		last = submit(t, client, project, 1)
	}
	release()
	started := completed(t, client, last.ID, 1).StartedAt
	// The projects take turns, so the third scan of one follows at most three of the other, and the one under way.
	if ahead := number(t, connect(t, s.url), `SELECT count(*) FROM jobs JOIN projects ON projects.id = project_id WHERE name = 'flood' AND started_at < $1`, started); ahead > 4 {
		t.Errorf("%d of the flood's 30 scans went first", ahead)
	}
}

func TestAFolderIsScannedOnlyOnItsHost(t *testing.T) {
	s, folder := newSite(t), sourceFolder(t)
	client, owner := s.admin(s.start("web")), s.start("worker", folder, "--host-name", "owner")
	name := completed(t, client, awaitFirstScan(t, s), 1).Project
	check(t, owner.Stop())

	s.start("worker", "--host-name", "other")
	var waiting apitype.Scan
	check(t, client.Call(http.MethodPost, "/projects/"+name+"/folder-scans", nil, &waiting))
	// To reach this one, the other host has to pass the folder's job over.
	completed(t, client, submit(t, client, name, 5).ID, 5)
	database := connect(t, s.url)
	if claims := number(t, database, "SELECT claim FROM jobs WHERE id = $1", waiting.JobID); claims != 0 {
		t.Fatalf("the job was claimed %d times while its host was down", claims)
	}

	s.start("worker", folder, "--host-name", "owner")
	completed(t, client, waiting.ID, 1)
	if number(t, database, "SELECT count(*) FROM jobs WHERE id = $1 AND claim = 1 AND worker LIKE 'owner/%'", waiting.JobID) != 1 {
		t.Error("the job was not done by its host at the first claim")
	}
}

// Such a worker hands every job back at once, so it is always free, and would keep the queue from the others.
func TestAWorkerWhoseScannerIsDownLeavesTheQueueToOthers(t *testing.T) {
	s := newSite(t)
	client := s.admin(s.start("web"))
	check(t, client.CreateProject(project))
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer down.Close()
	var scans []apitype.Scan
	for range 20 {
		scans = append(scans, submit(t, client, project, 1))
	}
	s.start("worker", "--host-name", "deaf", "--scanner-url", down.URL, "--slots", "1")
	if !harness.Eventually(func() bool {
		var first apitype.Scan
		check(t, client.Call(http.MethodGet, fmt.Sprint("/scans/", scans[0].ID), nil, &first))
		return first.Stage == "waiting"
	}) {
		t.Fatal("the first scan does not wait for a scanner")
	}
	s.start("worker")
	retried := 0
	for _, accepted := range scans {
		retried += int(completed(t, client, accepted.ID, 1).Attempt) - 1
	}
	if retried > 0 {
		t.Errorf("the worker without a scanner spent %d attempts of %d scans", retried, len(scans))
	}
}
