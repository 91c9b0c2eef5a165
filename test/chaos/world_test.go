package chaos

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/internal/store/postgres/cluster"
	"vaglio/test/harness"
)

const (
	lease        = 2 * time.Second
	attempts     = 4
	spoolTime    = 10 * time.Second
	scannerToken = "between-workers-and-scanners"
)

//go:embed history.sql
var historySchema string

// world is one installation: a PostgreSQL, the hosts around it, and what their clients were told.
type world struct {
	t                       *testing.T
	scratch, logs, token    string
	databaseURL             *url.URL
	pool                    *pgxpool.Pool
	databaseDisk            *disk
	webs, workers, scanners []*node

	mutex      sync.Mutex
	counts     map[string]int
	violations map[invariant][]string
	bereaved   []harness.Relative
	resumes    []time.Duration
	records
	projects
	publications publications
}

// emptyWorld has only PostgreSQL.
func emptyWorld(t *testing.T) *world {
	w := &world{t: t, counts: map[string]int{}, violations: map[invariant][]string{}}
	var err error
	w.scratch, err = os.MkdirTemp("", "vaglio-chaos-")
	w.must(err)
	w.logs, err = os.MkdirTemp("", "vaglio-chaos-logs-")
	w.must(err)
	t.Cleanup(func() {
		w.must(os.RemoveAll(w.scratch))
		if t.Failed() {
			t.Logf("the processes' logs are in %s", w.logs)
		} else {
			w.must(os.RemoveAll(w.logs))
		}
	})
	w.must(os.Chmod(w.scratch, 0o711)) // PostgreSQL may run as another user.
	w.startDatabase()
	return w
}

func newWorld(t *testing.T, workers int) *world {
	w := emptyWorld(t)
	w.prepareDatabase()
	key := filepath.Join(w.scratch, "instance.key")
	_, err := harness.Run("key", "generate", key)
	w.must(err)
	shared := []string{
		"--key-file", key, "--lease", lease.String(), "--job-attempts", fmt.Sprint(attempts), "--acknowledge-for", "1s",
		"--max-page-size", "64KiB", "--database-connections", "10",
	}
	spool := func(n *node) []string {
		return []string{"--spool-dir", n.spool(), "--spool-size", "4MiB", "--spool-time", spoolTime.String()}
	}
	for i := range 2 {
		web := &node{world: w, role: "web", name: fmt.Sprint("web-", i), flags: slices.Concat(shared, []string{"--listen", "127.0.0.1:0"})}
		w.webs = append(w.webs, w.launch(web))
	}
	for i := range workers {
		worker := &node{world: w, role: "worker", name: fmt.Sprint("worker-", i)}
		worker.flags = slices.Concat(shared, []string{"--host-name", worker.name, "--retention", "24h"}, spool(worker))
		if i%2 == 0 {
			scanner := &node{world: w, role: "scanner", name: fmt.Sprint("scanner-", i)}
			scanner.flags, scanner.disk = append(spool(scanner), "--listen", "127.0.0.1:0"), w.mountDisk(scanner.folder())
			w.scanners = append(w.scanners, w.launch(scanner))
			worker.gateway = newGateway(w, scanner)
			t.Cleanup(worker.gateway.Close)
			worker.flags = append(worker.flags, "--scanner-url", worker.gateway.URL)
		}
		w.workers = append(w.workers, w.launch(worker))
	}
	w.createProjects()
	return w
}

func (w *world) startDatabase() {
	ctx := context.Background()
	database, err := cluster.Start(ctx, cluster.Options{DataDir: filepath.Join(w.scratch, "database"), BinDir: os.Getenv("VAGLIO_POSTGRES_BIN"), Offline: true})
	w.must(err)
	w.databaseDisk = w.mountDisk(filepath.Join(w.scratch, "tablespace"))
	w.t.Cleanup(func() { w.must(database.Stop()) })
	w.databaseURL, err = url.Parse(database.URL())
	w.must(err)
	w.pool, err = pgxpool.New(ctx, database.URL()+"&pool_max_conns=8")
	w.must(err)
	w.t.Cleanup(w.pool.Close)
	if !w.exists(`SELECT WHERE (current_setting('fsync'), current_setting('synchronous_commit'), current_setting('full_page_writes')) = ('on', 'on', 'on')`) {
		w.t.Fatal("PostgreSQL's durability is not on")
	}
}

func (w *world) prepareDatabase() {
	var err error
	w.token, err = harness.Run("token", "create", "--name", "chaos", "--role", "admin", "--database-url", w.databaseURL.String())
	w.must(err)
	w.exec(historySchema)
	// Only the pages make accounts. These never sign in; they are there to own alerts.
	w.exec(`INSERT INTO users (name, password_hash, admin) VALUES ('first-owner', '', true), ('second-owner', '', true)`)
	if d := w.databaseDisk; d != nil {
		var owner syscall.Stat_t
		w.must(syscall.Stat(w.databaseURL.Query().Get("host"), &owner))
		w.must(os.Chown(d.path, int(owner.Uid), int(owner.Gid)))
		w.exec(fmt.Sprintf(`CREATE TABLESPACE fillable LOCATION '%s'`, d.path))
		w.exec(`ALTER TABLE findings SET TABLESPACE fillable; ALTER TABLE blob_chunks SET TABLESPACE fillable`)
	}
}

func (w *world) launch(n *node) *node {
	w.must(w.connect(n).start())
	return n
}

// connect gives the node its link to the database, and sees to it that its process does not outlive the test.
func (w *world) connect(n *node) *node {
	if n.role != "scanner" {
		var err error
		n.link, err = newLink(filepath.Join(w.databaseURL.Query().Get("host"), ".s.PGSQL.5432"))
		w.must(err)
		w.t.Cleanup(func() { _ = n.link.listener.Close() })
	}
	w.t.Cleanup(func() {
		if n.process != nil {
			n.process.Kill()
		}
	})
	return n
}

func (w *world) nodes() []*node { return slices.Concat(w.workers, w.webs, w.scanners) }

func (w *world) urlThrough(l *link, process string) string {
	through := *w.databaseURL
	through.Host, through.RawQuery = l.listener.Addr().String(), "sslmode=disable&chaos.process="+process
	return through.String()
}

// must and the queries that fail the test are for the test's own goroutine, while the database is up.
func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) exec(statement string, arguments ...any) {
	w.t.Helper()
	_, err := w.pool.Exec(context.Background(), statement, arguments...)
	w.must(err)
}

func query[Row any](w *world, statement string, arguments ...any) ([]Row, error) {
	rows, _ := w.pool.Query(context.Background(), statement, arguments...)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[Row])
}

// exists is false too while the database is down.
func (w *world) exists(rows string, arguments ...any) (found bool) {
	err := w.pool.QueryRow(context.Background(), "SELECT EXISTS ("+rows+")", arguments...).Scan(&found)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && strings.HasPrefix(failure.Code, "42") {
		w.t.Errorf("%v in %s", err, rows)
	}
	return err == nil && found
}

func (w *world) await(rows string, arguments ...any) bool {
	return harness.Eventually(func() bool { return w.exists(rows, arguments...) })
}

func (w *world) count(what string, n int) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.counts[what] += n
}

func (w *world) counted(what string) int {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.counts[what]
}
