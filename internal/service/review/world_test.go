package review_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/model/fault"
	"vaglio/internal/model/finding"
	"vaglio/internal/model/gate"
	"vaglio/internal/service/auth"
	"vaglio/internal/service/project"
	"vaglio/internal/service/review"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// world has one project, "shop", and someone in each role.
type world struct {
	*apptest.World
	t                               *testing.T
	submitter, reviewer, maintainer auth.Actor
}

func newWorld(t *testing.T) world {
	t.Parallel()
	w := world{World: apptest.New(t, apptest.Options{}), t: t}
	id := w.Project("shop").ID
	member := func(role auth.Role) auth.Actor { return auth.Member(string(role), map[int64]auth.Role{id: role}) }
	w.submitter, w.reviewer, w.maintainer = member(auth.Submitter), member(auth.Reviewer), member(auth.Maintainer)
	return w
}

// high returns a high finding per name. The name is its snippet, so a repeated name makes twins.
func high(names string) (findings []apptest.Finding) {
	for i, name := range strings.Fields(names) {
		findings = append(findings, apptest.Finding{Level: "error", Line: i + 1, Snippet: name})
	}
	return findings
}

func (w world) scan(branch, names string) apitype.Scan { return w.Scan("shop", branch, high(names)...) }

func (w world) filter(query string) review.Filter {
	w.t.Helper()
	values, err := url.ParseQuery(query)
	apptest.Check(w.t, err)
	filter, err := review.ParseFilter(values)
	apptest.Check(w.t, err)
	return filter
}

func (w world) list(s apitype.Scan, query string) []apitype.Finding {
	w.t.Helper()
	page, err := w.Review.List(w.t.Context(), w.reviewer, s.ID, review.Query{Filter: w.filter(query), Limit: apitype.MaxLimit})
	apptest.Check(w.t, err)
	return page.Items
}

// expect compares the snippets of the findings that match.
func (w world) expect(s apitype.Scan, query, want string) {
	w.t.Helper()
	var got []string
	for _, f := range w.list(s, query) {
		got = append(got, f.Snippet)
	}
	if strings.Join(got, " ") != want {
		w.t.Errorf("scan %d, %q: got %q, want %q", s.ID, query, got, want)
	}
}

func expected(f apitype.Finding) review.Expected {
	return review.Expected{ID: f.ID, Revision: f.Revision}
}

// choose decides the nth finding of the scan.
func (w world) choose(s apitype.Scan, n int, choice review.Choice) apitype.Finding {
	w.t.Helper()
	decided, err := w.Review.Decide(w.t.Context(), w.reviewer, expected(w.list(s, "")[n]), choice)
	apptest.Check(w.t, err)
	return decided
}

func (w world) decide(s apitype.Scan, n int, state finding.State) apitype.Finding {
	w.t.Helper()
	return w.choose(s, n, review.Choice{State: state, Reason: fmt.Sprint("Because it is ", state, ".")})
}

func (w world) now(s apitype.Scan) apitype.Scan {
	w.t.Helper()
	current, err := w.Scans.Get(w.t.Context(), w.reviewer, s.ID)
	apptest.Check(w.t, err)
	return current
}

func (w world) expectGate(s apitype.Scan, want gate.Outcome) {
	w.t.Helper()
	if got := w.now(s).Gate; got.Outcome != want {
		w.t.Errorf("scan %d: the gate is %+v, want %s", s.ID, got, want)
	}
}

func (w world) refused(err error, code fault.Code) {
	w.t.Helper()
	if !fault.Is(err, code) {
		w.t.Errorf("got %v, want %s", err, code)
	}
}

func (w world) configure(change func(*project.Settings)) {
	w.t.Helper()
	current, err := w.Projects.Get(w.t.Context(), w.maintainer, "shop")
	apptest.Check(w.t, err)
	change(&current.Settings)
	_, err = w.Projects.Save(w.t.Context(), w.maintainer, "shop", current.Revision, current.Settings)
	apptest.Check(w.t, err)
}
