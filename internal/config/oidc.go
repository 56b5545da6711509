package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"tidemark/internal/auth"
	"tidemark/offsets/access"
)

// OIDC is the settings for single sign-on.
type OIDC struct {
	Issuer       string      `yaml:"issuer"`
	ClientID     string      `yaml:"client_id"`
	ClientSecret Secret      `yaml:"client_secret"`
	Scopes       []string    `yaml:"scopes"`
	GroupsClaim  string      `yaml:"groups_claim"`
	Grants       []OIDCGrant `yaml:"grants"`
}

// OIDCGrant is a grant, and to whom it goes: a group, a verified email address, or all such addresses at a domain.
type OIDCGrant struct {
	Members      string `yaml:"members_of"`
	Email        string `yaml:"email"`
	Domain       string `yaml:"domain"`
	access.Grant `yaml:",inline"`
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
		GroupsClaim: cmp.Or(o.GroupsClaim, "groups"),
		Grants:      map[string]access.Grants{}, EmailGrants: map[string]access.Grants{}, DomainGrants: map[string]access.Grants{},
	}
	built.Scopes = append(built.Scopes, slices.DeleteFunc(o.Scopes, func(scope string) bool {
		return slices.Contains(built.Scopes, scope)
	})...)
	for i, g := range o.Grants {
		if err := cmp.Or(g.Check(), g.addTo(built)); err != nil {
			return nil, fmt.Errorf("oidc: grant %d: %w", i+1, err)
		}
	}
	return built, nil
}

var domainName = regexp.MustCompile(`^[\p{L}\p{N}-]+(\.[\p{L}\p{N}-]+)*$`)

func (g OIDCGrant) addTo(built *auth.OIDC) error {
	grants, key := built.Grants, g.Members
	switch {
	case g.Members != "" && g.Email+g.Domain == "":
	case g.Email != "" && g.Members+g.Domain == "":
		user, domain, _ := strings.Cut(g.Email, "@")
		if user == "" || strings.ContainsAny(user, "* <") || !domainName.MatchString(domain) {
			return fmt.Errorf("%q is not one address; for all at a domain, give domain", g.Email)
		}
		grants, key = built.EmailGrants, auth.FoldAddress(g.Email)
	case g.Domain != "" && g.Members+g.Email == "":
		if !domainName.MatchString(g.Domain) {
			return fmt.Errorf("%q is not one domain, like example.com", g.Domain)
		}
		grants, key = built.DomainGrants, auth.FoldAddress(g.Domain)
	default:
		return errors.New("give it just one of members_of, email and domain")
	}
	grants[key] = append(grants[key], g.Grant)
	return nil
}
