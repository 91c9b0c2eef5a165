package web

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/internal/testkit/apptest"
	"vaglio/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const formType = "application/x-www-form-urlencoded"

var password = rand.Text()

// site is the router on a whole application, called without a network.
type site struct {
	*apptest.World
	t      *testing.T
	router chi.Router
}

func newSite(t *testing.T, config Config, change func(*app.Config)) *site {
	return newSiteWith(t, config, apptest.Options{Config: change})
}

func newSiteWith(t *testing.T, config Config, options apptest.Options) *site {
	change := options.Config
	options.Config = func(c *app.Config) {
		if c.PublicURL = "http://vaglio.test"; change != nil {
			change(c)
		}
	}
	world := apptest.New(t, options)
	config.Observe = unobserved
	router, err := New(world.App, config)
	apptest.Check(t, err)
	return &site{world, t, router}
}

func unobserved(next http.Handler) http.Handler { return next }

type answer struct {
	*http.Response
	text string
}

// untilFirstEvent leaves a stream once it has begun.
type untilFirstEvent struct {
	*httptest.ResponseRecorder
	leave func()
}

func (u untilFirstEvent) Flush() { u.leave() }

// send takes headers in pairs, among which Host and Peer stand for the request's host and remote address.
func (s *site) send(method, path string, body io.Reader, headers ...string) answer {
	ctx, leave := context.WithCancel(s.t.Context())
	defer leave()
	request := httptest.NewRequestWithContext(ctx, method, s.PublicURL+path, body)
	request.Header.Set("Content-Type", formType)
	for i := 0; i < len(headers); i += 2 {
		switch name, value := headers[i], headers[i+1]; name {
		case "Host":
			request.Host = value
		case "Peer":
			request.RemoteAddr = value
		default:
			request.Header.Set(name, value)
		}
	}
	recorder := httptest.NewRecorder()
	s.router.ServeHTTP(untilFirstEvent{recorder, leave}, request)
	return answer{recorder.Result(), recorder.Body.String()}
}

func (s *site) get(path string, headers ...string) answer {
	return s.send(http.MethodGet, path, nil, headers...)
}

// account makes one with that role, which is in the project unless that is empty.
func (s *site) account(name, project string, role auth.Role) auth.Actor {
	s.t.Helper()
	link, err := s.Auth.Invite(s.t.Context(), auth.Operator(), auth.NewInvitation{Role: role, Project: project})
	apptest.Check(s.t, err)
	session, err := s.Auth.Redeem(s.t.Context(), link.Secret, name, password, netip.IPv6Loopback())
	apptest.Check(s.t, err)
	actor, err := s.Auth.ActorForSession(s.t.Context(), session.UserID, session.Epoch)
	apptest.Check(s.t, err)
	return actor
}

func (s *site) trySignIn(name, password string, headers ...string) answer {
	return s.send(http.MethodPost, "/sign-in", strings.NewReader(url.Values{"name": {name}, "password": {password}}.Encode()), headers...)
}

// signIn returns the value of a Cookie header.
func (s *site) signIn(name string, headers ...string) string {
	s.t.Helper()
	cookies := s.trySignIn(name, password, headers...).Cookies()
	if len(cookies) != 1 {
		s.t.Fatalf("signing in set %d cookies", len(cookies))
	}
	return cookies[0].Name + "=" + cookies[0].Value
}

func same[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}
