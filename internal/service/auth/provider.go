package auth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"vaglio/internal/model/fault"
)

const providerTimeout = 15 * time.Second

// OIDCSettings name an OpenID Connect provider and say what its groups may do.
type OIDCSettings struct {
	Issuer, ClientID, ClientSecret string
	// RedirectURL is the address of the handler that calls Finish.
	RedirectURL string
	// Scopes are asked for beside openid. Unless set: profile, email and, where the provider lists it, groups.
	Scopes []string
	// GroupsClaim is "groups" unless set.
	GroupsClaim string
	// Groups are mappings such as "security=admin", "team-a=shop:reviewer" and "staff=*:viewer".
	Groups []string
}

// OIDC signs people in through a provider.
type OIDC struct {
	service    *Service
	settings   OIDCSettings
	rules      []groupRule
	client     *http.Client
	discovered atomic.Pointer[provider]
}

type provider struct {
	*oidc.Provider
	oauth oauth2.Config
}

// OIDC checks the settings. It does not contact the provider, which may be down while the server starts.
func (s *Service) OIDC(settings OIDCSettings) (*OIDC, error) {
	if issuer, err := url.Parse(settings.Issuer); err != nil || !isHTTPSOrLoopback(issuer) {
		return nil, fault.InvalidRequest.New("The OpenID Connect issuer must be an https URL, or an http one on loopback.")
	}
	if settings.ClientID == "" {
		return nil, fault.InvalidRequest.New("OpenID Connect needs a client id.")
	}
	if redirect, err := url.Parse(settings.RedirectURL); err != nil || !redirect.IsAbs() || redirect.Host == "" {
		return nil, fault.InvalidRequest.New("OpenID Connect needs the server's whole URL, to send people back to.")
	}
	settings.GroupsClaim = cmp.Or(settings.GroupsClaim, "groups")
	o := &OIDC{service: s, settings: settings, client: &http.Client{Timeout: providerTimeout}}
	for _, text := range settings.Groups {
		rules, err := parseGroupRules(text)
		if err != nil {
			return nil, err
		}
		o.rules = append(o.rules, rules...)
	}
	return o, nil
}

func isHTTPSOrLoopback(address *url.URL) bool {
	host, _ := netip.ParseAddr(address.Hostname())
	local := host.IsLoopback() || address.Hostname() == "localhost"
	return address.Scheme == "https" && address.Host != "" || address.Scheme == "http" && local
}

// discover fetches the provider's configuration. Only a success is cached, so a failure is retried at the next sign-in.
func (o *OIDC) discover(ctx context.Context) (*provider, error) {
	if known := o.discovered.Load(); known != nil {
		return known, nil
	}
	found, err := oidc.NewProvider(oidc.ClientContext(ctx, o.client), o.settings.Issuer)
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err == nil {
		err = found.Claims(&offered)
	}
	if err != nil {
		return nil, errProviderDown(err)
	}
	scopes := o.settings.Scopes
	if len(scopes) == 0 {
		scopes = []string{"profile", "email"}
		if slices.Contains(offered.Scopes, "groups") {
			scopes = append(scopes, "groups")
		}
	}
	if !slices.Contains(scopes, oidc.ScopeOpenID) {
		scopes = append([]string{oidc.ScopeOpenID}, scopes...)
	}
	known := &provider{Provider: found, oauth: oauth2.Config{
		ClientID: o.settings.ClientID, ClientSecret: o.settings.ClientSecret,
		Endpoint: found.Endpoint(), RedirectURL: o.settings.RedirectURL, Scopes: scopes,
	}}
	o.discovered.Store(known)
	return known, nil
}

// errProviderDown includes the cause for the log, but not in the detail that a visitor sees.
func errProviderDown(cause error) error {
	return errors.Join(fault.Unavailable.New("The identity provider does not answer as it should. Try again later; the server's log has the cause."), cause)
}
