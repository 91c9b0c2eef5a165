package web

import (
	"bytes"
	"errors"
	"log/slog"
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
	"vaglio/static"
)

func TestOnlyKnownHostsAreAnswered(t *testing.T) {
	s := newSite(t, Config{Hosts: []string{"Second.test"}}, nil)
	for host, known := range map[string]bool{
		"vaglio.test": true, "VAGLIO.test.:8443": true, "second.test": true, "localhost:8080": true, "192.0.2.7": true, "[::1]:8080": true,
		"other.test": false, "vaglio.test.other.test": false, "127.0.0.1.other.test": false, "": false,
	} {
		for _, path := range []string{"/sign-in", "/api/v1/projects", static.Script().Path, "/no-such-page"} {
			same(t, host+path+" being answered", s.get(path, "Host", host).StatusCode != http.StatusMisdirectedRequest, known)
		}
		same(t, "readiness under "+host, s.get("/readyz", "Host", host).StatusCode, http.StatusOK)
	}
}

func TestFormsFromOtherOriginsAreRefused(t *testing.T) {
	s := newSite(t, Config{}, nil)
	s.account("admin", "", auth.Admin)
	cookie := s.signIn("admin")
	create := func(headers ...string) int {
		return s.send(http.MethodPost, "/projects", strings.NewReader("name=shop"), append(headers, "Cookie", cookie)...).StatusCode
	}
	for _, headers := range [][]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://other.test"}, {"Origin", "null"}} {
		same(t, "the status for "+headers[1], create(headers...), http.StatusForbidden)
		same(t, "sign-in's status for "+headers[1], s.trySignIn("admin", password, headers...).StatusCode, http.StatusForbidden)
	}
	same(t, "the projects", s.Count("SELECT count(*) FROM projects"), 0)
	same(t, "the status behind a proxy that rewrites the host", create("Origin", s.PublicURL, "Host", "127.0.0.1:8080"), http.StatusSeeOther)
}

func TestSignInIsThrottledByTheRealAddress(t *testing.T) {
	s := newSite(t, Config{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}}, nil)
	s.account("admin", "", auth.Admin)
	for range 10 {
		same(t, "a wrong password's status", s.trySignIn("admin", "wrong", "Peer", "192.0.2.1:1").StatusCode, http.StatusUnauthorized)
	}
	for _, c := range []struct {
		peer, forwarded string
		status          int
	}{
		{"192.0.2.1:2", "", http.StatusTooManyRequests},
		{"192.0.2.1:2", "192.0.2.9", http.StatusTooManyRequests},
		{"10.0.0.1:1", "192.0.2.1", http.StatusTooManyRequests},
		{"10.0.0.1:1", "192.0.2.9, 192.0.2.1:77, 10.0.0.2", http.StatusTooManyRequests},
		{"10.0.0.1:1", "192.0.2.1, 192.0.2.9", http.StatusSeeOther},
	} {
		got := s.trySignIn("admin", password, "Peer", c.peer, "X-Forwarded-For", c.forwarded)
		same(t, "the status from "+c.peer+" for "+c.forwarded, got.StatusCode, c.status)
		same(t, "the page saying why", strings.Contains(got.text, "Too many wrong passwords"), c.status == http.StatusTooManyRequests)
	}
}

func TestSessionCookies(t *testing.T) {
	for _, public := range []string{"http://vaglio.test", "https://vaglio.test"} {
		s, secure := newSite(t, Config{}, func(c *app.Config) { c.PublicURL = public }), strings.HasPrefix(public, "https")
		s.account("admin", "", auth.Admin)
		got := s.trySignIn("admin", password)
		cookie := got.Cookies()[0]
		if cookie.Secure != secure || strings.HasPrefix(cookie.Name, "__Host-") != secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Errorf("%s sets %s", public, cookie)
		}
		same(t, "HSTS at "+public, got.Header.Get("Strict-Transport-Security") != "", secure)
		same(t, "the sessions stored in the clear", s.Count("SELECT count(*) FROM sessions WHERE token = $1", cookie.Value), 0)

		first := cookie.Name + "=" + cookie.Value
		second := s.signIn("admin", "Cookie", first)
		same(t, "the status with the token from before sign-in", s.get("/", "Cookie", first).StatusCode, http.StatusSeeOther)
		same(t, "the status with the new token", s.get("/", "Cookie", second).StatusCode, http.StatusOK)
		s.send(http.MethodPost, "/sign-out", nil, "Cookie", second)
		same(t, "the status after sign-out", s.get("/", "Cookie", second).StatusCode, http.StatusSeeOther)
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	for _, address := range []string{"", "//other.test", `/\other.test`, "https://other.test/", "/\t/other.test", "javascript:alert(1)", "other.test", "*"} {
		same(t, "the way to "+address, localPath(address), "/")
	}
	same(t, "a local address", localPath("/scans/1?q=a%2F%2Fb"), "/scans/1?q=a%2F%2Fb")
}

func TestHeadersAndAssets(t *testing.T) {
	s := newSite(t, Config{}, nil)
	page := s.get("/sign-in", "Accept-Encoding", "gzip")
	if policy := page.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	same(t, "a page's caching", page.Header.Get("Cache-Control"), "no-store")
	same(t, "a page's encoding", page.Header.Get("Content-Encoding"), "gzip")
	same(t, "a page varying by htmx", strings.Contains(strings.Join(page.Header.Values("Vary"), ","), "HX-Request"), true)
	script := s.get(static.Script().Path, "Accept-Encoding", "gzip")
	same(t, "the script's headers", script.Header.Get("Cache-Control")+" "+script.Header.Get("Content-Encoding"), "public, max-age=31536000, immutable gzip")
	same(t, "another version's status", s.get("/static/vaglio.0.js").StatusCode, http.StatusNotFound)
	same(t, "a huge form's status", s.trySignIn("admin", strings.Repeat("x", maxFormBytes)).StatusCode, http.StatusRequestEntityTooLarge)
}

func TestFailuresAreLoggedAndNeverShown(t *testing.T) {
	var log bytes.Buffer
	s := &server{App: &app.App{Config: app.Config{Log: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))}}, public: &url.URL{}}
	router := chi.NewRouter()
	router.Use(s.logRequests, s.recoverPanics)
	routes{s, router}.get("/error/{secret}", func(http.ResponseWriter, *http.Request) error { return errors.New("private words") })
	routes{s, router}.get("/panic/{secret}", func(http.ResponseWriter, *http.Request) error { panic("private words") })
	for _, path := range []string{"/error/", "/panic/"} {
		for _, htmx := range []string{"true", ""} {
			log.Reset()
			request, got := httptest.NewRequest(http.MethodGet, path+"hush?code=hush", nil), httptest.NewRecorder()
			request.Header.Set("HX-Request", htmx)
			router.ServeHTTP(got, request)
			same(t, "the status", got.Code, http.StatusInternalServerError)
			same(t, "the cause being shown", strings.Contains(got.Body.String(), "private words"), false)
			same(t, "the answer being a toast", got.Header().Get("HX-Retarget") == "#toasts" && !strings.Contains(got.Body.String(), "<html"), htmx != "")
			if text := log.String(); !strings.Contains(text, "private words") || !strings.Contains(text, "status=500") || strings.Contains(text, "hush") {
				t.Errorf("the log is %s", text)
			}
		}
	}
}

func TestSessionsAndTokensDoNotCross(t *testing.T) {
	s := newSite(t, Config{}, nil)
	token, err := s.Auth.CreateToken(t.Context(), s.account("admin", "", auth.Admin), auth.NewToken{Name: "test", Role: auth.Admin})
	apptest.Check(t, err)
	same(t, "a token's status on a page", s.get("/", "Authorization", "Bearer "+token.Secret).StatusCode, http.StatusSeeOther)
	same(t, "a session's status in the API", s.get("/api/v1/projects", "Cookie", s.signIn("admin")).StatusCode, http.StatusUnauthorized)
}
