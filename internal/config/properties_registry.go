package config

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"reflect"
	"strings"
)

const registryPrefix = "schema.registry."

// usesRegistryOf reports whether the properties' registry is the cluster's. A registry in Tidemark's own settings goes first,
// but if those give only its URL, and the properties name no other, they say how to sign in to it.
func (c *Cluster) usesRegistryOf(s settings) bool {
	own, named := c.SchemaRegistry, Secret(s[registryPrefix+"url"])
	if own == nil {
		return named != ""
	}
	return reflect.DeepEqual(*own, Registry{URL: own.URL}) && (named == "" || named == own.URL)
}

// takeRegistry takes the settings of Confluent's clients, which know most of them with and without a prefix.
func (c *Cluster) takeRegistry(s settings) error {
	take := func(name string) string { return s.take(name, registryPrefix+name) }
	allow := func(name string, values ...string) {
		s.allow(name, values...)
		s.allow(registryPrefix+name, values...)
	}
	r := cmp.Or(c.SchemaRegistry, &Registry{})
	c.SchemaRegistry = r
	r.URL, r.TLS = cmp.Or(s.secret(registryPrefix+"url"), r.URL), s.optionalTLS(registryPrefix+"ssl.")
	if host := take("proxy.host"); host != "" {
		r.Proxy = Secret("http://" + net.JoinHostPort(host, take("proxy.port")))
	}

	user, password, _ := strings.Cut(take("basic.auth.user.info"), ":")
	r.Username, r.Password = user, Secret(password)
	allow("basic.auth.credentials.source", "USER_INFO", "URL")
	inherits := func(name, source string) bool {
		named := strings.EqualFold(cmp.Or(s[name], s[registryPrefix+name]), source)
		allow(name, source)
		return named
	}
	if inherits("basic.auth.credentials.source", "SASL_INHERIT") {
		if c.SASL == nil || c.SASL.Username == "" {
			return errors.New("the schema registry is to inherit SASL's username and password, but there are none")
		}
		r.Username, r.Password = c.SASL.Username, c.SASL.Password
	}

	bearer := OAuth{
		Token: Secret(take("bearer.auth.token")), TokenURL: take("bearer.auth.issuer.endpoint.url"), Scope: take("bearer.auth.scope"),
		ClientID: take("bearer.auth.client.id"), ClientSecret: Secret(take("bearer.auth.client.secret")),
	}
	pool := take("bearer.auth.identity.pool.id")
	if inherits("bearer.auth.credentials.source", "SASL_OAUTHBEARER_INHERIT") {
		if c.SASL == nil || c.SASL.Mechanism != oauthBearer {
			return errors.New("the schema registry is to inherit SASL's OAuth, but there is none")
		}
		own := bearer
		bearer, pool = c.SASL.OAuth, cmp.Or(pool, c.SASL.Extensions["identityPoolId"])
		bearer.TokenURL, bearer.Scope = cmp.Or(own.TokenURL, bearer.TokenURL), cmp.Or(own.Scope, bearer.Scope)
		bearer.ClientID, bearer.ClientSecret = cmp.Or(own.ClientID, bearer.ClientID), cmp.Or(own.ClientSecret, bearer.ClientSecret)
	} else if bearer.TokenURL != "" {
		bearer.TokenTLS = r.TLS
	}
	if bearer != (OAuth{}) {
		r.OAuth = &bearer
		allow("bearer.auth.credentials.source", "STATIC_TOKEN", "OAUTHBEARER")
	}
	r.Headers = map[string]Secret{
		"target-sr-cluster": Secret(take("bearer.auth.logical.cluster")), "Confluent-Identity-Pool-Id": Secret(pool),
	}
	maps.DeleteFunc(r.Headers, func(_ string, value Secret) bool { return value == "" })
	return nil
}
