package web

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/testkit/apptest"
)

// callers are in the order of their rights in the project. The outsider maintains another one.
var callers = []string{"nobody", "outsider", "viewer", "submitter", "reviewer", "maintainer", "admin"}

// expectation is a line of testdata/routes.txt.
type expectation struct {
	least                        int
	status                       int
	method, pattern, query, body string
}

func readExpectations(t *testing.T) map[string]expectation {
	text, err := os.ReadFile("testdata/routes.txt")
	apptest.Check(t, err)
	expectations := map[string]expectation{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "#" {
			continue
		}
		least, status, _ := strings.Cut(strings.NewReplacer("public", "nobody", "account", "outsider").Replace(fields[0]), ":")
		e := expectation{least: slices.Index(callers, least), status: int(wholeNumber(status)), method: fields[1], body: strings.Join(fields[3:], " ")}
		if e.pattern, e.query, _ = strings.Cut(fields[2], "?"); e.least < 0 {
			t.Fatalf("no such caller: %s", line)
		}
		expectations[e.method+" "+e.pattern] = e
	}
	return expectations
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	w, expectations := newRouteWorld(t), readExpectations(t)
	apptest.Check(t, chi.Walk(w.router, func(method, pattern string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		route := method + " " + pattern
		e, expected := expectations[route]
		if !expected {
			t.Errorf("%s has no line in testdata/routes.txt", route)
			return nil
		}
		delete(expectations, route)
		for rank, caller := range callers {
			if complaint := w.check(e, rank, caller); complaint != "" {
				t.Errorf("%s as %s %s", route, caller, complaint)
			}
			if method != http.MethodGet && rank >= e.least {
				w.restore()
			}
		}
		return nil
	}))
	for route := range expectations {
		t.Errorf("%s is in testdata/routes.txt, but is no route", route)
	}
}

func (w *routeWorld) check(e expectation, rank int, caller string) (complaint string) {
	path, body := w.fill(e, caller)
	before := w.changes()
	got := w.send(e.method, path, strings.NewReader(body), w.credentials(e, caller)...)
	status := got.StatusCode
	if strings.HasPrefix(got.Header.Get("Location"), "/sign-in") && e.pattern != "/sign-out" {
		status = http.StatusUnauthorized
	}

	refusal := http.StatusForbidden
	switch {
	case caller == "nobody":
		refusal = http.StatusUnauthorized
	case caller == "outsider" && (callers[e.least] != "admin" || strings.Contains(e.pattern, "/projects/{name}")):
		refusal = http.StatusNotFound
	}
	looksRefused := slices.Contains([]int{401, 403, 404, 405}, status) || status >= 500
	switch {
	case rank <= slices.Index(callers, "outsider") && strings.Contains(got.text, canary):
		return "shows the project's content"
	case rank >= e.least && (e.status != 0 && status != e.status || e.status == 0 && looksRefused):
		return "should be let in, but gets " + got.summary()
	case rank < e.least && status != refusal:
		return "should get " + http.StatusText(refusal) + ", but gets " + got.summary()
	case rank < e.least && w.changes() != before:
		return "is refused, but changes something"
	}
	return ""
}

func (a answer) summary() string {
	if strings.HasPrefix(a.Header.Get("Content-Type"), "application/problem") {
		return a.Status + " " + a.text
	}
	return a.Status
}
