// Package api_test calls the API over HTTP, with the whole application behind it.
package api_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"vaglio/internal/model/apitype"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
	"vaglio/web"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type object = map[string]any

// site is a server with the project "shop", and an admin's client for it.
type site struct {
	harness.Client
	world    *apptest.World
	t        *testing.T
	stopping chan struct{}
}

func start(t *testing.T, options apptest.Options) *site {
	t.Helper()
	s := &site{world: apptest.New(t, options), t: t, stopping: make(chan struct{})}
	server := httptest.NewUnstartedServer(nil)
	s.URL = "http://" + server.Listener.Addr().String()
	s.world.PublicURL = s.URL
	router, err := web.New(s.world.App, web.Config{Stopping: s.stopping, Observe: func(next http.Handler) http.Handler { return next }})
	apptest.Check(t, err)
	server.Config.Handler = router
	server.Start()
	t.Cleanup(server.Close)
	token, err := s.world.Auth.CreateToken(t.Context(), auth.Operator(), auth.NewToken{Name: "test", Role: auth.Admin})
	apptest.Check(t, err)
	s.Token = token.Secret
	apptest.Check(t, s.CreateProject("shop"))
	return s
}

// get and do take a route such as "POST /projects" and end the test on a refusal.
func get[Reply any](s *site, route string, body any) (reply Reply) {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if err := s.Call(method, path, body, &reply); err != nil {
		s.t.Fatalf("%s: %v", route, err)
	}
	return reply
}

func (s *site) do(route string, body any) string {
	s.t.Helper()
	var reply strings.Builder
	method, path, _ := strings.Cut(route, " ")
	if err := s.Call(method, path, body, &reply); err != nil {
		s.t.Fatalf("%s: %v", route, err)
	}
	return reply.String()
}

// refused returns the problem, and fails unless it has that status and code.
func (s *site) refused(status int, code, route string, body any, headers ...string) harness.Problem {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	err := s.Call(method, path, body, nil, headers...)
	problem, ok := errors.AsType[*harness.Problem](err)
	if !ok || problem.Status != status || problem.Code != code {
		s.t.Errorf("%s gave %v, not %d %s", route, err, status, code)
		return harness.Problem{}
	}
	return *problem
}

// open returns the response as it is. Headers come in pairs.
func (s *site) open(route string, body io.Reader, headers ...string) *http.Response {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+"/api/v1"+path, body)
	apptest.Check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := http.DefaultClient.Do(request)
	apptest.Check(s.t, err)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s *site) scanOf(query string, file []byte) apitype.Scan {
	s.t.Helper()
	ended, err := s.Scan("shop", query, bytes.NewReader(file))
	apptest.Check(s.t, err)
	return ended
}

func (s *site) page(scanID int64, query string) apitype.Page {
	s.t.Helper()
	page, err := s.Findings(scanID, query)
	apptest.Check(s.t, err)
	return page
}

// threeFindings has one high finding and two medium ones.
func threeFindings() []byte {
	return apptest.SARIF(
		apptest.Finding{Rule: "injection", Level: "error", Path: "src/a.go", Snippet: "run(<x>)"},
		apptest.Finding{Rule: "style", Path: "src/b.go"}, apptest.Finding{Rule: "style", Path: "test/c.go"})
}
