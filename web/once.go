package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"vaglio/internal/service/sentform"
	"vaglio/views"
)

// abandonAfter is how long a form is still worked on after its browser has left.
const abandonAfter = time.Minute

// handleFormsOnce gives a form that is sent again the answer to its first sending, without handling it again.
// Two requests are the same sending if they agree in address, fields, session and the key of their page (views.FormKey).
//
// It must wrap the session's middleware: the answer includes a new session's cookie, and the first sending may have
// ended the session that the second still names.
func (s *server) handleFormsOnce(next http.Handler) http.Handler {
	return s.handle(func(w http.ResponseWriter, r *http.Request) error {
		if r.Method != http.MethodPost || r.Form.Get(views.FormKeyField) == "" {
			next.ServeHTTP(w, r)
			return nil
		}
		sending, err := s.identify(r, r.Cookies())
		if err != nil {
			return err
		}
		earlier, err := sending.Claim(r.Context())
		if err != nil {
			return err
		}
		var answer formAnswer
		if earlier == nil {
			answer = s.handleFirstSending(w, r, sending, next)
		} else if err := gob.NewDecoder(bytes.NewReader(earlier)).Decode(&answer); err != nil {
			return err
		} else {
			drainRepeat(w, r)
		}
		answer.send(w)
		return nil
	})
}

// identify names the sending that r is, when it comes with the session among those cookies.
func (s *server) identify(r *http.Request, cookies []*http.Cookie) (sentform.Sending, error) {
	session, _ := s.sessionAmong(cookies)
	return s.SentForms.Identify(fmt.Sprintf("%q %t %q %q", session, fromHTMX(r), r.URL.RequestURI(), r.PostForm.Encode()))
}

func (s *server) sessionAmong(cookies []*http.Cookie) (token string, found bool) {
	for _, cookie := range cookies {
		if cookie.Name == s.sessions.Cookie.Name {
			return cookie.Value, true
		}
	}
	return "", false
}

// handleFirstSending runs the form's handler, and keeps its answer if it succeeds.
func (s *server) handleFirstSending(w http.ResponseWriter, r *http.Request, sending sentform.Sending, next http.Handler) (answer formAnswer) {
	// A second click makes the browser drop the first request. Its work must go on, since the second waits for it.
	lasting := context.WithoutCancel(r.Context())
	work, abandon := context.WithCancel(lasting)
	defer abandon()
	defer context.AfterFunc(r.Context(), func() { time.AfterFunc(abandonAfter, abandon) })()

	// This is deferred so that a panic releases the claim too.
	defer func() {
		ctx, cancel := context.WithTimeout(lasting, abandonAfter)
		defer cancel()
		if err := s.settle(ctx, r, sending, answer); err != nil {
			s.Log.Error("could not store the answer to a form", "route", routeOf(r), "error", err)
		}
	}()
	recorder := &answerRecorder{ResponseWriter: w, header: http.Header{}}
	next.ServeHTTP(recorder, r.WithContext(work))
	return formAnswer{cmp.Or(recorder.status, http.StatusOK), recorder.header, recorder.body.Bytes()}
}

// settle keeps a successful answer. A form that was refused has changed nothing, so it may be tried again.
func (s *server) settle(ctx context.Context, r *http.Request, sending sentform.Sending, answer formAnswer) error {
	if !answer.succeeded() {
		return sending.Release(ctx)
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(answer); err != nil {
		return err
	}
	cookies := (&http.Response{Header: answer.Header}).Cookies()
	if _, renewed := s.sessionAmong(cookies); !renewed {
		return sending.Keep(ctx, encoded.Bytes())
	}
	// The browser may take the new session's cookie before the second click, and send that one.
	withNewSession, err := s.identify(r, cookies)
	if err != nil {
		return err
	}
	return errors.Join(withNewSession.Keep(ctx, encoded.Bytes()), sending.Keep(ctx, encoded.Bytes()))
}

// drainRepeat reads what is left of an upload, since a browser that is cut off while it sends may not show the answer.
func drainRepeat(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(formPatience))
	_, _ = io.CopyN(io.Discard, r.Body, maxDrainBytes)
}

// formAnswer is a whole response.
type formAnswer struct {
	Status int
	Header http.Header
	Body   []byte
}

// succeeded is false for a redirect to the sign-in page, so nothing is kept for someone without an account.
func (a formAnswer) succeeded() bool {
	leadsTo := cmp.Or(a.Header.Get("Location"), a.Header.Get("HX-Redirect"))
	return a.Status >= http.StatusOK && a.Status < http.StatusBadRequest && !strings.HasPrefix(leadsTo, "/sign-in")
}

func (a formAnswer) send(w http.ResponseWriter) {
	for name, values := range a.Header {
		w.Header()[name] = append(w.Header()[name], values...)
	}
	w.WriteHeader(a.Status)
	_, _ = w.Write(a.Body)
}

// answerRecorder holds a response back until it has been stored.
type answerRecorder struct {
	http.ResponseWriter
	status int
	header http.Header
	body   bytes.Buffer
}

func (a *answerRecorder) Header() http.Header { return a.header }

func (a *answerRecorder) WriteHeader(status int) { a.status = cmp.Or(a.status, status) }

func (a *answerRecorder) Write(content []byte) (int, error) { return a.body.Write(content) }

// Unwrap lets an upload's handler set deadlines on the connection.
func (a *answerRecorder) Unwrap() http.ResponseWriter { return a.ResponseWriter }
