package publish_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/advisory"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/store/postgres"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/osvtest"
)

func TestMain(m *testing.M) { apptest.MainWithoutLeaks(m) }

var check = apptest.Check

// The sample is a report that fills several pages and an SBOM with one vulnerable package.
const (
	sampleFindings = 13
	sampleSBOM     = `{"bomFormat": "CycloneDX", "specVersion": "1.6", "components": [
		{"type": "library", "name": "fern", "version": "1.0.0", "purl": "pkg:npm/fern@1.0.0"},
		{"type": "library", "name": "moss", "version": "2.0.0", "purl": "pkg:npm/moss@2.0.0"}]}`
)

func sampleReport() []byte {
	findings := make([]apptest.Finding, sampleFindings-1)
	for n := range findings {
		findings[n] = apptest.Finding{Rule: fmt.Sprint("rule-", n%2), Line: n + 1, Message: fmt.Sprint(n, strings.Repeat(" word", 150))}
	}
	return apptest.SARIF(findings...)
}

// intercept stands in for the scanner in one call.
type intercept func(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler)

// rig is an application with advisory data, the project shop and no worker. It watches every
// call to its scanner for one that comes too early or too late.
type rig struct {
	*apptest.World
	t *testing.T

	mutex     sync.Mutex
	intercept intercept
	calls     map[string]int
}

func newRig(t *testing.T, options apptest.Options) *rig {
	g := &rig{t: t, calls: map[string]int{}}
	change := options.Config
	options.Config = func(config *app.Config) {
		config.Limits.PageBytes, config.Limits.FindingBytes, config.JobLimits.Backoff = finding.MinSize, finding.MinSize, 0
		if change != nil {
			change(config)
		}
	}
	options.NoWorker, options.Wrap = true, g.wrap
	g.World = apptest.New(t, options)
	g.Project("shop")

	export := osvtest.Zip(t, osvtest.Advisory{ID: "TEST-1", Ecosystem: "npm", Package: "fern"})
	imported, err := g.Advisories.Import(t.Context(), auth.Operator(), advisory.Options{}, advisory.Export{Content: bytes.NewReader(export)})
	check(t, err)
	importer := &job.Worker{Name: "importer", Pool: g.Pool, Heartbeats: g.Pool, Notifier: g.Notifier, Limits: job.DefaultLimits(), Log: g.Log}
	builder := &advisory.Builder{Queries: g.Queries, JobLimits: g.JobLimits, Scratch: t.TempDir()}
	defer apptest.Background(t, func(ctx context.Context) { importer.Run(ctx, builder.Kind()) })()
	g.WaitJob(imported.ID)
	return g
}

func nameOf(r *http.Request) string {
	switch {
	case strings.HasPrefix(r.URL.Path, "/v1/packs/"):
		return "pack"
	case path.Dir(r.URL.Path) != "/v1/runs":
		return path.Base(r.URL.Path)
	case r.Method == http.MethodPut:
		return "start"
	}
	return "status"
}

func (g *rig) wrap(scanner http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := nameOf(r)
		g.watch(call, r)
		g.mutex.Lock()
		g.calls[call]++
		intercept := g.intercept
		g.mutex.Unlock()
		if intercept == nil {
			scanner.ServeHTTP(w, r)
		} else {
			intercept(call, w, r, scanner)
		}
	})
}

func (g *rig) watch(call string, r *http.Request) {
	if call == "status" || call == "pack" || call == "health" {
		return
	}
	var committed bool
	err := g.Pool.QueryRow(g.t.Context(), `SELECT published_at IS NOT NULL FROM scans JOIN jobs ON jobs.id = job_id WHERE run_id = $1`,
		strings.Split(r.URL.Path, "/")[3]).Scan(&committed)
	if err == nil && r.Context().Err() == nil && committed != (call == "acknowledge") {
		g.t.Errorf("the scanner got the call %q when committed was %t", call, committed)
	}
}

func (g *rig) setIntercept(next intercept) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.intercept = next
}

func (g *rig) called(call string) int {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	return g.calls[call]
}

// hold stops the nth call of that name from now, until release or until the worker hangs up.
func (g *rig) hold(name string, n int) (reached func(), release func()) {
	arrived, released, held := make(chan struct{}), make(chan struct{}), g.called(name)+n
	arrive := sync.OnceFunc(func() { close(arrived) })
	g.setIntercept(func(call string, w http.ResponseWriter, r *http.Request, scanner http.Handler) {
		if call == name && g.called(name) == held {
			arrive()
			select {
			case <-released:
			case <-r.Context().Done():
				return
			}
		}
		scanner.ServeHTTP(w, r)
	})
	return func() { receive(g.t, arrived) }, func() { close(released) }
}

// receive ends the test, rather than hanging it, if the point that it waits for is never reached.
func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("gave up waiting")
	}
	return value
}

func (g *rig) submit(submission apitype.Submission) apitype.Scan {
	// With a target of its own, each scan stores all its rows and shares none with an earlier one.
	submission.Target = cmp.Or(submission.Target, rand.Text())
	return g.Submit("shop", submission, sampleReport(), []byte(sampleSBOM))
}

func (g *rig) cancel(s apitype.Scan) {
	_, err := g.Admin.Cancel(g.t.Context(), auth.Operator(), s.JobID)
	check(g.t, err)
}

// expire ends a worker's leases as time would, and has its heartbeats notice. Any goroutine may call it.
func (g *rig) expire(worker string, jobID int64) {
	_, err := g.Pool.Exec(g.t.Context(), `WITH ended AS (UPDATE jobs SET lease_expires_at = clock_timestamp() WHERE worker = $1 AND lease_expires_at IS NOT NULL)
		SELECT pg_notify('vaglio', $2)`, worker, "queue scan,"+postgres.Topic("cancel", jobID))
	if err != nil {
		g.t.Error(err)
	}
}

// evidence counts a scan's rows, and the transactions that wrote them.
func (g *rig) evidence(id int64) (counts string) {
	check(g.t, g.Pool.QueryRow(g.t.Context(), `WITH written AS (
			SELECT 'findings' AS kind, xmin::text AS tx FROM findings WHERE scan_id = $1 UNION ALL SELECT 'rules', xmin::text FROM rules WHERE scan_id = $1
			UNION ALL SELECT 'components', xmin::text FROM components WHERE scan_id = $1 UNION ALL SELECT 'facets', xmin::text FROM facets WHERE scan_id = $1
			UNION ALL SELECT 'artifacts', xmin::text FROM artifacts WHERE scan_id = $1)
		SELECT concat_ws(', ', string_agg(count || ' ' || kind, ', ' ORDER BY kind), (SELECT count(DISTINCT tx) FROM written) || ' transactions')
		FROM (SELECT kind, count(*) FROM written GROUP BY kind) AS kinds`, id).Scan(&counts))
	return counts
}

const (
	whole  = "1 artifacts, 2 components, 1 facets, 13 findings, 3 rules, 1 transactions"
	absent = "0 transactions"
)

// expectEnd waits for the sample's scan and checks its status, its error's code and its evidence.
func (g *rig) expectEnd(id int64, status string, code fault.Code, evidence string) apitype.Scan {
	g.t.Helper()
	ended := g.Wait(id)
	if got := g.verdictOn(ended); got != fmt.Sprint(status, " ", code, ": ", evidence) {
		g.t.Errorf("the scan ended %s, not %s %s: %s\n%s", got, status, code, evidence, g.Job(ended.JobID).History)
	}
	return ended
}

// verdictOn describes a final scan, adding whatever in it, its job or its gate disagrees with the rest.
func (g *rig) verdictOn(s apitype.Scan) string {
	row, evidence := g.Job(s.JobID), g.evidence(s.ID)
	verdict, published := fmt.Sprint(s.Status, " ", row.ErrorCode, ": ", evidence), evidence != absent
	if row.Status != string(s.Status) || (s.Gate.Outcome == "incomplete") == (s.Status == "completed") || s.Gate.Outcome == "pending" ||
		(s.PublishedAt != nil) != published || strings.Contains(string(row.Checkpoint), `"scanner_persisted": true`) != published ||
		(s.Summary.Total == sampleFindings) != published || (s.Error != nil) != (row.ErrorCode != "") {
		verdict += fmt.Sprintf(", but it is %+v and its job %s with %s", s, row.Status, row.Checkpoint)
	}
	return verdict
}

// leftOver lists the uploads and spool files that nothing needs.
func (g *rig) leftOver() []string {
	left := g.Scanner.Spooled()
	if g.Count("SELECT count(*) FROM blobs WHERE id NOT IN (SELECT blob_id FROM artifacts UNION ALL SELECT blob_id FROM advisory_packs)") > 0 {
		left = append(left, "a blob")
	}
	return left
}

func (g *rig) expectNothingLeft() {
	g.t.Helper()
	apptest.Eventually(g.t, "every job ends", func() bool { return g.Count("SELECT count(*) FROM jobs WHERE finished_at IS NULL") == 0 })
	if left := g.leftOver(); len(left) > 0 {
		g.t.Errorf("left over: %v", left)
	}
}
