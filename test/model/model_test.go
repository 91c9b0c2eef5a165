// Package model plays random histories of a project against the product and against a plain reference.
// VAGLIO_HISTORIES sets how many, and VAGLIO_FIRST_HISTORY the seed of the first.
package model

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const players, historiesPerDatabase = 2, 250

const fewestSteps, mostSteps = 6, 24

// holdJobs keeps every scan queued until the history lets it finish.
const holdJobs = `CREATE FUNCTION hold_job() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN NEW.available_at := now() + interval '1 day'; RETURN NEW; END $$;
	CREATE TRIGGER hold BEFORE INSERT ON jobs FOR EACH ROW WHEN (NEW.kind = 'scan') EXECUTE FUNCTION hold_job()`

func TestRandomHistoriesAgreeWithTheReference(t *testing.T) {
	setting := func(name, otherwise string) int {
		n, err := strconv.Atoi(cmp.Or(os.Getenv(name), otherwise))
		apptest.Check(t, err)
		return n
	}
	first := setting("VAGLIO_FIRST_HISTORY", "1")
	end := first + setting("VAGLIO_HISTORIES", "60")
	share := min(historiesPerDatabase, (end-first+players-1)/players)
	for start := first; start < end; start += share {
		t.Run(fmt.Sprint("from ", start), func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t, apptest.Options{Config: quiet})
			w.Exec(holdJobs)
			for seed := start; seed < min(start+share, end); seed++ {
				p := newPlayer(t, w, seed, rand.New(rand.NewPCG(uint64(seed), 0)))
				for range fewestSteps + p.random.IntN(mostSteps-fewestSteps+1) {
					if p.step(); p.random.IntN(6) == 0 {
						p.compareProject()
					}
				}
				p.finishAll()
				p.compareProject()
				p.compareScans()
			}
		})
	}
}
