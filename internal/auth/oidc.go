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
	EmailGrants, DomainGrants      map[string]access.Grants // by verified address, and by its domain, as FoldAddress spells them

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
	refuse := func(cause string, err error) (string, error) {
		return "", cmp.Or(s.recordFailure(ctx, nil, byProvider, cause), err)
	}
	switch {
	case callback.Error != "" && flow.State == callback.State:
		return refuse("The provider refused.", usererr.Forbidden.Errorf("The identity provider refused: %.100s.", callback.Error))
	case flow.State == "" || flow.State != callback.State:
		return refuse("It did not start in that browser, or took too long.",
			usererr.Invalid.Errorf("This sign-in did not start in this browser, or took too long. Try again."))
	}
	provider, config, err := s.OIDC.discover(ctx)
	if err != nil {
		return refuse("The provider could not be reached.", err)
	}
	said, err := s.OIDC.identify(withClient(ctx), provider, config, flow, callback.Code)
	if err != nil {
		slog.WarnContext(ctx, "single sign-on failed", "error", err)
	}
	switch {
	case errors.Is(err, errUserInfo):
		return refuse("The ID token lacked a claim, and the provider's UserInfo failed.", usererr.Unavailable.Errorf(
			"Your ID token lacks your groups or email address, and the identity provider failed when asked for them. "+
				"The server's log has the cause."))
	case err != nil:
		return refuse("The provider did not vouch for anybody.",
			usererr.Invalid.Errorf("The identity provider did not vouch for you. The server's log has the cause."))
	}
	return s.admit(ctx, said)
}

// admit signs somebody in with the grants that the provider's claims give now, and never with those of an earlier sign-in.
func (s *Service) admit(ctx context.Context, said claims) (string, error) {
	account := &access.Account{Subject: said.find("iss").Str + " " + said.find("sub").Str}
	account.Grants, account.GrantsCaveat = s.OIDC.grantsFor(said)
	refuse := func(cause, message string) (string, error) {
		known, err := s.store.AccountOfSubject(ctx, account.Subject)
		return "", cmp.Or(s.recordFailure(ctx, known, byProvider, cause), err, usererr.Forbidden.Errorf("%s", message))
	}
	// Unknown groups are not the same as none. The account keeps its grants, for its tokens and rules, but they are not renewed.
	if len(account.Grants) == 0 && s.OIDC.lacksGroups(said) {
		return refuse(account.GrantsCaveat, "Tidemark cannot tell what you may do. "+account.GrantsCaveat)
	}
	entry := accountEntry(access.System+" (single sign-on)", "changed", account)
	if err := s.store.SaveOIDCAccount(ctx, account, said.names(), time.Now().Add(outsideGrantsLife), entry); err != nil {
		return "", err
	}
	switch {
	case len(account.Grants) == 0:
		return refuse(strings.TrimSpace("No grant matches them. "+account.GrantsCaveat),
			strings.TrimSpace("Neither your groups nor your email address gives you access to Tidemark. "+account.GrantsCaveat))
	case account.Disabled:
		return refuse("The account is disabled.", "Your account is disabled.")
	}
	return s.startSignIn(ctx, account, byProvider)
}

var errUserInfo = errors.New("asking UserInfo")

// identify exchanges the code for an ID token, and asks UserInfo for what that lacks.
func (o *OIDC) identify(ctx context.Context, provider *oidc.Provider, config *oauth2.Config, flow Flow, code string) (claims, error) {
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
	if id.Subject == "" {
		return nil, errors.New("the ID token has no subject")
	}
	var inToken, inUserInfo json.RawMessage
	if err := id.Claims(&inToken); err != nil {
		return nil, err
	}
	said := claims{gjson.ParseBytes(inToken)}
	if !o.needsUserInfo(said) || provider.UserInfoEndpoint() == "" {
		return said, nil
	}
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil { // whose text may repeat the access token
		return nil, fmt.Errorf("%w: %.300s", errUserInfo, strings.ReplaceAll(err.Error(), token.AccessToken, "(the access token)"))
	}
	if info.Subject != id.Subject {
		return nil, fmt.Errorf("%w: its answer is about somebody else", errUserInfo)
	}
	err = info.Claims(&inUserInfo)
	return append(said, gjson.ParseBytes(inUserInfo)), err
}
