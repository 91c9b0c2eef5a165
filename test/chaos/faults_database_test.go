package chaos

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"vaglio/test/harness"
)

// killDatabase ends every process of PostgreSQL at once, in or just after a publication. What it had not written out is lost.
func killDatabase(w *world, n *node, random *rand.Rand) bool {
	lockFile, _ := os.ReadFile(filepath.Join(w.databaseURL.Query().Get("host"), "postmaster.pid"))
	firstLine, _, _ := strings.Cut(string(lockFile), "\n")
	postmaster, _ := strconv.Atoi(firstLine)
	if postmaster <= 0 {
		return false
	}
	c := n.link.catch([]moment{midCopy, publicationCommit}[random.IntN(2)])
	if c == nil {
		return false
	}
	c.resume()
	pause(random, 10*time.Millisecond)
	// Stopped, it starts no process that the list would lack. Such a survivor can wait for ever for a lock of the dead.
	_ = syscall.Kill(postmaster, syscall.SIGSTOP)
	family, err := harness.Descendants(postmaster)
	if err != nil {
		w.t.Errorf("list PostgreSQL's processes: %v", err)
	}
	killed := time.Now()
	_ = syscall.Kill(postmaster, syscall.SIGKILL)
	for _, backend := range family {
		_ = syscall.Kill(backend.PID, syscall.SIGKILL)
	}
	w.pool.Reset()
	if !w.await(`SELECT WHERE pg_postmaster_start_time() > $1`, killed) {
		w.violate(keepsRunning, "PostgreSQL did not come back")
	}
	return true
}

// fillDatabaseDisk leaves no room for findings and uploads until that has spoilt a publication. Where
// every upload is refused first, there is none to spoil, and a lease's worth of refusals must do.
func fillDatabaseDisk(w *world, _ *node, _ *rand.Rand) bool {
	const diskFull = "SQLSTATE 53100"
	refusals := func() (n int) {
		for _, web := range w.webs {
			n += strings.Count(web.process.Output(), diskFull)
		}
		return n
	}
	began, earlier := time.Now(), refusals()
	return w.whileFull(w.databaseDisk, func() bool {
		return harness.Eventually(func() bool {
			return time.Since(began) > lease && refusals() > earlier || w.exists(`SELECT FROM jobs, jsonb_array_elements(history) AS ended
				WHERE (ended->>'at')::timestamptz > $1 AND strpos(ended->>'cause', $2) > 0`, began, diskFull)
		})
	})
}
