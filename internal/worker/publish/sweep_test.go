package publish_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	lanes = 8
	claim = "JobClaim"
)

// point is the nth database statement or scanner call of that name in a publication.
type point struct {
	name string
	n    int
}

// failure is one way for a point to fail. A persistent one goes on for every later use of the
// name, until the job has ended or its worker has given it up.
type failure struct {
	name       string
	persistent bool
	statement  sabotage
	// forGood cuts the worker off from the database, so that another has to take over.
	forGood bool
	// atCommits limits it to statements that commit. Elsewhere it would be the same as another.
	atCommits bool
	call      func(*lane, http.ResponseWriter, func(http.ResponseWriter))
}

var statementFailures = []failure{
	{name: "refused once", statement: refuse},
	{name: "refused persistently", statement: refuse, persistent: true},
	{name: "cut once", statement: cut, atCommits: true},
	{name: "reply lost once", statement: loseReply},
	{name: "reply lost persistently", statement: loseReply, persistent: true, atCommits: true},
	{name: "worker cut off", statement: cut, forGood: true},
}

func callFailures() (failures []failure) {
	for name, call := range map[string]func(*lane, http.ResponseWriter, func(http.ResponseWriter)){
		"a gateway's 404": func(_ *lane, w http.ResponseWriter, _ func(http.ResponseWriter)) { w.WriteHeader(http.StatusNotFound) },
		"reply lost": func(_ *lane, _ http.ResponseWriter, serve func(http.ResponseWriter)) {
			serve(httptest.NewRecorder())
			panic(http.ErrAbortHandler)
		},
		"reply cut": func(_ *lane, w http.ResponseWriter, serve func(http.ResponseWriter)) {
			reply := httptest.NewRecorder()
			serve(reply)
			reply.Body.Truncate(reply.Body.Len() / 2)
			reply.Header().Del("Content-Length")
			relay(w, reply)
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		},
		"scanner restarted": func(l *lane, w http.ResponseWriter, serve func(http.ResponseWriter)) {
			l.Scanner.Restart()
			serve(w)
		},
	} {
		failures = append(failures, failure{name: name + " once", call: call}, failure{name: name + " persistently", call: call, persistent: true})
	}
	return failures
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// trial is one publication with one failure.
type trial struct {
	point
	failure
}

// TestSweep learns the statements and calls of a publication by watching one, and then fails each in every way.
func TestSweep(t *testing.T) {
	statements, calls := newLane(t).discover()
	trials := make(chan trial, 1000)
	for _, set := range []struct {
		points   []point
		failures []failure
	}{{calls, callFailures()}, {statements, statementFailures}} {
		for _, p := range slices.Backward(set.points) { // The last ones wait longest.
			for _, f := range set.failures {
				if !f.atCommits || p.name == claim || strings.HasSuffix(p.name, "commit") {
					trials <- trial{p, f}
				}
			}
		}
	}
	close(trials)
	t.Logf("%d cases; %d statements: %v; %d calls: %v", len(trials), len(statements), statements, len(calls), calls)
	var running sync.WaitGroup
	for n := range lanes {
		running.Go(func() {
			t.Run(fmt.Sprint("lane ", n), func(t *testing.T) {
				l := newLane(t)
				for next := range trials {
					if l.try(next); t.Failed() {
						t.Fatalf("that was with %s #%d: %s", next.point.name, next.n, next.failure.name)
					}
				}
			})
		})
	}
	running.Wait()
}
