package api_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/testkit/apptest"
	"vaglio/web/api"
)

func TestEveryErrorIsAProblemDocument(t *testing.T) {
	s := start(t, apptest.Options{})
	s.world.Exec("DROP TABLE audit_events CASCADE")
	for _, c := range []struct {
		route, body string
		headers     []string
		status      int
		code        string
	}{
		{"GET /projects", "", []string{"Authorization", ""}, 401, "unauthenticated"},
		{"GET /openapi.json", "", []string{"Authorization", "Bearer wrong"}, 401, "unauthenticated"},
		{"GET /projects", "", []string{"Host", "other.test"}, 421, "host_not_allowed"},
		{"GET /docs", "", nil, 404, "not_found"},
		{"GET /scans/99", "", []string{"Accept", "text/html"}, 404, "not_found"},
		{"PUT /projects", "", nil, 405, "method_not_allowed"},
		{"GET /scans/first", "", nil, 422, "invalid_request"},
		{"GET /scans/1?wait=-1", "", nil, 422, "invalid_request"},
		{"GET /scans/1/findings?limit=1001", "", nil, 422, "invalid_request"},
		{"GET /scans/1/findings?q=a;b", "", nil, 422, "invalid_request"},
		{"POST /projects", "", nil, 422, "invalid_request"},
		{"POST /projects", `{"name":`, nil, 422, "invalid_request"},
		{"POST /projects", `{"name":"a","name":"b"}`, nil, 422, "invalid_request"},
		{"POST /projects", `{"Name":"a"}`, nil, 422, "invalid_request"},
		{"POST /projects", strings.Repeat(" ", 16<<20+1), nil, 413, "request_too_large"},
		{"POST /projects", `{"name":"shop"}`, []string{"Content-Type", "application/x-www-form-urlencoded"}, 409, "already_exists"},
		{"GET /audit", "", nil, 500, "internal"},
	} {
		response := s.open(c.route, strings.NewReader(c.body), c.headers...)
		var problem struct {
			Type, Title, Code, Detail string
			Status                    int
		}
		err := json.NewDecoder(response.Body).Decode(&problem)
		if err != nil || response.Header.Get("Content-Type") != "application/problem+json" || response.StatusCode != c.status || problem.Status != c.status ||
			problem.Code != c.code || problem.Title == "" || problem.Detail == "" || strings.Contains(problem.Detail, "audit_events") {
			t.Errorf("%s %.30s gave %s %+v, %v; want %d %s", c.route, c.body, response.Status, problem, err, c.status, c.code)
		}
	}
	if allowed := s.open("PUT /projects", nil).Header.Get("Allow"); allowed != "GET, POST" {
		t.Errorf("Allow is %q", allowed)
	}
}

type description struct {
	Paths map[string]map[string]struct {
		Parameters []struct{ Name, In string }
	}
}

func TestTheDescriptionHasEveryRoute(t *testing.T) {
	s := start(t, apptest.Options{NoWorker: true})
	described := get[description](s, "GET /openapi.json", nil)
	apptest.Check(t, chi.Walk(api.New(s.world.App, nil), func(method, route string, _ http.Handler, _ ...func(http.Handler) http.Handler) error {
		if _, ok := described.Paths[route][strings.ToLower(method)]; !ok {
			t.Errorf("%s %s is not described", method, route)
		}
		return nil
	}))
	if answer := s.do("GET /projects/shop", nil); strings.Contains(answer, "$schema") {
		t.Errorf("got %s", answer)
	}
}

func TestStrayBytesAreRefusedInEveryParameter(t *testing.T) {
	s := start(t, apptest.Options{})
	s.scanOf("", threeFindings())
	placeholders, tried := regexp.MustCompile(`\{\w+\}`), 0
	for path, operations := range get[description](s, "GET /openapi.json", nil).Paths {
		for method, operation := range operations {
			for _, parameter := range operation.Parameters {
				for _, stray := range []string{"a%00", "a%ff"} {
					route := strings.ToUpper(method) + " " + strings.Replace(path, "{"+parameter.Name+"}", stray, 1)
					route = placeholders.ReplaceAllString(strings.Replace(route, "{name}", "shop", 1), "1")
					var headers []string
					switch parameter.In {
					case "query":
						route += "?" + parameter.Name + "=" + stray
					case "header":
						headers = []string{parameter.Name, "a\xff"}
					}
					s.refused(422, "invalid_request", route, nil, headers...)
					tried++
				}
			}
		}
	}
	if tried < 100 {
		t.Errorf("only %d were tried", tried)
	}
}

func TestStrayBytesInABodyAreNoServerError(t *testing.T) {
	s := start(t, apptest.Options{})
	first := s.page(s.scanOf("", threeFindings()).ID, "").Items[0].ID
	for _, c := range [][2]string{
		{"POST /projects", `{"name":"§"}`},
		{"POST /projects", `{"name":"other","default_branch":"§"}`},
		{"PATCH /projects/shop", `{"expected_revision":1,"exclusions":["§"]}`},
		{"PATCH /projects/shop", `{"expected_revision":1,"forge_url":"https://forge.test/§"}`},
		{"PATCH /projects/shop", `{"expected_revision":1,"policy":{"required_scanners":["§"]}}`},
		{"PATCH /projects/shop", `{"expected_revision":1,"policy":{"most":{"§":1}}}`},
		{"POST /projects/shop/folder-scans", `{"folder":"/§"}`},
		{"POST /tokens", `{"name":"§","role":"viewer"}`},
		{"POST /tokens", `{"name":"ci","role":"viewer","project":"§"}`},
		{"POST /invitations", `{"note":"§"}`},
		{"POST /invitations", `{"role":"viewer","project":"§"}`},
		{fmt.Sprintf("POST /findings/%d/decision", first), `{"state":"ignore","reason":"§","expected_revision":1}`},
		{"DELETE /projects/shop", `{"expected_revision":1,"reason":"§"}`},
	} {
		for _, stray := range []string{`a\u0000`, "a\xff", `a\ud800`} {
			if response := s.open(c[0], strings.NewReader(strings.Replace(c[1], "§", stray, 1))); response.StatusCode >= 500 {
				answer, _ := io.ReadAll(response.Body)
				t.Errorf("%s %s with %q gave %s", c[0], c[1], stray, answer)
			}
		}
	}
}
