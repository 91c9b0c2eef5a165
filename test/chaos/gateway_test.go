package chaos

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"sync"
	"sync/atomic"
	"time"
)

// gateway stands before a scanner on TCP. It can spoil a call, and it witnesses every acknowledgement.
type gateway struct {
	*httptest.Server
	world   *world
	scanner *node
	ambush  atomic.Pointer[ambush]
	// deaf makes every acknowledgement fail.
	deaf atomic.Bool
	// dropped holds the runs of which the scanner said, to an acknowledgement, that it no longer has them.
	dropped sync.Map
}

// ambush takes the place of the next call to that resource of a run.
type ambush struct {
	resource string
	handle   http.HandlerFunc
	done     chan struct{}
}

func newGateway(w *world, scanner *node) *gateway {
	g := &gateway{world: w, scanner: scanner}
	g.Server = httptest.NewServer(g)
	return g
}

func (g *gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource := path.Base(r.URL.Path)
	if resource == "acknowledge" && (!g.witness(runOf(r), r.URL.Query().Get("result")) || g.deaf.Load()) {
		panic(http.ErrAbortHandler)
	}
	if set := g.ambush.Load(); set != nil && set.resource == resource && g.ambush.CompareAndSwap(set, nil) {
		defer close(set.done)
		set.handle(w, r)
		return
	}
	g.forward(w, r)
}

func runOf(r *http.Request) string { return path.Base(path.Dir(r.URL.Path)) }

// witness looks, from a session of its own, for the commit that must precede an acknowledgement.
// It returns false when the database cannot be asked.
func (g *gateway) witness(run, result string) bool {
	var committed bool
	err := g.world.pool.QueryRow(context.Background(), `SELECT EXISTS (
		SELECT FROM history.all_jobs AS jobs JOIN history.all_scans AS scans ON scans.job_id = jobs.id
		WHERE run_id = $1 AND published_at IS NOT NULL AND checkpoint @> '{"scanner_persisted": true}' AND checkpoint #>> '{identity,result_digest}' = $2)`,
		run, result).Scan(&committed)
	if err != nil {
		return false
	}
	g.world.count("acknowledgements witnessed", 1)
	if !committed {
		g.world.violate(ackAfterCommit, "run %s was acknowledged before its result was committed", run)
	}
	return true
}

func (g *gateway) forward(w http.ResponseWriter, r *http.Request) {
	target, err := url.Parse(g.scanner.address())
	if err != nil || target.Host == "" {
		panic(http.ErrAbortHandler)
	}
	_ = http.NewResponseController(w).EnableFullDuplex()
	proxy := httputil.ReverseProxy{
		Rewrite: func(request *httputil.ProxyRequest) { request.SetURL(target) },
		ModifyResponse: func(response *http.Response) error {
			if path.Base(r.URL.Path) == "acknowledge" && (response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound) {
				g.dropped.Store(runOf(r), nil)
			}
			return nil
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	proxy.ServeHTTP(w, r)
}

// intercept reports whether a call to the resource came, and was handled that way.
func (g *gateway) intercept(resource string, handle http.HandlerFunc) bool {
	set := &ambush{resource, handle, make(chan struct{})}
	g.ambush.Store(set)
	select {
	case <-set.done:
	case <-time.After(trapPatience):
		if g.ambush.CompareAndSwap(set, nil) {
			return false
		}
		<-set.done
	}
	return true
}

// breakReply lets the scanner do what was asked. The worker gets half of a reply with a body, and none of any other.
func (g *gateway) breakReply(w http.ResponseWriter, r *http.Request) {
	reply := httptest.NewRecorder()
	g.forward(reply, r)
	if body := reply.Body.Bytes(); len(body) > 0 {
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(body[:len(body)/2])
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}
