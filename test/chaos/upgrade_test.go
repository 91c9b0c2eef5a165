package chaos

import (
	"archive/zip"
	_ "embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"vaglio/test/harness"
)

const releasedData = "../release/testdata/156ebfe"

//go:embed lengthen.sql
var lengthenHistory string

// phases say where an upgrade is killed. Counted from where the last one left off, each kill comes within that share of
// the moments that an undisturbed upgrade has. The shares leave something of the replay for the kills at its commits.
var phases = []struct {
	name   string
	at     moment
	kills  int
	share  float64
	isOver string
}{
	{"kills during the migrations", migrationStep, 3, 0.9, migrated},
	{"kills during the replay", replayStep, 2, 0.35, replayed},
	{"kills at a commit of the replay", replayCommit, 3, 0.3, replayed},
}

// TestUpgrade upgrades the release's database once in peace, and then again while killing the process that does it.
func TestUpgrade(t *testing.T) {
	run := chosenPlan(t)
	w := emptyWorld(t)
	defer w.report()
	key := w.restoreRelease()

	calm := w.newUpgrade("calm", key)
	calm.finish()
	want, steps := calm.contents(), &calm.worker.link.seen
	if !calm.exists(`SELECT FROM alerts WHERE status = 'resolved'`) || steps[replayCommit].Load() < 4 {
		t.Fatal("the undisturbed upgrade replayed nothing")
	}

	random := rand.New(rand.NewPCG(run.seed, 0))
	for n := range run.upgrades {
		u := w.newUpgrade(fmt.Sprint("interrupted_", n), key)
		for _, phase := range phases {
			for range phase.kills {
				passes := random.IntN(int(phase.share * float64(steps[phase.at].Load())))
				if u.killAt(phase.at, passes, phase.isOver, random) {
					w.count(phase.name, 1)
				}
			}
		}
		u.finish()
		w.compareContents(want, u.contents())
		w.count("upgrades", 1)
	}
	for _, phase := range phases {
		w.requireCounts(phase.name)
	}
}

const (
	// A worker announces itself once the schema is today's.
	migrated = `SELECT FROM workers`
	replayed = `SELECT WHERE NOT EXISTS (SELECT FROM history_backlog) AND NOT EXISTS (SELECT FROM projects WHERE history_pending)`
)

// restoreRelease makes the database "released", and returns the file with its key.
func (w *world) restoreRelease() (keyFile string) {
	released := w.newDatabase("released", "template0")
	_, err := harness.Run("restore", filepath.Join(releasedData, "vaglio.backup"), "--database-url", released.databaseURL.String(), "--data-dir", w.scratch)
	w.must(err)
	released.exec(lengthenHistory)
	released.pool.Close()

	files, err := zip.OpenReader(filepath.Join(releasedData, "files.zip"))
	w.must(err)
	defer files.Close()
	content, err := fs.ReadFile(files, "secrets.json")
	w.must(err)
	var secrets struct{ InstanceKey string }
	w.must(json.Unmarshal(content, &secrets))
	keyFile = filepath.Join(w.scratch, "released.key")
	w.must(os.WriteFile(keyFile, []byte(secrets.InstanceKey), 0o600))
	return keyFile
}

// newDatabase returns a world on another database of the same PostgreSQL. What it finds is reported with this one's.
func (w *world) newDatabase(name, template string) *world {
	w.exec(fmt.Sprintf(`CREATE DATABASE %s TEMPLATE %s`, name, template))
	address := *w.databaseURL
	address.Path = "/" + name
	pool, err := pgxpool.New(w.t.Context(), address.String())
	w.must(err)
	w.t.Cleanup(pool.Close)
	return &world{t: w.t, scratch: w.scratch, logs: w.logs, databaseURL: &address, pool: pool, counts: w.counts, violations: w.violations}
}

// upgrade is a copy of the release's database, and a worker of today that has not started yet.
type upgrade struct {
	*world
	worker *node
}

func (w *world) newUpgrade(name, keyFile string) upgrade {
	own := w.newDatabase(name, "released")
	return upgrade{own, own.connect(&node{world: own, role: "worker", name: name, flags: []string{"--key-file", keyFile, "--host-name", name}})}
}

func (u upgrade) start() {
	u.exec(`DELETE FROM workers`)
	u.must(u.worker.spawn())
}

// killAt starts the worker and kills it when the moment has passed that many times, unless the phase is over first.
// The statement that it was sending is lost, or arrives, or is carried out and its answer lost.
func (u upgrade) killAt(at moment, passes int, isOver string, random *rand.Rand) bool {
	set := u.worker.link.setTrap(at, passes)
	u.start()
	var c *connection
	if !harness.Eventually(func() bool {
		select {
		case c = <-set.caught:
			return true
		default:
			return u.exists(migrated) && u.exists(isOver) && u.worker.link.trap.CompareAndSwap(set, nil)
		}
	}) {
		u.giveUp()
	}
	if c == nil {
		u.worker.kill()
		return false
	}
	pick(random, func(*connection) {}, (*connection).deliver, (*connection).loseReply)(c)
	u.worker.kill()
	c.cut()
	return true
}

// finish starts the worker, and leaves it in peace until the upgrade is over.
func (u upgrade) finish() {
	u.start()
	defer u.worker.kill()
	if !u.await(migrated) || !u.await(replayed) {
		u.giveUp()
	}
}

func (u upgrade) giveUp() {
	u.violate(upgradesAlike, "it does not go on: %s", u.worker.process.Output())
	u.t.FailNow()
}
