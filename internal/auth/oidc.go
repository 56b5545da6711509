package auth

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2"

	"tidemark/internal/usererr"
	"tidemark/offsets/access"
)

// The provider is asked only at sign-in, so what it said then is trusted for a limited time.
const (
	outsideSignInLife = 12 * time.Hour
	outsideGrantsLife = 30 * 24 * time.Hour // for the account's tokens, links and alert rules
)

// OIDC is single sign-on through an OpenID Connect provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	RedirectURL                    string
	Scopes                         []string
	GroupsClaim                    string                   // its name, or a path like realm_access.roles
	Grants                         map[string]access.Grants // by the provider's group

	provider atomic.Pointer[oidc.Provider]
}

// Flow is a sign-in that is under way at the provider. The browser keeps it meanwhile.
type Flow struct{ State, Nonce, Verifier string }

func withClient(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second})
}

// discover finds the provider's endpoints on first use, so that the server starts without it.
func (o *OIDC) discover(ctx context.Context) (*oidc.Provider, *oauth2.Config, error) {
	provider := o.provider.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(withClient(ctx), o.Issuer); err != nil {
			slog.WarnContext(ctx, "the identity provider cannot be discovered", "error", err)
			return nil, nil, usererr.Unavailable.Errorf("The identity provider cannot be reached. The server's log has the cause.")
		}
		o.provider.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: o.RedirectURL, Scopes: o.Scopes,
	}, nil
}

// BeginOIDC returns where to send the browser.
func (s *Service) BeginOIDC(ctx context.Context) (url string, flow Flow, err error) {
	_, config, err := s.OIDC.discover(ctx)
	if err != nil {
		return "", flow, err
	}
	flow = Flow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	return config.AuthCodeURL(flow.State, oidc.Nonce(flow.Nonce), oauth2.S256ChallengeOption(flow.Verifier)), flow, nil
}

// Callback is what the browser brings back from the provider. Anybody can make one up.
type Callback struct{ State, Code, Error string }

// FinishOIDC takes the provider's answer, and returns the secret of a new sign-in. A failure is audited too.
func (s *Service) FinishOIDC(ctx context.Context, flow Flow, callback Callback) (string, error) {
	refuse := func(account *access.Account, cause string, err error) (string, error) {
		return "", cmp.Or(s.recordFailure(ctx, account, byProvider, cause), err)
	}
	switch {
	case callback.Error != "" && flow.State == callback.State:
		return refuse(nil, "The provider refused.", usererr.Forbidden.Errorf("The identity provider refused: %.100s.", callback.Error))
	case flow.State == "" || flow.State != callback.State:
		return refuse(nil, "It did not start in that browser, or took too long.",
			usererr.Invalid.Errorf("This sign-in did not start in this browser, or took too long. Try again."))
	}
	provider, config, err := s.OIDC.discover(ctx)
	if err != nil {
		return refuse(nil, "The provider could not be reached.", err)
	}
	account, err := s.OIDC.identify(withClient(ctx), provider, config, flow, callback.Code)
	if err != nil {
		slog.WarnContext(ctx, "single sign-on failed", "error", err)
		return refuse(nil, "The provider did not vouch for anybody.",
			usererr.Invalid.Errorf("The identity provider did not vouch for you. The server's log has the cause."))
	}
	entry := accountEntry(access.System+" (single sign-on)", "changed", account)
	err = s.store.SaveOIDCAccount(ctx, account, time.Now().Add(outsideGrantsLife), entry)
	switch {
	case usererr.Conflict.Is(err):
		return refuse(account, "Another account has that name.", err)
	case err != nil:
		return "", err
	case len(account.Grants) == 0:
		if account.ID == 0 { // none was created
			account = nil
		}
		return refuse(account, "None of their groups has access.",
			usererr.Forbidden.Errorf("None of your groups at the identity provider has access to Tidemark."))
	case account.Disabled:
		return refuse(account, "The account is disabled.", usererr.Forbidden.Errorf("Your account is disabled."))
	}
	return s.startSignIn(ctx, account, byProvider)
}

func (o *OIDC) identify(
	ctx context.Context, provider *oidc.Provider, config *oauth2.Config, flow Flow, code string,
) (*access.Account, error) {
	token, err := config.Exchange(ctx, code, oauth2.VerifierOption(flow.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose text may repeat the request
		return nil, fmt.Errorf("the token endpoint answered %s %s", refusal.Response.Status, refusal.ErrorCode)
	} else if err != nil {
		return nil, err
	}
	raw, _ := token.Extra("id_token").(string)
	id, err := provider.Verifier(&oidc.Config{ClientID: o.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if id.Nonce != flow.Nonce {
		return nil, errors.New("the ID token is for another sign-in")
	}
	var claims json.RawMessage
	if err := id.Claims(&claims); err != nil {
		return nil, err
	}
	account := &access.Account{Subject: id.Issuer + " " + id.Subject, Name: fmt.Sprintf("user-%x", Digest(id.Subject)[:5])}
	names := []string{gjson.GetBytes(claims, "preferred_username").Str, gjson.GetBytes(claims, "email").Str}
	if i := slices.IndexFunc(names, func(name string) bool { return checkName(name) == nil }); i >= 0 {
		account.Name = strings.TrimSpace(names[i])
	}
	groups := gjson.GetBytes(claims, gjson.Escape(o.GroupsClaim))
	if !groups.Exists() {
		groups = gjson.GetBytes(claims, o.GroupsClaim)
	}
	for _, group := range groups.Array() {
		account.Grants = append(account.Grants, o.Grants[group.String()]...)
	}
	return account, nil
}
