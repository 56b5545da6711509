package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"tidemark/internal/auth"
	"tidemark/offsets/access"
)

// OIDC is the settings for single sign-on.
type OIDC struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"client_id"`
	ClientSecret Secret   `yaml:"client_secret"`
	Scopes       []string `yaml:"scopes"`
	GroupsClaim  string   `yaml:"groups_claim"`
	Grants       []struct {
		Members      string `yaml:"members_of"`
		access.Grant `yaml:",inline"`
	} `yaml:"grants"`
}

// Build checks the settings. Without any, it returns nil.
func (o *OIDC) Build(public *url.URL) (*auth.OIDC, error) {
	if o == nil {
		return nil, nil
	}
	if _, err := webAddress("oidc: issuer", o.Issuer); err != nil {
		return nil, err
	}
	if o.ClientID == "" || len(o.Grants) == 0 {
		return nil, errors.New("oidc needs a client_id, and grants")
	}
	built := &auth.OIDC{
		Issuer: o.Issuer, ClientID: o.ClientID, ClientSecret: string(o.ClientSecret),
		RedirectURL: public.JoinPath("signin/callback").String(),
		Scopes:      []string{"openid", "profile", "email"},
		GroupsClaim: cmp.Or(o.GroupsClaim, "groups"), Grants: map[string]access.Grants{},
	}
	built.Scopes = append(built.Scopes, slices.DeleteFunc(o.Scopes, func(scope string) bool {
		return slices.Contains(built.Scopes, scope)
	})...)
	for i, g := range o.Grants {
		if g.Members == "" {
			return nil, fmt.Errorf("oidc: grant %d lacks members_of", i+1)
		}
		if err := g.Check(); err != nil {
			return nil, fmt.Errorf("oidc: grant %d: %w", i+1, err)
		}
		built.Grants[g.Members] = append(built.Grants[g.Members], g.Grant)
	}
	return built, nil
}
