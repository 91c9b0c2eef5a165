package browser

import (
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"vaglio/internal/testkit/apptest"
	"vaglio/test/harness"
)

// setUpSecurely makes the first account over HTTPS, and a project with it.
func setUpSecurely(t *testing.T, server *harness.Server) {
	site := open(t, server, chromedp.IgnoreCertErrors)
	tab := site.Admin
	tab.Fill("#name", "shop")
	tab.Follow("#new-project button")
	tab.WaitText("#toasts", "Created shop")
	same(t, "the scheme", Eval[string](tab, `location.protocol`), "https:")
	jar, err := chromedp.Call(tab.Context, network.GetCookies, network.GetCookiesParams{})
	apptest.Check(t, err)
	if len(jar.Cookies) != 1 || !jar.Cookies[0].Secure || !strings.HasPrefix(jar.Cookies[0].Name, "__Host-") {
		t.Errorf("the cookies are %+v", jar.Cookies)
	}
}

func TestOwnTLS(t *testing.T) {
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	apptest.Check(t, err)
	setUpSecurely(t, serve(t,
		"--tls-cert", fileWith(t, "certificate.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})),
		"--tls-key", fileWith(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
}

func TestBehindATLSProxy(t *testing.T) {
	proxy := httptest.NewUnstartedServer(nil)
	defer proxy.Close()
	address := freeAddress(t)
	server := serve(t, "--listen", address, "--public-url", "https://"+proxy.Listener.Addr().String(), "--trusted-proxy", "127.0.0.1/32")
	proxy.Config.Handler = &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: address})
		r.SetXForwarded()
	}}
	proxy.StartTLS()
	setUpSecurely(t, server)
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	apptest.Check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
