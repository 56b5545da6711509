package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

const (
	tokenTimeout = 5 * time.Second
	// A broker ends a session when its token expires, so one that is about to is not worth signing in with.
	minTokenLife = time.Minute
)

// OAuth is how to get access tokens: from a token endpoint, or else as they are given.
type OAuth struct {
	TokenURL      string `yaml:"token_url"`
	TokenTLS      *TLS   `yaml:"token_tls"`
	ClientID      string `yaml:"client_id"`
	ClientSecret  Secret `yaml:"client_secret"`
	AssertionFile string `yaml:"assertion_file"` // a JWT in place of the secret, such as a Kubernetes service account's
	RefreshToken  Secret `yaml:"refresh_token"`
	Scope         string `yaml:"scope"`
	Audience      string `yaml:"audience"`

	Token     Secret `yaml:"token"`
	TokenFile string `yaml:"token_file"`
}

// tokenFunc is an oauth2.TokenSource.
type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

// build takes a user and a password for the password grant, if there are any.
func (o *OAuth) build(username string, password Secret) (oauth2.TokenSource, error) {
	if o.Token != "" {
		return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: string(o.Token)}), nil
	}
	if o.TokenFile != "" {
		_, err := fromFile(o.TokenFile)
		return tokenFunc(func() (*oauth2.Token, error) {
			token, err := fromFile(o.TokenFile)
			return &oauth2.Token{AccessToken: token}, err
		}), err
	}
	grant := url.Values{}
	switch {
	case o.ClientID == "" || o.ClientSecret+o.RefreshToken+password == "" && o.AssertionFile == "":
		return nil, errors.New("OAuth needs a token URL, a client id and a client secret; or else a token")
	case o.RefreshToken != "":
		grant = url.Values{"grant_type": {"refresh_token"}, "refresh_token": {string(o.RefreshToken)}}
	case username != "":
		grant = url.Values{"grant_type": {"password"}, "username": {username}, "password": {string(password)}}
	}
	if o.Audience != "" {
		grant.Set("audience", o.Audience)
	}
	if _, err := webAddress("the token URL", o.TokenURL); err != nil {
		return nil, err
	}
	transport, err := o.TokenTLS.transport()
	if err != nil {
		return nil, fmt.Errorf("the token endpoint: %w", err)
	}
	endpoint := &clientcredentials.Config{
		ClientID: o.ClientID, ClientSecret: string(o.ClientSecret), TokenURL: o.TokenURL,
		Scopes: strings.Fields(o.Scope), EndpointParams: grant,
	}
	if o.ClientSecret == "" {
		endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	client := &http.Client{Transport: transport, Timeout: tokenTimeout}
	fetch := func() (*oauth2.Token, error) { return o.fetch(endpoint, client) }
	return oauth2.ReuseTokenSourceWithExpiry(nil, tokenFunc(fetch), minTokenLife), o.readAssertion(grant)
}

// fetch asks for a token. Its caller lets only one do so at a time.
func (o *OAuth) fetch(endpoint *clientcredentials.Config, client *http.Client) (*oauth2.Token, error) {
	if err := o.readAssertion(endpoint.EndpointParams); err != nil {
		return nil, err
	}
	token, err := endpoint.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // whose text may repeat the request
		return nil, fmt.Errorf("the token endpoint answered %s", strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode))
	}
	if unreached, ok := errors.AsType[*url.Error](err); ok { // whose text has the URL
		return nil, fmt.Errorf("the token endpoint cannot be reached: %w", unreached.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token: %w", err)
	}
	if token.Expiry.IsZero() { // which would keep it for ever
		token.Expiry = time.Now().Add(2 * minTokenLife)
	}
	return token, nil
}

func (o *OAuth) readAssertion(into url.Values) error {
	if o.AssertionFile == "" {
		return nil
	}
	assertion, err := fromFile(o.AssertionFile)
	into.Set("client_assertion", assertion)
	into.Set("client_assertion_type", jwtAssertion)
	return err
}

const jwtAssertion = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
