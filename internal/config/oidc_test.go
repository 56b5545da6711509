package config

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"tidemark/offsets/access"
)

func TestASingleSignOnGrantNamesOneGroupAddressOrDomain(t *testing.T) {
	for _, c := range []struct {
		grant OIDCGrant
		want  string
	}{
		{OIDCGrant{}, "just one of"}, {OIDCGrant{Members: "staff", Domain: "example.com"}, "just one of"},
		{OIDCGrant{Email: "*@example.com"}, "give domain"}, {OIDCGrant{Email: "example.com"}, "not one address"},
		{OIDCGrant{Email: "a@example.com,b@example.com"}, "not one address"},
		{OIDCGrant{Domain: "@example.com"}, "not one domain"}, {OIDCGrant{Domain: "*.example.com"}, "not one domain"},
	} {
		c.grant.Role = access.Viewer
		_, err := (&OIDC{Issuer: "https://login.test", ClientID: "tidemark", Grants: []OIDCGrant{c.grant}}).Build(&url.URL{})
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%+v: got %v, want %s", c.grant, err, c.want)
		}
	}
}
