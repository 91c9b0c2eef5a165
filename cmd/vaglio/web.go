package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"

	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/web"
)

// drainTime is how long requests may go on after the signal to stop.
const drainTime = 10 * time.Second

type webFlags struct {
	Listen       string         `default:"127.0.0.1:8080" placeholder:"ADDR" help:"Where to listen."`
	TLS          tlsFlags       `embed:""`
	AllowedHost  []string       `placeholder:"NAME" help:"Further host names to answer under."`
	TrustedProxy []netip.Prefix `placeholder:"CIDR" help:"Proxies whose X-Forwarded-For names the client."`

	OIDCIssuer       string   `name:"oidc-issuer" placeholder:"URL" help:"Turns on sign-in through this OpenID Connect provider."`
	OIDCClientID     string   `name:"oidc-client-id" placeholder:"ID" help:"Vaglio's client id at the provider."`
	OIDCClientSecret string   `name:"oidc-client-secret" placeholder:"SECRET" help:"Its secret. Prefer the variable to the flag."`
	OIDCScope        []string `name:"oidc-scope" placeholder:"SCOPE" help:"Scopes to ask for beside openid."`
	OIDCGroupsClaim  string   `name:"oidc-groups-claim" default:"groups" help:"The claim that lists a person's groups."`
	OIDCGroup        []string `name:"oidc-group" sep:"none" placeholder:"GROUP=ROLE" help:"Roles by group: security=admin, team-a=shop:reviewer, staff=*:viewer."`
}

type tlsFlags struct {
	TLSCert string `name:"tls-cert" type:"path" placeholder:"FILE" help:"Serve HTTPS with this certificate chain."`
	TLSKey  string `name:"tls-key" type:"path" placeholder:"FILE" help:"The certificate's private key."`
}

// listen returns a listener and its URL.
func (f tlsFlags) listen(address string) (net.Listener, string, error) {
	var config *tls.Config
	if f.TLSCert != "" || f.TLSKey != "" {
		certificate, err := tls.LoadX509KeyPair(f.TLSCert, f.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	host := bound.String()
	if bound.IP.IsUnspecified() {
		host = fmt.Sprint("localhost:", bound.Port)
	}
	if config != nil {
		return tls.NewListener(listener, config), "https://" + host, nil
	}
	return listener, "http://" + host, nil
}

type webCommand struct {
	Server serverFlags `embed:""`
	Web    webFlags    `embed:"" group:"Web"`
}

func (c *webCommand) Run(ctx context.Context) error {
	role, err := c.Web.listen(&c.Server)
	if err != nil {
		return err
	}
	defer role.close()
	return c.Server.serve(ctx, c.Server.Log.log(), false, role)
}

type webRole struct {
	flags    *webFlags
	listener net.Listener
	handler  http.Handler
	log      *slog.Logger
	stopping chan struct{}
}

func (f *webFlags) listen(server *serverFlags) (*webRole, error) {
	listener, url, err := f.TLS.listen(f.Listen)
	server.PublicURL = cmp.Or(server.PublicURL, url)
	return &webRole{flags: f, listener: listener, stopping: make(chan struct{})}, err
}

func (r *webRole) close() { _ = r.listener.Close() }

func (r *webRole) prepare(ctx context.Context, services *app.App) (err error) {
	f := r.flags
	r.log = services.Log
	r.handler, err = web.New(services, web.Config{
		Hosts: f.AllowedHost, TrustedProxies: f.TrustedProxy, Stopping: r.stopping, Observe: services.Metrics.Observe,
		OIDC: auth.OIDCSettings{
			Issuer: f.OIDCIssuer, ClientID: f.OIDCClientID, ClientSecret: f.OIDCClientSecret, Scopes: f.OIDCScope, GroupsClaim: f.OIDCGroupsClaim,
			Groups: slices.DeleteFunc(f.OIDCGroup, func(mapping string) bool { return mapping == "" }), // An empty variable maps nothing.
		},
	})
	if err != nil {
		return err
	}
	secret, err := services.Auth.SetupLink(ctx)
	if err != nil {
		return err
	}
	// This goes past the log, which would redact the link.
	fmt.Println("Vaglio is at", services.PublicURL)
	if secret != "" {
		fmt.Printf("\nCreate the first account with this one-time link:\n\n    %s%s%s\n\n", services.PublicURL, web.LinkPath, secret)
	}
	return nil
}

func (r *webRole) run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { close(r.stopping) })()
	return serveHTTP(ctx, r.listener, r.handler, r.log, drainTime)
}

// serveHTTP serves until ctx ends, and then lets requests finish for at most drain.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger, drain time.Duration) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 20 * time.Second, IdleTimeout: 2 * time.Minute, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drain)
	defer cancel()
	if err := server.Shutdown(draining); errors.Is(err, context.DeadlineExceeded) {
		_ = server.Close()
	}
	return nil
}
