package scanner_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner"
	"vaglio/internal/scanner/protocol"
	"vaglio/internal/testkit/apptest"
)

func TestSameIDAndRequestIsOneRun(t *testing.T) {
	w, ctx := newWorker(t, nil), t.Context()
	id, content := w.start("a"), report(t, "sarif", 10)
	var senders sync.WaitGroup
	results := make([]error, 6)
	for n := range results {
		packed := input(t, content)
		senders.Go(func() {
			results[n] = errors.Join(second(w.Client.Start(ctx, "a", w.request)), w.Client.SendInput(ctx, id, packed))
		})
	}
	senders.Wait()
	taken := 0
	for _, err := range results {
		if err == nil {
			taken++
		}
	}
	sealed := w.await("a").Identity
	if taken != 1 || w.start("a") != sealed || len(w.Spooled()) != 1 {
		t.Errorf("%d inputs were taken, and the spool has %v", taken, w.Spooled())
	}
	for name, change := range map[string]func(*protocol.Request){
		"input":  func(r *protocol.Request) { r.InputDigest = "other" },
		"key":    func(r *protocol.Request) { r.FingerprintKey = []byte("other") },
		"format": func(r *protocol.Request) { r.Options.Format = "sarif" },
		"limit":  func(r *protocol.Request) { r.Limits.Findings-- },
	} {
		other := w.request
		change(&other)
		expectCode(t, "another "+name, second(w.Client.Start(ctx, "a", other)), fault.RunConflict)
	}
	if found := len(w.read(sealed).findings); found != 10 {
		t.Errorf("the run has %d findings", found)
	}
}

func TestOnlyTheExactIdentityReadsOrDropsAResult(t *testing.T) {
	w, ctx := newWorker(t, nil), t.Context()
	id, other := w.seal("a", apptest.SARIF(apptest.Finding{})), w.seal("b", apptest.SARIF())
	for wrong, code := range map[protocol.Identity]fault.Code{
		{Run: "c", Request: id.Request, Result: id.Result}:    fault.RunNotFound,
		{Run: "b", Request: id.Request, Result: id.Result}:    fault.RunConflict,
		{Run: "a", Request: "other", Result: id.Result}:       fault.RunConflict,
		{Run: "a", Request: id.Request, Result: other.Result}: fault.RunConflict,
	} {
		expectCode(t, "the manifest", second(w.Client.Manifest(ctx, wrong)), code)
		expectCode(t, "the SBOM", second(w.Client.SBOM(ctx, wrong, 1)), code)
		expectCode(t, "acknowledging", w.Client.Acknowledge(ctx, wrong), code)
		expectCode(t, "discarding", w.Client.Discard(ctx, wrong), code)
	}
	expectCode(t, "acknowledging no result", w.Client.Acknowledge(ctx, protocol.Identity{Run: "a", Request: id.Request}), fault.RunConflict)
	w.read(id)

	check(t, errors.Join(w.Client.Acknowledge(ctx, id), w.Client.Acknowledge(ctx, id), w.Client.Discard(ctx, other)))
	expectCode(t, "an acknowledged manifest", second(w.Client.Manifest(ctx, id)), fault.RunNotFound)
	expectCode(t, "a discarded run", second(w.Client.Status(ctx, "b", -1)), fault.RunNotFound)
	w.expectEmptySpool()
}

func TestCursorWorksForNothingElse(t *testing.T) {
	w, ctx, content := newWorker(t, nil), t.Context(), report(t, "sarif", 10)
	id := w.seal("a", content)
	first := w.read(id)
	cursor := first.Cursor
	refused := func(what string, id protocol.Identity, cursor string) {
		t.Helper()
		_, _, err := w.Client.Page(ctx, id, cursor, 1<<20)
		expectCode(t, what, err, fault.CursorInvalid)
	}
	_, signature, _ := strings.Cut(cursor, ".")
	for _, forged := range []string{"", "0", "0.", "1." + signature, "00." + signature, "-1." + signature, "99.", "99." + signature, cursor + "0", cursor[:len(cursor)-1]} {
		refused("the cursor "+forged, id, forged)
	}
	refused("another run", w.seal("b", content), cursor)

	check(t, w.Client.Discard(ctx, id))
	refused("another result", w.seal("a", report(t, "sarif", 11)), cursor)
	check(t, w.Client.Discard(ctx, protocol.Identity{Run: "a", Request: id.Request}))
	w.request.InputDigest = "other"
	refused("another request", w.seal("a", content), cursor)

	w.Restart()
	w.request.InputDigest = ""
	expectCode(t, "a run from before the restart", second(w.Client.Manifest(ctx, id)), fault.RunNotFound)
	if again := w.seal("a", content); again != id {
		t.Fatalf("the same input gave %v, then %v", id, again)
	}
	refused("another process", id, cursor)
}

func TestDiscardStopsARunInAnyState(t *testing.T) {
	w, ctx := newWorker(t, nil), t.Context()
	awaiting, receiving, matching := w.start("awaiting"), w.start("receiving"), w.start("matching")
	check(t, w.Client.SendInput(ctx, matching, input(t, report(t, "cyclonedx", 3))))
	if state := w.await("matching").State; state != protocol.AwaitingAdvisories {
		t.Fatalf("the run is %s", state)
	}
	stalled, feed := io.Pipe()
	var sending sync.WaitGroup
	sending.Go(func() { _ = w.Client.SendInput(ctx, receiving, stalled) })
	_, err := feed.Write(input(t, apptest.SARIF()).Bytes()[:20])
	check(t, errors.Join(err, second(w.Client.Status(ctx, "receiving", 1))))
	for _, id := range []protocol.Identity{awaiting, receiving, matching} {
		check(t, w.Client.Discard(ctx, id))
		expectCode(t, id.Run, second(w.Client.Status(ctx, id.Run, -1)), fault.RunNotFound)
	}
	check(t, feed.Close())
	sending.Wait()
	w.expectEmptySpool()
}

func TestCutInputIsNeverSealedNorBlamedOnTheReport(t *testing.T) {
	w := newWorker(t, nil)
	content := report(t, "sarif", 1000)
	whole := input(t, content, content).Bytes()
	broken := io.MultiReader(bytes.NewReader(whole[:len(whole)/2]), iotest.ErrReader(errors.New("broken")))
	if w.Client.SendInput(t.Context(), w.start("broken"), broken) == nil {
		t.Error("a broken input was sent")
	}
	expectFailure(t, w.await("broken"), fault.Unavailable)
	for _, size := range []int{0, 30, len(whole) / 2, len(whole) - 1} {
		id := w.start("short")
		_ = w.Client.SendInput(t.Context(), id, bytes.NewReader(whole[:size]))
		if state := w.await("short").State; state != protocol.Failed {
			t.Errorf("%d bytes of %d left the run %s", size, len(whole), state)
		}
		check(t, w.Client.Discard(t.Context(), id))
	}
	w.expectEmptySpool()
}

func TestTokenIsRequiredWhereThereIsOne(t *testing.T) {
	for _, c := range []struct {
		expected, presented string
		admitted            bool
	}{{"right", "right", true}, {"right", "wrong", false}, {"right", "", false}, {"", "", true}, {"", "for another scanner", true}} {
		w := newWorker(t, func(o *scanner.Options) { o.Token = c.expected })
		client, err := protocol.NewClient(w.Client.Address, c.presented, apptest.Host)
		check(t, err)
		if _, err := client.Start(t.Context(), "a", w.request); (err == nil) != c.admitted || err != nil && !fault.Is(err, fault.Unauthenticated) {
			t.Errorf("%+v gave %v", c, err)
		}
		client.Close()
	}
}

func TestPackIsCachedOnlyUnderItsDigest(t *testing.T) {
	w, ctx := newWorker(t, nil), t.Context()
	id, digest := w.start("a"), protocol.Digest([]byte("pack"))
	expectMissing := func(want int) {
		t.Helper()
		if missing, err := w.Client.NameAdvisories(ctx, id, protocol.Generation{ID: 1, Packs: []protocol.Pack{{Digest: digest}}}); err != nil || len(missing) != want {
			t.Errorf("the scanner lacks %v, %v", missing, err)
		}
	}
	expectCode(t, "other content", w.Client.SendPack(ctx, digest, strings.NewReader("other")), fault.AdvisoryInvalid)
	expectMissing(1)
	check(t, w.Client.SendPack(ctx, digest, strings.NewReader("pack")))
	expectMissing(0)
}
