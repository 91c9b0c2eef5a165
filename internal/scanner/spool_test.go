package scanner_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/scanner"
	"vaglio/internal/testkit/apptest"
)

func TestSpoolIsPrivate(t *testing.T) {
	w := newWorker(t, func(o *scanner.Options) { check(t, os.Mkdir(o.SpoolDir, 0o755)) })
	w.seal("a", apptest.SARIF(apptest.Finding{}))
	for path, want := range map[string]os.FileMode{w.Options.SpoolDir: 0o700, w.Options.StateDir: 0o700, w.Spooled()[0]: 0o600} {
		info, err := os.Stat(path)
		if check(t, err); info.Mode().Perm() != want {
			t.Errorf("%s has mode %s", path, info.Mode())
		}
	}
	if _, err := os.Stat("/dev/shm"); (err == nil) != strings.HasPrefix(scanner.SpoolDir("state"), "/dev/shm/") {
		t.Errorf("the default spool is %s", scanner.SpoolDir("state"))
	}
}

func TestSpoolThatIsNotOursAloneIsRefused(t *testing.T) {
	dir := t.TempDir()
	link, shared := filepath.Join(dir, "link"), filepath.Join(dir, "shared")
	check(t, errors.Join(os.Symlink(t.TempDir(), link), os.Mkdir(shared, 0o700), os.Chmod(shared, 0o777|os.ModeSticky)))
	for _, spool := range []string{link, shared, newWorker(t, nil).Options.SpoolDir} {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		if opened, err := scanner.Open(ctx, scanner.Options{StateDir: t.TempDir(), SpoolDir: spool}); err == nil {
			opened.Close()
			t.Errorf("%s was taken", spool)
		}
		cancel()
	}
	if info, err := os.Stat(shared); err != nil || info.Mode().Perm() != 0o777 {
		t.Errorf("the shared folder was locked against its other users: %v", err)
	}
}

func TestStartRemovesOnlyItsOwnOldFiles(t *testing.T) {
	killed := newWorker(t, nil)
	killed.seal("a", apptest.SARIF(apptest.Finding{}))
	own := filepath.Base(killed.Spooled()[0])
	like := func(letter string) string { return "result-" + strings.Repeat(letter, 26) + ".spool" }
	foreign := []string{"notes.txt", "result-1.spool", own + ".bak", like("A"), like("B")}
	var snapshot string
	w := newWorker(t, func(o *scanner.Options) {
		snapshot = filepath.Join(o.StateDir, "scratch", "run-1")
		check(t, errors.Join(os.MkdirAll(snapshot, 0o700), os.MkdirAll(filepath.Join(o.SpoolDir, like("A")), 0o700),
			os.Symlink(killed.Spooled()[0], filepath.Join(o.SpoolDir, like("B")))))
		for _, name := range append([]string{own}, foreign[:3]...) {
			check(t, os.WriteFile(filepath.Join(o.SpoolDir, name), []byte("old"), 0o600))
		}
	})
	left := w.Spooled()
	for i := range left {
		left[i] = filepath.Base(left[i])
	}
	if _, err := os.Stat(snapshot); err == nil || !slices.Equal(left, slices.Sorted(slices.Values(foreign))) || len(killed.Spooled()) != 1 {
		t.Errorf("the spool has %v, and the old snapshot gives %v", left, err)
	}
}

// roomFor returns a worker whose spool holds the report's result that many times.
func roomFor(t *testing.T, content []byte, times float64) *worker {
	measure := newWorker(t, nil)
	measure.seal("a", content)
	return newWorker(t, func(o *scanner.Options) { o.SpoolBytes = int64(float64(measure.spoolBytes()) * times) })
}

func TestPressureRefusesAndEvictsNothing(t *testing.T) {
	content := report(t, "sarif", 50)
	w := roomFor(t, content, 1)
	held := w.seal("held", content)
	expectCode(t, "a new run", second(w.Client.Start(t.Context(), "new", w.request)), fault.SpoolFull)
	if w.start("held") != held || len(w.read(held).findings) != 50 {
		t.Error("the held result suffered")
	}
	check(t, w.Client.Acknowledge(t.Context(), held))
	w.seal("new", content)
}

func TestResultThatMustWaitIsToldFromOneThatCanNeverFit(t *testing.T) {
	content := report(t, "sarif", 1500)
	w := roomFor(t, content, 1.2)
	expectFailure(t, w.run("large", report(t, "sarif", 3000)), fault.ResultTooLarge)
	w.expectEmptySpool()

	held := w.seal("held", content)
	used := w.spoolBytes()
	expectFailure(t, w.run("crowded", content), fault.SpoolFull)
	expectFailure(t, w.run("large and crowded", report(t, "sarif", 3000)), fault.ResultTooLarge)
	if len(w.Spooled()) != 1 || w.spoolBytes() != used || len(w.read(held).findings) != 1500 {
		t.Errorf("the spool has %v and counts %d bytes, not %d", w.Spooled(), w.spoolBytes(), used)
	}
}

func TestTimeLimitDropsResultsAndAbandonedRunsButNoFollowedOne(t *testing.T) {
	t.Parallel()
	w := newWorker(t, func(o *scanner.Options) { o.SpoolTime = 3 * time.Second })
	followed := w.start("followed")
	check(t, second(w.Client.Status(t.Context(), "followed", -1)))
	abandoned, sealed := w.start("abandoned"), w.seal("sealed", apptest.SARIF(apptest.Finding{}))
	apptest.Eventually(t, "the time is up", func() bool {
		check(t, second(w.Client.Status(t.Context(), "followed", -1)))
		return fault.Is(second(w.Client.Status(t.Context(), sealed.Run, -1)), fault.RunNotFound) &&
			fault.Is(second(w.Client.Manifest(t.Context(), abandoned)), fault.RunNotFound)
	})
	w.expectEmptySpool()
	check(t, w.Client.SendInput(t.Context(), followed, input(t, apptest.SARIF())))
}
