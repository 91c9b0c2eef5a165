// Package operations tries advisory data, webhooks, metrics and retention through the real binary.
package operations

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"vaglio/internal/service/advisory"
	"vaglio/internal/testkit/mirror"
	"vaglio/internal/testkit/pgtest"
	"vaglio/test/harness"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// must ends the test binary, with a trace, on a failure of what is not under test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func mentions(t *testing.T, text any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(text), part) {
			t.Errorf("no %q in:\n%v", part, text)
		}
	}
}

func eventually(t *testing.T, what string, reached func() bool) {
	t.Helper()
	if !harness.Eventually(reached) {
		t.Fatalf("gave up waiting until %s", what)
	}
}

// serve starts a server with a project "shop".
func serve(t *testing.T, arguments ...string) *harness.Server {
	t.Helper()
	server, err := harness.Serve(arguments...)
	check(t, err)
	t.Cleanup(func() { _ = server.Close() })
	check(t, server.CreateProject("shop"))
	return server
}

// start runs a command until the test ends.
func start(t *testing.T, arguments ...string) *harness.Process {
	t.Helper()
	command, err := harness.Command(arguments...)
	check(t, err)
	process, err := harness.Start(command)
	check(t, err)
	t.Cleanup(func() { _ = process.Stop() })
	return process
}

func await(t *testing.T, process *harness.Process, pattern string) string {
	t.Helper()
	match, err := process.Await(pattern)
	check(t, err)
	return match
}

// online lets a server update by itself, from the mirror and nowhere else.
func online(m *mirror.Mirror, arguments ...string) []string {
	return append(arguments, "--offline=false", "--advisory-base", m.URL)
}

func advisories(t *testing.T, client harness.Client) (status advisory.Status) {
	t.Helper()
	check(t, client.Call(http.MethodGet, "/advisories", nil, &status))
	return status
}

// settled returns the status once the latest job has ended.
func settled(t *testing.T, client harness.Client) (status advisory.Status) {
	t.Helper()
	eventually(t, "the job ends", func() bool {
		status = advisories(t, client)
		return status.Jobs[0].FinishedAt != nil
	})
	return status
}

func get(t *testing.T, url, token string) (status int, body string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}
