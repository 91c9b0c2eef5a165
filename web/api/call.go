package api

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"runtime/debug"
	"strings"
	"unicode/utf8"

	"vaglio/internal/model/fault"
	"vaglio/internal/service/auth"
)

// call is an authenticated request.
type call struct {
	actor    auth.Actor
	request  *http.Request
	response http.ResponseWriter
	query    url.Values
	// contentType is the body's as it was sent.
	contentType string
	begun       bool
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// begin starts a body that the endpoint writes itself.
func (c *call) begin(contentType string) http.ResponseWriter {
	c.begun = true
	c.response.Header().Set("Content-Type", contentType)
	return c.response
}

// admit refuses requests without a valid token, or with parameters that are not valid text.
func (s *server) admit(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := &call{request: r, response: w, contentType: r.Header.Get("Content-Type")}
		defer s.answerPanic(c)
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		var err error
		if c.actor, err = s.authenticate(r); err == nil {
			c.query, err = parameters(r)
		}
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		// huma parses only JSON bodies. Treat the body as JSON even when it is labelled a form, as `curl -d` does.
		r.Header.Set("Content-Type", jsonType)
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
	})
}

func (s *server) answerPanic(c *call) {
	switch cause := recover(); {
	case cause == nil:
	case c.begun && cause == http.ErrAbortHandler: //nolint:errorlint // net/http compares it so.
		panic(cause)
	default:
		err := fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		if c.begun {
			s.logFailure(c.request, err)
			panic(http.ErrAbortHandler)
		}
		s.refuse(c.response, c.request, err)
	}
}

func (s *server) authenticate(r *http.Request) (auth.Actor, error) { return Authenticate(s.Auth, r) }

// Authenticate returns whom the request's bearer token stands for.
func Authenticate(accounts *auth.Service, r *http.Request) (auth.Actor, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return auth.Actor{}, fault.Unauthenticated.New("Send an API token in the header Authorization: Bearer TOKEN.")
	}
	return accounts.ActorForToken(r.Context(), strings.TrimSpace(token))
}

// parameters refuses a malformed query string. Ignoring a part of it could widen a filter.
func parameters(r *http.Request) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fault.InvalidRequest.New("The query string is not encoded properly: %v. Write %% as %%25 and ; as %%3B.", err)
	}
	decoded, _ := url.QueryUnescape(r.URL.RawQuery)
	for _, text := range [...]string{r.URL.Path, decoded, r.Header.Get("Idempotency-Key")} {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return nil, fault.InvalidRequest.New("A parameter holds NUL or bytes that are not UTF-8.")
		}
	}
	return query, nil
}

// untilStopping returns a context that also ends at shutdown.
func (s *server) untilStopping(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		select {
		case <-s.stopping:
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}
