package config

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/oauth2"

	"tidemark/internal/serde"
)

// Registry is how to reach a schema registry.
type Registry struct {
	URL      Secret            `yaml:"url"` // or several, with commas
	Username string            `yaml:"username"`
	Password Secret            `yaml:"password"`
	OAuth    *OAuth            `yaml:"oauth"`
	Headers  map[string]Secret `yaml:"headers"`
	Proxy    Secret            `yaml:"proxy"`
	TLS      *TLS              `yaml:"tls"`
}

var beforeNextURL = regexp.MustCompile(`\s*,\s*(https?://|$)`) // a password may hold a comma

func (r *Registry) urls() []string {
	return strings.Split(strings.TrimSpace(beforeNextURL.ReplaceAllString(string(r.URL), "\n$1")), "\n")
}

func (r *Registry) build() (*serde.Registry, error) {
	if r == nil {
		return nil, nil
	}
	var addresses []*url.URL
	for _, text := range r.urls() {
		address, err := webAddress("the schema registry", text)
		if err != nil {
			return nil, err
		}
		if r.Username != "" {
			address.User = url.UserPassword(r.Username, string(r.Password))
		}
		if address.User != nil && r.OAuth != nil {
			return nil, errors.New("give the schema registry a user or OAuth, but not both")
		}
		addresses = append(addresses, address)
	}
	transport, err := r.transport()
	if err != nil {
		return nil, fmt.Errorf("the schema registry: %w", err)
	}
	return serde.NewRegistry(addresses[0], transport, addresses[1:]...), nil
}

func (r *Registry) transport() (http.RoundTripper, error) {
	base, err := r.TLS.transport()
	if err != nil {
		return nil, err
	}
	if r.Proxy != "" {
		proxy, err := webAddress("its proxy", string(r.Proxy))
		if err != nil {
			return nil, err
		}
		base.Proxy = http.ProxyURL(proxy)
	}
	signed := &signedTransport{base: base, headers: r.Headers}
	if r.OAuth != nil {
		signed.tokens, err = r.OAuth.build("", "")
	}
	return signed, err
}

// signedTransport adds headers and a bearer token to requests.
type signedTransport struct {
	base    http.RoundTripper
	headers map[string]Secret
	tokens  oauth2.TokenSource // may be nil
}

func (t *signedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	for earlier := request.Response; earlier != nil; earlier = earlier.Request.Response {
		if earlier.Request.URL.Host != request.URL.Host { // a redirect must not carry secrets to another host
			return t.base.RoundTrip(request)
		}
	}
	request = request.Clone(request.Context())
	for name, value := range t.headers {
		request.Header.Set(name, string(value))
	}
	if t.tokens != nil {
		token, err := t.tokens.Token()
		if err != nil {
			return nil, err
		}
		token.SetAuthHeader(request)
	}
	return t.base.RoundTrip(request)
}
