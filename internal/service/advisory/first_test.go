package advisory_test

import (
	"net/http"
	"testing"

	"vaglio/internal/queue/job"
	"vaglio/internal/service/advisory"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/worker/publish"
)

func TestAScanNeedNotWaitForTheWholeFirstUpdate(t *testing.T) {
	w := newWorld(t, func(_ *advisory.Source, options *apptest.Options) { options.NoWorker = true })
	release := make(chan struct{})
	w.mirror.Handle("npm", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
		case <-r.Context().Done():
		}
	})
	first := w.askUpdate()
	w.StartWorker(func(_ *job.Worker, publisher *publish.Publisher) {
		publisher.FetchAdvisories = w.Advisories.Fetcher(advisory.Source{})
	})
	w.scanned("completed", 1, "pypi/"+mirror.Django.Package)
	w.equal("the first update has ended", w.Job(first.ID).FinishedAt != nil, false)

	close(release) // npm's export is then empty, which is no zip.
	ended := w.ended(first)
	w.equal("the first update", ended.Status, job.Completed)
	w.equal("what it activated", ended.Progress.Changed, "[Go]")
	w.equal("what failed", ended.Progress.Failed, "[npm]")
	w.scanned("completed", 1, "pypi/"+mirror.Django.Package)

	w.mirror.Export(mirror.Lodash)
	w.scanned("completed", 1, "npm/"+mirror.Lodash.Package)
}

func TestAnUpdateGoesOnWithoutAListThatItCannotGet(t *testing.T) {
	w := newWorld(t, func(source *advisory.Source, _ *apptest.Options) {
		source.Lists = map[string]string{advisory.KEV: source.Base + "/kev", advisory.EPSS: source.Base + "/epss"}
	})
	w.mirror.Handle("kev", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte(`{"catalogVersion": "1", "vulnerabilities": [{"cveID": "CVE-2030-1111"}]}`))
	})
	w.mirror.Handle("epss", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	w.equal("what changed", w.update().Changed, "[Go KEV PyPI]")
}
