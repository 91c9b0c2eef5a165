package chaos

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"syscall"
	"time"

	codes "vaglio/internal/model/fault"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/synthetic"
	"vaglio/test/harness"
)

var resources = []string{"input", "manifest", "page", "acknowledge"}

func killChildScanner(w *world, n *node, random *rand.Rand) bool {
	c := n.link.catch([]moment{midCopy, publicationCommit, otherCommit}[random.IntN(3)])
	if c == nil {
		return false
	}
	defer c.resume()
	family := n.family()
	if len(family) == 0 || !strings.Contains(family[0].Command, "--child-of") {
		return false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.bereaved = append(w.bereaved, family...)
	return syscall.Kill(family[0].PID, syscall.SIGKILL) == nil
}

func killScanner(_ *world, n *node, random *rand.Rand) bool {
	g := n.gateway
	struck := g.intercept(resources[random.IntN(len(resources))], func(http.ResponseWriter, *http.Request) {
		g.scanner.kill()
		panic(http.ErrAbortHandler)
	})
	if struck {
		pause(random, 2*lease)
		g.scanner.restart()
	}
	return struck
}

func breakScannerReply(_ *world, n *node, random *rand.Rand) bool {
	return n.gateway.intercept(resources[random.IntN(len(resources))], n.gateway.breakReply)
}

// refuseAcknowledgements lasts until a scan has had to end with its clean-up pending.
func refuseAcknowledgements(w *world, n *node, _ *rand.Rand) bool {
	n.gateway.deaf.Store(true)
	defer n.gateway.deaf.Store(false)
	return w.await(`SELECT FROM scans JOIN jobs ON jobs.id = job_id
		WHERE cleanup = 'pending' AND scans.finished_at > $1 AND checkpoint->>'scanner' = $2`, time.Now(), n.gateway.URL)
}

// hasWaited reports whether the worker has handed a job back for want of space.
func hasWaited(w *world, n *node, since time.Time) bool {
	return w.exists(`SELECT FROM history.jobs WHERE writer = $1 AND written_at > $2
		AND after @> '{"status": "queued", "stage": "waiting", "error_code": "spool_full"}'`, n.name, since)
}

func fillScannerDisk(w *world, n *node, _ *rand.Rand) bool {
	began, d := time.Now(), n.gateway.scanner.disk
	return w.whileFull(d, func() bool {
		// A result that is dropped meanwhile would leave room enough for all the small ones that follow.
		return harness.Eventually(func() bool { return hasWaited(w, n, began) || !d.fill() })
	}) && hasWaited(w, n, began)
}

func (w *world) whileFull(d *disk, noticed func() bool) bool {
	defer func() {
		if err := d.free(); err != nil {
			w.t.Errorf("free %s: %v", d.path, err)
		}
	}()
	return d.fill() && noticed()
}

// fillSpool acts as another worker whose results nobody acknowledges. None of them may be evicted.
func fillSpool(w *world, n *node, random *rand.Rand) bool {
	ctx, began := context.Background(), time.Now()
	scanner, err := protocol.NewClient(n.gateway.scanner.address(), scannerToken, "")
	if err != nil {
		return false
	}
	defer scanner.Close()
	// Results meet their time limit meanwhile on a slow machine, so the spool is topped up until a job has waited.
	sealed, waited := map[protocol.Identity]time.Time{}, false
	for size := 200; !waited && time.Since(began) < time.Minute; waited = hasWaited(w, n, began) {
		started := time.Now()
		status, err := sealReport(ctx, scanner, fmt.Sprint("filler-", random.Uint64()), size)
		if status.Identity.Run != "" {
			defer func() { _ = scanner.Discard(ctx, status.Identity) }()
		}
		if err == nil {
			sealed[status.Identity], size = started, min(2*size, 200)
		} else if size = max(size/2, 25); status.Identity.Run == "" {
			pause(random, 100*time.Millisecond)
		}
	}
	for id, started := range sealed {
		if _, err := scanner.Manifest(ctx, id); codes.Is(err, codes.RunNotFound) && time.Since(started) < spoolTime {
			w.violate(neverEvicted, "the full spool of %s dropped run %s", n.name, id.Run)
		}
	}
	return waited
}

func sealReport(ctx context.Context, scanner *protocol.Client, run string, findings int) (protocol.Status, error) {
	status, err := scanner.Start(ctx, run, protocol.Request{Limits: protocol.DefaultLimits(), FingerprintKey: make([]byte, 32)})
	if err != nil {
		return status, err
	}
	var input bytes.Buffer
	files := protocol.NewInputWriter(&input)
	file, _ := files.File("")
	_ = synthetic.Write(file, "sarif", findings, 1, synthetic.LongMessages)
	_ = files.Close()
	for err = scanner.SendInput(ctx, status.Identity, &input); err == nil && status.State != protocol.Sealed; {
		if status, err = scanner.Status(ctx, run, status.Version); status.Error != nil {
			err = status.Error
		}
	}
	return status, err
}
