package chaos

import (
	"math/rand/v2"
	"sync"
	"time"
)

// target is the sort of node that a fault strikes.
type target int

const (
	anyWorker target = iota
	workerWithChild
	workerWithGateway
	anyWeb
	// database faults run alone, so that the time in which a job resumes says something about workers.
	database
)

// fault is one kind of mishap. strike mends what it broke, and reports whether it found its moment.
type fault struct {
	name   string
	target target
	strike func(w *world, n *node, random *rand.Rand) bool
	// mounts says that it needs a tmpfs.
	mounts bool
}

var faults = []fault{
	{name: "worker killed at any moment", target: anyWorker, strike: killWorker},
	{name: "worker killed between the steps of a job", target: anyWorker, strike: killWorkerAt(otherCommit, func(*connection) {})},
	{name: "worker killed in mid-COPY", target: anyWorker, strike: killWorkerAt(midCopy, (*connection).deliver)},
	{name: "worker killed just before its commit", target: anyWorker, strike: killWorkerAt(publicationCommit, func(*connection) {})},
	{name: "worker killed just after its commit", target: anyWorker, strike: killWorkerAt(publicationCommit, (*connection).loseReply)},
	{name: "worker stopped with Ctrl-C in mid-COPY", target: anyWorker, strike: stopBusyWorker},
	{name: "worker frozen past its lease in mid-COPY", target: anyWorker, strike: freezeWorkerAt(midCopy, (*connection).deliver)},
	{name: "worker frozen past its lease before its commit", target: anyWorker, strike: freezeWorkerAt(publicationCommit, func(*connection) {})},
	{name: "worker's statements delivered after its lease", target: anyWorker, strike: delayPastLease},
	{name: "publication's commit lost", target: anyWorker, strike: cutAt(publicationCommit, func(*connection) {})},
	{name: "reply to a publication's commit lost", target: anyWorker, strike: cutAt(publicationCommit, (*connection).loseReply)},
	{name: "reply to another commit of a worker lost", target: anyWorker, strike: cutAt(otherCommit, (*connection).loseReply)},
	{name: "worker's database connections cut", target: anyWorker, strike: cutAllAt(midCopy)},
	{name: "worker killed as it changes alerts", target: anyWorker, strike: killWorkerAt(alertsCommit, func(*connection) {})},
	{name: "reply to a worker's change of alerts lost", target: anyWorker, strike: cutAt(alertsCommit, (*connection).loseReply)},
	{name: "worker killed during retention", target: anyWorker, strike: killWorkerInRetention},

	{name: "child scanner killed", target: workerWithChild, strike: killChildScanner},
	{name: "scanner on TCP killed", target: workerWithGateway, strike: killScanner},
	{name: "scanner's reply cut", target: workerWithGateway, strike: breakScannerReply},
	{name: "acknowledgements refused", target: workerWithGateway, strike: refuseAcknowledgements},
	{name: "spool full", target: workerWithGateway, strike: fillSpool},
	{name: "scanner's disk full", target: workerWithGateway, strike: fillScannerDisk, mounts: true},

	{name: "web process killed at a commit", target: anyWeb, strike: killWebAt(otherCommit)},
	{name: "web process killed at the commit of a deletion", target: anyWeb, strike: killWebAt(deletionCommit)},
	{name: "web process killed during an upload", target: anyWeb, strike: killWebInUpload},
	{name: "reply to a web process's commit lost", target: anyWeb, strike: cutAt(otherCommit, (*connection).loseReply)},
	{name: "web process's database connections cut", target: anyWeb, strike: cutAllAt(otherCommit)},
	{name: "reply to a web process's change of alerts lost", target: anyWeb, strike: cutAt(alertsCommit, (*connection).loseReply)},

	{name: "PostgreSQL killed", target: database, strike: killDatabase},
	{name: "PostgreSQL's disk full", target: database, strike: fillDatabaseDisk, mounts: true},
}

// possibleFaults leaves out what this user cannot bring about.
func (w *world) possibleFaults() (possible []fault) {
	for _, f := range faults {
		if f.mounts && w.databaseDisk == nil {
			w.t.Logf("not in force, because no tmpfs can be mounted: %s", f.name)
		} else {
			possible = append(possible, f)
		}
	}
	return possible
}

// wreak deals every fault once a round, in the seed's order, until the plan is met.
// One worker is always spared, so that there is someone to take a job over.
func (w *world) wreak(run plan) {
	random, possible := rand.New(rand.NewPCG(run.seed, 0)), w.possibleFaults()
	var striking sync.WaitGroup
	lanes := make(chan struct{}, len(w.workers)-1)
	for dealt := 0; (dealt < run.faults || w.counted("scans") < run.scans) && !w.lost(); dealt += len(possible) {
		for _, i := range random.Perm(len(possible)) {
			f, own := possible[i], rand.New(rand.NewPCG(random.Uint64(), 0))
			if w.lost() {
				break
			}
			if f.target == database {
				striking.Wait()
				w.strike(f, w.workers[own.IntN(len(w.workers))], own)
				continue
			}
			lanes <- struct{}{}
			n := w.seize(f.target, own)
			striking.Go(func() {
				defer func() { <-lanes }()
				defer n.struck.Unlock()
				w.strike(f, n, own)
			})
		}
		w.checkOwnership()
	}
	striking.Wait()
}

// seize locks a node of that sort, a free one if there is any.
func (w *world) seize(sort target, random *rand.Rand) *node {
	var candidates []*node
	for _, n := range w.workers {
		if sort == anyWorker || (sort == workerWithGateway) == (n.gateway != nil) {
			candidates = append(candidates, n)
		}
	}
	if sort == anyWeb {
		candidates = w.webs
	}
	order := random.Perm(len(candidates))
	for _, i := range order {
		if candidates[i].struck.TryLock() {
			return candidates[i]
		}
	}
	candidates[order[0]].struck.Lock()
	return candidates[order[0]]
}

func (w *world) strike(f fault, n *node, random *rand.Rand) {
	for range 5 {
		began := time.Now()
		struck := f.strike(w, n, random)
		w.note("%s: %s, from %s, struck: %t", n.name, f.name, began.Format(clock), struck)
		if struck {
			w.count("faults", 1)
			w.count("fault: "+f.name, 1)
			return
		}
	}
	w.t.Errorf("the fault %q never found its moment on %s", f.name, n.name)
}

func pause(random *rand.Rand, most time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(most))))
}
