package advisory_test

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/advisory"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
)

func TestAMirrorThatLacksEcosystemsActivatesTheOthers(t *testing.T) {
	w := newWorld(t)
	done := w.update()
	w.equal("changed", done.Changed, "[Go PyPI]")
	w.equal("lacking", done.Lacking, "[npm Maven crates.io RubyGems NuGet Packagist Hex Pub]")
	w.equal("wanting", w.status().Wanting(), "npm, Maven, crates.io, RubyGems, NuGet, Packagist, Hex or Pub")
	w.scanned("completed", 2, "pypi/django", "golang/example.org/gin")
	w.equal("the gate", w.scanned("partial", 1, "pypi/django", "npm/lodash").Gate.Outcome, "incomplete")
	w.equal("audited", w.Count("SELECT count(*) FROM audit_events WHERE action = 'advisories.update' AND actor = 'operator'"), 1)

	// An export that goes away keeps its pack and its age.
	w.age(15 * 24 * time.Hour)
	w.mirror.Handle("Go", nil)
	w.update()
	w.scanned("completed", 1, "pypi/django")
	w.scanned("partial", 1, "golang/example.org/gin")
}

func TestAnUpdateFetchesAndStoresOnlyWhatChanged(t *testing.T) {
	w := newWorld(t)
	first := w.update()
	w.equal("first", w.mirror.Answers(), "Go 200, PyPI 200")
	w.mirror.Export(mirror.Django, secondDjango())
	w.equal("changed", w.update().Changed, "[PyPI]")
	w.equal("second", w.mirror.Answers(), "Go 304, PyPI 200")
	w.equal("packs", w.Count("SELECT count(*) FROM advisory_packs"), 3)

	w.age(15 * 24 * time.Hour)
	w.equal("changed", w.update().Changed, "[]")
	w.equal("third", w.mirror.Answers(), "Go 304, PyPI 304")
	w.scanned("completed", 2, "pypi/django")
	w.equal("the previous generation after a day without news", w.status().Previous.ID, first.Generation)

	content := osvtest.Zip(t, mirror.Gin)
	w.mirror.Handle("Go", func(rw http.ResponseWriter, r *http.Request) {
		http.ServeContent(rw, r, "", time.Unix(1e9, 0), bytes.NewReader(content))
	})
	w.update()
	w.update()
	w.equal("with dates alone", w.mirror.Answers(), "Go 200, PyPI 304, Go 304, PyPI 304")
	w.equal("packs after the same bytes came again", w.Count("SELECT count(*) FROM advisory_packs"), 3)
}

func TestAnUpdateMendsADamagedPack(t *testing.T) {
	w := newWorld(t)
	w.update()
	w.Exec("UPDATE blob_chunks SET data = data || 'x'::bytea WHERE blob_id = (SELECT blob_id FROM advisory_packs WHERE ecosystem = 'PyPI')")
	w.scanned("failed", 0, "pypi/django")
	w.equal("changed", w.update().Changed, "[PyPI]")
	w.scanned("completed", 1, "pypi/django")
}

func TestOnlyChosenEcosystemsAreFetched(t *testing.T) {
	w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) { source.Ecosystems = []string{"PyPI"} })
	w.equal("lacking", w.update().Lacking, "[]")
	w.equal("answers", w.mirror.Answers(), "PyPI 200")
	w.scanned("partial", 0, "golang/example.org/gin")
}

func TestAFailedUpdateLeavesTheActiveGeneration(t *testing.T) {
	w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) {
		source.MaxBytes, source.Base = 10_000, strings.Replace(source.Base, "//", "//reader:opensesame@", 1)+"?access=opensesame"
	})
	w.update()
	// Go comes first and has news, which must go again with the rest.
	newer := mirror.Gin
	newer.Fixed = "3.0.0"
	w.mirror.Export(newer)
	whole := osvtest.Zip(t, mirror.Django)
	flipped := bytes.Clone(whole)
	flipped[80] ^= 0xff
	status := func(code int) http.HandlerFunc {
		return func(rw http.ResponseWriter, _ *http.Request) { rw.WriteHeader(code) }
	}
	for _, c := range []struct {
		answer   http.HandlerFunc
		code     fault.Code
		text     string
		attempts int
	}{
		{mirror.File(whole[:len(whole)-9]), fault.AdvisoryInvalid, "PyPI/all.zip is not a whole zip", 1},
		{mirror.File(flipped), fault.AdvisoryInvalid, "is corrupt", 1},
		{mirror.File([]byte("<html>Sign in</html>")), fault.AdvisoryInvalid, "not a whole zip", 1},
		{mirror.File(osvtest.Zip(t, mirror.Lodash)), fault.AdvisoryInvalid, "no advisories for PyPI", 1},
		{mirror.File(make([]byte, 10_001)), fault.AdvisoryTooLarge, "--advisory-max-size", 1},
		{func(rw http.ResponseWriter, _ *http.Request) { _, _ = rw.Write(make([]byte, 1<<20)) }, fault.AdvisoryTooLarge, "--advisory-max-size", 1},
		{status(http.StatusForbidden), fault.AdvisoryRefused, "403", 1},
		{status(http.StatusBadGateway), fault.AdvisoryUnreachable, "502", 3},
		{func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Content-Length", "999")
			_, _ = rw.Write(whole[:99])
		}, fault.AdvisoryUnreachable, "unexpected EOF", 3},
	} {
		same := w.unchanged()
		w.mirror.Handle("PyPI", c.answer)
		w.equal(c.text+": attempts", w.fails(w.askUpdate(), c.code, c.text).Attempt, c.attempts)
		same()
	}
	w.equal("the base's credentials", w.Count(`SELECT (SELECT count(*) FROM jobs WHERE jobs::text LIKE '%opensesame%')
		+ (SELECT count(*) FROM advisory_members WHERE source LIKE '%opensesame%')`), 0)

	same := w.unchanged()
	w.mirror.Handle("Go", nil)
	w.mirror.Handle("PyPI", nil)
	w.fails(w.askUpdate(), fault.AdvisoryRefused, "has no export")
	same()
	w.scanned("completed", 1, "pypi/django")
}

func TestAStalledDownloadEnds(t *testing.T) {
	w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) {
		source.Ecosystems, source.Stall = []string{"PyPI"}, 100*time.Millisecond
	})
	same := w.unchanged()
	w.mirror.Hold(mirror.Django)
	w.fails(w.askUpdate(), fault.AdvisoryUnreachable, "--advisory-stall")
	same()
}

func TestARetryKeepsWhatTheJobHasFetched(t *testing.T) {
	w := newWorld(t)
	var asked atomic.Int32
	file := mirror.File(osvtest.Zip(t, mirror.Django))
	w.mirror.Handle("PyPI", func(rw http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			rw.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		file(rw, r)
	})
	w.equal("changed", w.update().Changed, "[Go PyPI]")
	w.equal("answers", w.mirror.Answers(), "Go 200, PyPI 503, PyPI 200")
}

func TestOneUpdateIsScheduledADay(t *testing.T) {
	w := newWorld(t)
	schedule := func(starting bool, want int) {
		t.Helper()
		var workers sync.WaitGroup
		for range 4 {
			workers.Go(func() { must(0, w.Advisories.Schedule(t.Context(), starting)) })
		}
		workers.Wait()
		w.equal("updates", w.Count("SELECT count(*) FROM jobs"), want)
	}
	pass := func(hours int) {
		w.ended(w.status().Jobs[0])
		w.Exec(fmt.Sprintf(`ALTER TABLE jobs DISABLE TRIGGER final_is_final; UPDATE jobs SET created_at = created_at - interval '%d hours';
			ALTER TABLE jobs ENABLE TRIGGER final_is_final`, hours))
	}
	failLater := func() (fail func()) {
		failing := make(chan struct{})
		w.mirror.Handle("Go", func(rw http.ResponseWriter, _ *http.Request) {
			<-failing
			rw.WriteHeader(http.StatusForbidden)
		})
		return func() { close(failing) }
	}
	schedule(true, 1)
	pass(23)
	schedule(true, 1)
	pass(1)
	fail := failLater()
	schedule(false, 2)
	w.equal("the job that an admin's request joins", w.askUpdate().ID, w.status().Jobs[0].ID)
	fail()
	pass(0)
	schedule(false, 2)
	fail = failLater()
	schedule(true, 3)
	fail()
	pass(1)
	schedule(false, 4)
}

func TestAnOfflineWorkerFetchesOnlyWhatWasAskedFor(t *testing.T) {
	w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) { source.Offline = true })
	apptest.Check(t, w.Advisories.Schedule(t.Context(), true))
	scheduled := w.status().Jobs[0]
	apptest.Eventually(t, "the job waits for another worker", func() bool { return w.Job(scheduled.ID).WaitDeadline != nil })
	w.Exec("UPDATE jobs SET wait_deadline = now()")
	w.fails(scheduled, fault.WaitExceeded, "--offline")
	w.equal("answers", w.mirror.Answers(), "")
	w.equal("changed", w.update().Changed, "[Go PyPI]")
}

func TestABrokenDownloadIsResumedUnlessTheFileChanged(t *testing.T) {
	newer := mirror.Django
	newer.Fixed = "3.0"
	first := osvtest.Zip(t, mirror.Django)
	for answers, later := range map[string][]byte{"PyPI 200, PyPI 206": first, "PyPI 200, PyPI 200, PyPI 200": osvtest.Zip(t, newer)} {
		t.Run(answers, func(t *testing.T) {
			w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) { source.Ecosystems = []string{"PyPI"} })
			var asked atomic.Int32
			w.mirror.Handle("PyPI", func(rw http.ResponseWriter, r *http.Request) {
				if asked.Add(1) > 1 {
					mirror.File(later)(rw, r)
					return
				}
				whole := httptest.NewRecorder()
				mirror.File(first)(whole, r)
				maps.Copy(rw.Header(), whole.Header())
				rw.WriteHeader(http.StatusOK)
				_, _ = rw.Write(first[:len(first)/2])
			})
			w.equal("changed", w.update().Changed, "[PyPI]")
			w.equal("answers", w.mirror.Answers(), answers)
			w.scanned("completed", 1, "pypi/django")
		})
	}
}
