package advisory_test

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/db"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/osvtest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var operator = auth.Operator()

// world has a project "shop", and workers that update from a mirror of Go and PyPI.
type world struct {
	*apptest.World
	*testing.T
	mirror  *mirror.Mirror
	scratch string
}

func newWorld(t *testing.T, changes ...func(*advisory.Source, *apptest.Options)) world {
	t.Parallel()
	w := world{T: t, mirror: mirror.Start(t, mirror.Gin, mirror.Django), scratch: t.TempDir()}
	source := advisory.Source{Base: w.mirror.URL, MaxBytes: 1 << 30, Stall: time.Hour}
	options := apptest.Options{Kinds: func(services *app.App) []job.Kind {
		builder := &advisory.Builder{Queries: db.New(services.Pool), Source: source, JobLimits: services.JobLimits, Scratch: w.scratch}
		return []job.Kind{builder.Kind()}
	}}
	for _, change := range changes {
		change(&source, &options)
	}
	w.World = apptest.New(t, options)
	w.Project("shop")
	return w
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (w world) equal(what string, got, want any) {
	w.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (w world) status() advisory.Status { return must(w.Advisories.Status(w.Context(), operator)) }

func (w world) ended(accepted advisory.Job) advisory.Job {
	w.WaitJob(accepted.ID)
	return must(w.Advisories.Job(w.Context(), operator, accepted.ID))
}

func (w world) askUpdate() advisory.Job {
	return must(w.Advisories.Update(w.Context(), operator, advisory.Options{}))
}

func (w world) askImport(content []byte) advisory.Job {
	return must(w.Advisories.Import(w.Context(), operator, advisory.Options{}, advisory.Export{Content: bytes.NewReader(content)}))
}

// completes returns the progress of a job that must succeed.
func (w world) completes(accepted advisory.Job) advisory.Progress {
	w.Helper()
	ended := w.ended(accepted)
	if ended.Status != job.Completed {
		w.Fatalf("the job ended %s: %v", ended.Status, ended.Error)
	}
	return ended.Progress
}

func (w world) update() advisory.Progress { return w.completes(w.askUpdate()) }

func (w world) importZip(advisories ...osvtest.Advisory) advisory.Progress {
	return w.completes(w.askImport(osvtest.Zip(w, advisories...)))
}

// fails checks that a job fails with that code and mentions the text.
func (w world) fails(accepted advisory.Job, code fault.Code, text string) advisory.Job {
	w.Helper()
	ended := w.ended(accepted)
	if ended.Status != job.Failed || ended.Error.Code != code || !strings.Contains(ended.Error.Detail, text) {
		w.Errorf("the job ended %s with %#v; want %s about %q", ended.Status, ended.Error, code, text)
	}
	return ended
}

// unchanged returns a check that the stored data is as it is now, to the row, and that no scratch file is left.
func (w world) unchanged() func() {
	state := func() string {
		status := w.status()
		return fmt.Sprint(status.Active, status.Previous, status.Ecosystems, w.Count("SELECT count(*) FROM advisory_generations"),
			w.Count("SELECT count(*) FROM advisory_packs"), w.Count("SELECT count(*) FROM blobs"), w.Count("SELECT count(*) FROM audit_events WHERE action LIKE 'advisories.%' AND action <> 'advisories.fail'"))
	}
	before := state()
	return func() {
		w.Helper()
		w.equal("the stored data", state(), before)
		w.equal("scratch files", must(os.ReadDir(w.scratch)), "[]")
	}
}

func (w world) submit(packages ...string) apitype.Scan {
	return w.Submit("shop", apitype.Submission{}, mirror.SBOM(packages...))
}

// scanned checks the status and the number of findings of a scan of those packages.
func (w world) scanned(status string, findings int, packages ...string) apitype.Scan {
	w.Helper()
	ended := w.Wait(w.submit(packages...).ID)
	w.equal(fmt.Sprint("a scan of ", packages), []any{ended.Status, ended.Summary.Total}, []any{status, findings})
	return ended
}

// age moves every fetch into the past, behind the back of the trigger that forbids it.
func (w world) age(by time.Duration) {
	w.Exec(fmt.Sprintf(`ALTER TABLE advisory_members DISABLE TRIGGER immutable;
		UPDATE advisory_members SET fetched_at = fetched_at - interval '%d seconds';
		ALTER TABLE advisory_members ENABLE TRIGGER immutable`, by/time.Second))
}

// hold runs a statement that takes a lock, and keeps the lock until release.
func (w world) hold(statement string) (release func()) {
	tx := must(w.Pool.Begin(w.Context()))
	must(tx.Exec(w.Context(), statement))
	release = func() { _ = tx.Rollback(w.Context()) }
	w.Cleanup(release)
	return release
}

func (w world) awaitStage(id int64, stages ...string) {
	apptest.Eventually(w, fmt.Sprint("the job is in ", stages), func() bool { return strings.Contains(strings.Join(stages, " "), w.Job(id).Stage) })
}

func secondDjango() osvtest.Advisory {
	second := mirror.Django
	second.ID = "TEST-PY-2"
	return second
}
