package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/a-h/templ"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
	"vaglio/views"
)

const (
	// keepAlive is how often a quiet stream sends a comment, so that proxies do not close it.
	keepAlive = 15 * time.Second
	// writeTimeout ends a stream whose client has stopped reading.
	writeTimeout = 30 * time.Second
)

var lineBreaks = strings.NewReplacer("\r\n", "\ndata: ", "\r", "\ndata: ", "\n", "\ndata: ")

func wantsEvents(r *http.Request) bool { return r.Header.Get("Accept") == "text/event-stream" }

// events writes server-sent events. Nothing is written before the first, so a stream can still be refused.
type events struct {
	server *server
	w      http.ResponseWriter
	r      *http.Request
	sent   map[string]string
	// formKey lasts as long as the stream, so that a fragment with a form is sent only when it has changed.
	formKey   string
	lastWrite time.Time
}

func (s *server) openEvents(w http.ResponseWriter, r *http.Request) *events {
	return &events{server: s, w: w, r: r, sent: map[string]string{}, formKey: rand.Text()}
}

// stream runs watch until it returns, the browser leaves or the server stops. watch must call events.actor before each
// read, and send at least every few seconds. Unchanged fragments are not sent again.
func (s *server) stream(w http.ResponseWriter, r *http.Request, watch func(context.Context, *events) error) error {
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	go func() {
		select {
		case <-s.config.Stopping:
			stop()
		case <-ctx.Done():
		}
	}()
	out := s.openEvents(w, r)
	err := watch(ctx, out)
	if err == nil || ctx.Err() != nil {
		return nil
	}
	if out.lastWrite.IsZero() && !wantsEvents(r) {
		return err
	}
	// After a server error no "ended" event is sent, so the browser reconnects.
	if problem := s.explain(r, err); problem.Code.Kind().Status() < http.StatusInternalServerError {
		out.end(problem)
	}
	return nil
}

// actor reads the session afresh, so that a stream ends with a sign-out, a disabled account or a lost role.
func (e *events) actor(ctx context.Context) (auth.Actor, error) {
	// scs caches the session in the request's context, so reloading it needs an unrelated context.
	fresh, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	fresh, err := e.server.sessions.Load(fresh, e.server.sessions.Token(e.r.Context()))
	if err != nil {
		return auth.Actor{}, err
	}
	return e.server.sessionActor(fresh)
}

// send renders a fragment as the named event, unless the last one of that name was the same.
func (e *events) send(name string, view templ.Component) error {
	var html bytes.Buffer
	visitor := e.server.visitor(e.w, e.r)
	visitor.FormKey = e.formKey
	if err := view.Render(views.WithVisitor(e.r.Context(), visitor), &html); err != nil {
		return err
	}
	return e.sendText(name, html.String())
}

// sendText is send for data that a script reads.
func (e *events) sendText(name, data string) error {
	if last, ok := e.sent[name]; !ok || last != data {
		e.sent[name] = data
		return e.write("event: " + name + "\ndata: " + lineBreaks.Replace(data) + "\n\n")
	}
	if time.Since(e.lastWrite) > keepAlive {
		return e.write(":\n\n")
	}
	return nil
}

// end tells the page why there will be no more, so that it does not reconnect.
func (e *events) end(problem *fault.Error) { _ = e.sendText("ended", problem.Detail) }

func (e *events) write(text string) error {
	if e.lastWrite.IsZero() {
		e.w.Header().Set("Content-Type", "text/event-stream")
		e.w.Header().Set("X-Accel-Buffering", "no")
	}
	e.lastWrite = time.Now()
	control := http.NewResponseController(e.w)
	_ = control.SetWriteDeadline(e.lastWrite.Add(writeTimeout))
	defer func() { _ = control.SetWriteDeadline(time.Time{}) }()
	if _, err := e.w.Write([]byte(text)); err != nil {
		return err
	}
	return control.Flush()
}
