// Package web serves the pages and mounts the API.
package web

import (
	"net/http"
	"net/netip"
	"net/url"

	"github.com/alexedwards/scs/v2"
	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"vaglio/internal/service/app"
	"vaglio/internal/service/auth"
	"vaglio/web/api"
)

// LinkPath is where a one-time link leads; its secret follows.
const LinkPath = api.LinkPath

// Config is what the operator says about how the server is reached.
type Config struct {
	// Hosts are names under which it answers, beside the public URL's, localhost and IP addresses.
	Hosts []string
	// TrustedProxies may say who the client is, in X-Forwarded-For.
	TrustedProxies []netip.Prefix
	// OIDC is used when it has an issuer. New sets its RedirectURL.
	OIDC auth.OIDCSettings
	// Observe wraps every route, to time it.
	Observe func(http.Handler) http.Handler
	// Stopping is closed at shutdown, when streams and long waits must end.
	Stopping <-chan struct{}
}

// server holds what the page handlers need.
type server struct {
	*app.App
	config   Config
	public   *url.URL
	sessions *scs.SessionManager
	// oidc is nil unless it is configured.
	oidc *auth.OIDC
}

// pageRoutes lists the areas behind sign-in. Each registers its routes in its own file.
func (s *server) pageRoutes(r routes) {
	s.advisoryRoutes(r)
	s.webhookRoutes(r)

	s.accountRoutes(r)
	s.tokenRoutes(r)
	s.overviewRoutes(r)
	s.inboxRoutes(r)
	s.projectRoutes(r)
	s.standingRoutes(r)
	s.ruleRoutes(r)
	s.submitRoutes(r)
	s.settingsRoutes(r)
	s.memberRoutes(r)
	s.jobRoutes(r.admin())
	s.userRoutes(r.admin())
	s.instanceRoutes(r.admin())
	s.scanRoutes(r)
	s.decisionImportRoutes(r)
	s.adviceRoutes(r)
	s.advisorRoutes(r.admin())
}

// New returns the router.
func New(services *app.App, config Config) (chi.Router, error) {
	public, err := url.Parse(services.PublicURL)
	if err != nil {
		return nil, err
	}
	s := &server{App: services, config: config, public: public}
	s.sessions = s.newSessions()
	if config.OIDC.Issuer != "" {
		config.OIDC.RedirectURL = services.PublicURL + callbackPath
		if s.oidc, err = services.Auth.OIDC(config.OIDC); err != nil {
			return nil, err
		}
	}
	sameOrigin, err := s.sameOrigin()
	if err != nil {
		return nil, err
	}
	compress, err := compression()
	if err != nil {
		return nil, err
	}

	router := chi.NewRouter()
	router.Use(config.Observe, s.logRequests, s.recoverPanics, endStalledAnswers(stallLimit), s.securityHeaders, middleware.GetHead)
	router.Get("/healthz", Health)
	router.Get("/readyz", Readiness(s.Pool.Ping))

	named := router.With(s.checkHost)
	named.Get("/metrics", s.metrics)
	named.With(compress).Get("/static/{file}", asset)
	pages := named.With(compress, middleware.SetHeader("Cache-Control", "no-store"), sameOrigin,
		s.parseForms, s.handleFormsOnce, s.sessions.LoadAndSave)
	s.signInRoutes(routes{s, pages})
	signedIn := pages.With(s.requireSession)
	s.pageRoutes(routes{s, signedIn})
	named.With(endStalledUploads(stallLimit)).Mount("/api/v1", api.New(services, config.Stopping))
	missing := chi.Chain(signedIn.Middlewares()...).Handler(s.handle(noPage)).ServeHTTP
	router.NotFound(missing)
	router.MethodNotAllowed(missing)
	return router, nil
}
