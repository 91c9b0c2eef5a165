package secondopinion_test

import (
	"crypto/rand"
	"net/http"
	"reflect"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/queue/job"
	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/review"
	"vaglio/internal/service/secondopinion"
	"vaglio/internal/store/db"
	"vaglio/internal/testkit/advisortest"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

var (
	operator = auth.Operator()
	check    = apptest.Check
)

// world has a scan of three findings that fails its gate, and an endpoint that an admin set, with a key.
type world struct {
	*apptest.World
	t        *testing.T
	model    *advisortest.Server
	key      string
	scan     apitype.Scan
	ids      []int64
	reviewer auth.Actor
	viewer   auth.Actor
}

func start(t *testing.T, change func(*app.Config), replies ...http.HandlerFunc) *world {
	t.Helper()
	w := &world{t: t, model: advisortest.Start(t, replies...), key: rand.Text()}
	configure := func(c *app.Config) {
		// Any back-off would make each retry wait for the worker's next poll.
		if c.JobLimits.Backoff = 0; change != nil {
			change(c)
		}
	}
	w.World = apptest.New(t, apptest.Options{Config: configure, Kinds: func(a *app.App) []job.Kind { return []job.Kind{a.Advisor.Kind()} }})
	project := w.Project("shop")
	w.reviewer = auth.Member("reviewer", map[int64]auth.Role{project.ID: auth.Reviewer})
	w.viewer = auth.Member("viewer", map[int64]auth.Role{project.ID: auth.Viewer})
	w.scan = w.Scan("shop", "main",
		apptest.Finding{Level: "error", Path: "a.go", Line: 7, Snippet: "query(input)"}, apptest.Finding{Path: "b.go"}, apptest.Finding{Path: "c.go"})
	for ordinal := range uint32(3) {
		w.ids = append(w.ids, finding.ID(w.scan.ID, ordinal))
	}
	w.point(w.model.URL, w.key)
	return w
}

func endpoint(url, key string) secondopinion.Endpoint {
	return secondopinion.Endpoint{Destination: secondopinion.Destination{URL: url, Model: advisortest.Model}, Key: key}
}

func (w *world) point(url, key string) secondopinion.Status {
	w.t.Helper()
	status, err := w.Advisor.Set(w.t.Context(), operator, endpoint(url, key), false)
	check(w.t, err)
	return status
}

func (w *world) try(consent secondopinion.Consent, ids ...int64) (secondopinion.Batch, error) {
	scanID, _ := finding.Split(ids[0])
	return w.Advisor.Ask(w.t.Context(), w.reviewer, scanID, ids, consent)
}

// ask returns the batch's id, which is also its first job's.
func (w *world) ask(ids ...int64) int64 {
	w.t.Helper()
	batch, err := w.try(secondopinion.Consent{}, ids...)
	check(w.t, err)
	return batch.ID
}

// advise asks about the first finding and returns the ended job.
func (w *world) advise() db.Job { return w.WaitJob(w.ask(w.ids[0])) }

func (w *world) detail(id int64) review.Detail {
	w.t.Helper()
	detail, err := w.Review.Get(w.t.Context(), w.viewer, id)
	check(w.t, err)
	return detail
}

func (w *world) audited(action string) int {
	return w.Count("SELECT count(*) FROM audit_events WHERE action = $1", action)
}

func (w *world) wantUntouched() {
	w.t.Helper()
	now, first := w.Wait(w.scan.ID), w.detail(w.ids[0])
	if now.Gate.Outcome != "fail" || !reflect.DeepEqual(now.Gate, w.scan.Gate) || now.FindingsRevision != w.scan.FindingsRevision ||
		first.State != finding.Open || first.Revision != 1 || w.Count("SELECT count(*) FROM decisions") != 0 {
		w.t.Errorf("advice changed the finding or the gate: %+v, %+v", first.Finding, now.Gate)
	}
}

// wantNowhere looks for the text, also as bytes, in every table that advice writes to.
func (w *world) wantNowhere(text string) {
	w.t.Helper()
	for _, table := range []string{"jobs", "advice", "audit_events", "advisor_endpoint"} {
		if w.Count("SELECT count(*) FROM "+table+" t WHERE strpos(t::text, $1) + strpos(t::text, encode(convert_to($1, 'UTF8'), 'hex')) > 0", text) > 0 {
			w.t.Errorf("%s holds %q", table, text)
		}
	}
}

func wantCode(t *testing.T, err error, code fault.Code) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Errorf("got %v, want %s", err, code)
	}
}
