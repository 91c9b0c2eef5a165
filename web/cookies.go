package web

import (
	"net/http"
	"net/url"
	"time"
)

// cookieKind describes a cookie other than the session's. These are not signed, so they must never grant access.
type cookieKind struct {
	name     string
	lifetime time.Duration
}

var (
	themeCookie   = cookieKind{"theme", 365 * 24 * time.Hour}
	noticeCookie  = cookieKind{"notice", time.Minute}
	pendingCookie = cookieKind{"pending", 10 * time.Minute}
)

// cookieName adds the __Host- prefix under HTTPS, which stops a sibling domain from setting the cookie.
func (s *server) cookieName(name string) string {
	if s.https() {
		return "__Host-vaglio_" + name
	}
	return "vaglio_" + name
}

// setCookie removes the cookie when the value is empty.
func (s *server) setCookie(w http.ResponseWriter, kind cookieKind, value string) {
	cookie := &http.Cookie{
		Name: s.cookieName(kind.name), Value: url.QueryEscape(value), MaxAge: int(kind.lifetime.Seconds()),
		Path: "/", HttpOnly: true, Secure: s.https(), SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(w, cookie)
}

func (s *server) cookie(r *http.Request, kind cookieKind) string {
	cookie, err := r.Cookie(s.cookieName(kind.name))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(cookie.Value)
	return value
}

func (s *server) takeCookie(w http.ResponseWriter, r *http.Request, kind cookieKind) string {
	value := s.cookie(r, kind)
	if value != "" {
		s.setCookie(w, kind, "")
	}
	return value
}
