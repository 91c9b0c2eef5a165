// Package script_test drives the real binary as a pipeline would, against a real server.
package script_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/planted"
	"vaglio/test/harness"
)

// TestScripts gives each script a server, the project "shop" and a submitter's token.
func TestScripts(t *testing.T) {
	binary, err := harness.Binary()
	apptest.Check(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server, err := harness.Serve("--lease", "5s")
			if err != nil {
				return err
			}
			env.Defer(func() { _ = server.Close() })
			env.Values["server"] = server
			var token auth.IssuedToken
			// Engines that happen to be installed here must not change what a script sees.
			err = errors.Join(server.CreateProject("shop"),
				server.Call(http.MethodPatch, "/projects/shop", map[string]any{"expected_revision": 1, "engines": []string{"secrets"}}, nil),
				server.Call(http.MethodPost, "/tokens", auth.NewToken{Name: "ci", Role: auth.Submitter, Project: "shop"}, &token))
			bin := filepath.Join(filepath.Dir(server.DataDir), "bin")
			env.Setenv("PATH", bin+string(filepath.ListSeparator)+env.Getenv("PATH"))
			env.Setenv("VAGLIO_URL", server.URL)
			env.Setenv("VAGLIO_TOKEN", token.Secret)
			env.Setenv("SECRET", madeUpToken())
			for _, who := range []string{"AUTHOR", "COMMITTER"} {
				env.Setenv("GIT_"+who+"_NAME", "developer")
				env.Setenv("GIT_"+who+"_EMAIL", "developer@example.test")
			}
			return errors.Join(err, os.Mkdir(bin, 0o700), os.Symlink(binary, filepath.Join(bin, "vaglio")))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "admin": admin, "server": control, "stand-in": standIn, "recipe": recipe,
		},
	})
}

func madeUpToken() string {
	for _, secret := range planted.Secrets(1) {
		if secret.Kind == "GitHub token" {
			return secret.Value
		}
	}
	return ""
}

func serverOf(ts *testscript.TestScript) *harness.Server { return ts.Value("server").(*harness.Server) }

// exits STATUS COMMAND... runs a command that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		var exit interface{ ExitCode() int }
		if !errors.As(err, &exit) {
			ts.Check(err)
		}
		status = exit.ExitCode()
	}
	if fmt.Sprint(status) != args[0] {
		ts.Fatalf("the exit status is %d", status)
	}
}

// admin METHOD PATH [BODY] calls the API as an admin.
func admin(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(serverOf(ts).Call(args[0], args[1], strings.NewReader(strings.Join(args[2:], "")), ts.Stdout()))
}

// server stop|start controls the server.
func control(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "stop" {
		ts.Check(serverOf(ts).Stop())
	} else {
		ts.Check(serverOf(ts).Resume())
	}
}

// recipe NAME FILE writes the code block that follows <!-- NAME --> in the docs, so that they stay true.
func recipe(ts *testscript.TestScript, _ bool, args []string) {
	docs, err := os.ReadFile("../../docs/ci.md")
	ts.Check(err)
	_, block, _ := strings.Cut(string(docs), "<!-- "+args[0]+" -->\n```")
	_, block, _ = strings.Cut(block, "\n")
	block, _, found := strings.Cut(block, "```")
	if !found {
		ts.Fatalf("the docs have no such recipe")
	}
	if args[0] != "hook" { // Of a pipeline, only the client's own commands can run here.
		var commands strings.Builder
		for line := range strings.Lines(block) {
			if at := strings.Index(line, " vaglio "); at >= 0 {
				commands.WriteString(line[at:])
			}
		}
		block = commands.String()
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), []byte(block), 0o700)) //nolint:gosec // A hook is a program.
}

// stand-in KIND sets STAND_IN to the address of something that is not Vaglio, or that stands before it.
func standIn(ts *testscript.TestScript, _ bool, args []string) {
	server := serverOf(ts)
	target, err := url.Parse(server.URL)
	ts.Check(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	var troubled atomic.Int32
	resumed := make(chan error, 1)
	restart := func() {
		// The client meets a server that is really down, and later one that has started afresh.
		server.Kill()
		go func() { resumed <- server.Resume() }()
		ts.Defer(func() { ts.Check(<-resumed) })
	}
	handlers := map[string]http.HandlerFunc{
		"page":     func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Welcome</html>") },
		"redirect": func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/sign-in", http.StatusFound) },
		"json": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, `{"id":1,"name":"shop","gate":{"outcome":"pass"}}`)
		},
		// The first upload breaks off midway, and the second loses its answer after it was accepted.
		"dropping": func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				switch troubled.Add(1) {
				case 1:
					_, _ = io.CopyN(io.Discard, r.Body, 50)
					panic(http.ErrAbortHandler)
				case 2:
					proxy.ServeHTTP(httptest.NewRecorder(), r)
					panic(http.ErrAbortHandler)
				}
			}
			proxy.ServeHTTP(w, r)
		},
		"restarting": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("wait") && troubled.Add(1) == 1 {
				restart()
			}
			proxy.ServeHTTP(w, r)
		},
	}
	listening := httptest.NewServer(handlers[args[0]])
	ts.Defer(listening.Close)
	ts.Setenv("STAND_IN", listening.URL)
}
