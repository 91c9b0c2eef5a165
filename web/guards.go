package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"vaglio/internal/model/fault"
	"vaglio/web/api"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *server) https() bool { return s.public.Scheme == "https" }

func (s *server) securityHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentSecurityPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		if s.https() {
			header.Set("Cross-Origin-Opener-Policy", "same-origin")
			header.Set("Strict-Transport-Security", "max-age=31536000")
		}
		next.ServeHTTP(w, r)
	})
}

// checkHost refuses unknown Host headers, which prevents DNS rebinding.
func (s *server) checkHost(next http.Handler) http.Handler {
	known := []string{"localhost", hostName(s.public.Host)}
	for _, host := range s.config.Hosts {
		known = append(known, hostName(host))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err != nil && !slices.Contains(known, name) {
			refusal := fault.HostNotAllowed.New("This server does not answer under the name %.100q. Its operator can add it with --allowed-host or --public-url.", name)
			if strings.HasPrefix(r.URL.Path, "/api/") {
				api.Refuse(w, refusal)
			} else {
				http.Error(w, refusal.Detail, refusal.Code.Kind().Status())
			}
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(hostAndPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostAndPort}).Hostname()), ".")
}

// sameOrigin refuses cross-site form submissions (CSRF).
func (s *server) sameOrigin() (func(http.Handler) http.Handler, error) {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(s.handle(func(http.ResponseWriter, *http.Request) error {
		return fault.Forbidden.New("This request came from another site, so it was refused.")
	}))
	// A proxy may rewrite the Host header, so the public URL is trusted explicitly.
	return protection.Handler, protection.AddTrustedOrigin(s.PublicURL)
}

// clientAddress returns the nearest address in X-Forwarded-For that is not a trusted proxy. Entries before it could be
// forged by the client.
func (s *server) clientAddress(r *http.Request) netip.Addr {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap().WithZone("")
	trusted := func(proxies netip.Prefix) bool { return proxies.Contains(address) }
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		hop = strings.TrimSpace(hop)
		if withPort, err := netip.ParseAddrPort(hop); err == nil {
			hop = withPort.Addr().String()
		}
		earlier, err := netip.ParseAddr(hop)
		if err != nil || !slices.ContainsFunc(s.config.TrustedProxies, trusted) {
			break
		}
		address = earlier.Unmap().WithZone("")
	}
	return address
}
