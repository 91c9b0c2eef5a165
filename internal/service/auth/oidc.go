package auth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"vaglio/internal/model/fault"
)

// Begin starts a sign-in. It returns the provider's address, to redirect the browser to, and a value that
// the handler stores in a short-lived cookie and passes to Finish. The optional invitation is the
// secret of an invitation or set-up link, which is then accepted without a password.
func (o *OIDC) Begin(ctx context.Context, invitation string) (address, pending string, err error) {
	if invitation != "" {
		if _, err := o.service.Link(ctx, invitation); err != nil {
			return "", "", err
		}
	}
	provider, err := o.discover(ctx)
	if err != nil {
		return "", "", err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	address = provider.oauth.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier))
	return address, strings.Join([]string{state, nonce, verifier, invitation}, "."), nil
}

// Finish completes a sign-in, given Begin's value and the query of the provider's redirect.
// Log the whole error: it includes the provider's message, which the detail shown to people leaves out.
func (o *OIDC) Finish(ctx context.Context, pending string, callback url.Values) (Session, error) {
	parts := strings.Split(pending, ".")
	if len(parts) != 4 || parts[0] == "" || parts[1] == "" || subtle.ConstantTimeCompare([]byte(parts[0]), []byte(callback.Get("state"))) != 1 {
		return Session{}, fault.Unauthenticated.New("This sign-in did not begin in this browser, or took too long. Start again.")
	}
	nonce, verifier, invitation := parts[1], parts[2], parts[3]
	if callback.Has("error") {
		return Session{}, errNotConfirmed(fmt.Errorf("it answered %.100q: %.300q", callback.Get("error"), callback.Get("error_description")))
	}
	who, err := o.identify(oidc.ClientContext(ctx, o.client), callback.Get("code"), nonce, verifier)
	if err != nil {
		return Session{}, err
	}
	return o.service.signInIdentity(ctx, who, invitation)
}

func (o *OIDC) identify(ctx context.Context, code, nonce, verifier string) (identity, error) {
	provider, err := o.discover(ctx)
	if err != nil {
		return identity{}, err
	}
	tokens, err := provider.oauth.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode < 500 {
		return identity{}, errNotConfirmed(err)
	} else if err != nil {
		return identity{}, errProviderDown(err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := provider.Verifier(&oidc.Config{ClientID: o.settings.ClientID}).Verify(ctx, raw)
	var claims claims
	if err == nil {
		err = token.Claims(&claims)
	}
	switch {
	case err != nil:
		return identity{}, errNotConfirmed(err)
	case token.Nonce != nonce:
		return identity{}, errNotConfirmed(errors.New("the ID token has another sign-in's nonce"))
	case token.Subject == "" || checkText("subject", token.Subject) != nil:
		return identity{}, errNotConfirmed(errors.New("the ID token has no usable subject"))
	case claims["azp"] != nil && claims["azp"] != o.settings.ClientID:
		return identity{}, errNotConfirmed(errors.New("the ID token was issued to another client"))
	}
	// Some providers leave the groups out of the ID token, and give them only at the UserInfo endpoint.
	if claims[o.settings.GroupsClaim] == nil && provider.UserInfoEndpoint() != "" {
		if err := claims.addUserInfo(ctx, provider, tokens, token.Subject); err != nil {
			return identity{}, errProviderDown(err)
		}
	}
	if claims.withholds(o.settings.GroupsClaim) && len(o.rules) > 0 {
		return identity{}, errGroupsWithheld
	}
	return identity{
		issuer: o.settings.Issuer, subject: token.Subject,
		names:  append(claims.texts("preferred_username"), claims.texts("email")...),
		grants: grantsFor(o.rules, claims.texts(o.settings.GroupsClaim)),
	}, nil
}

var errGroupsWithheld = fault.Forbidden.New("The identity provider left out your groups, as Microsoft Entra does for someone in more than 200. " +
	"Your roles were not changed. Ask its admin to send only the groups that are assigned to this application.")

type claims map[string]any

// withholds reports whether the provider has groups for the person but sent only a pointer to them, or a flag.
func (c claims) withholds(groupsClaim string) bool {
	elsewhere, _ := c["_claim_names"].(map[string]any)
	return c[groupsClaim] == nil && (elsewhere[groupsClaim] != nil || groupsClaim == "groups" && c["hasgroups"] != nil)
}

func (c *claims) addUserInfo(ctx context.Context, provider *provider, tokens *oauth2.Token, subject string) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("the user information is about another subject than the ID token")
	}
	return info.Claims(c)
}

// texts reads a claim that is a string or a list of them.
func (c claims) texts(name string) (texts []string) {
	values, isList := c[name].([]any)
	if !isList {
		values = []any{c[name]}
	}
	for _, value := range values {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func errNotConfirmed(cause error) error {
	return errors.Join(fault.Unauthenticated.New("The identity provider did not confirm this sign-in. Start again; the server's log has the cause."), cause)
}
