package config

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"golang.org/x/oauth2"

	"tidemark/internal/testenv"
)

// serveTLS serves under an authority of its own, and passes on each request as text.
func serveTLS(t *testing.T, ca *testenv.Authority, clients tls.ClientAuthType, answer string) (url string, requests chan string) {
	requests = make(chan string, 100)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		user, password, _ := r.BasicAuth()
		requests <- fmt.Sprint(r.PostForm, r.Header, " as "+user+":"+password)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(answer))
	}))
	certificate, err := tls.LoadX509KeyPair(ca.Issue("server"))
	testenv.Check(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: clients, ClientCAs: ca.Pool()}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, requests
}

func TestStrimzisGrants(t *testing.T) {
	ca := testenv.NewAuthority(t)
	endpoint, requests := serveTLS(t, ca, tls.NoClientCert, `{"access_token": "granted", "expires_in": 3600}`)
	common := fmt.Sprintf(`oauth.client.id="c" oauth.token.endpoint.uri=%q oauth.ssl.truststore.location=%q `, endpoint, ca.File)
	for options, want := range map[string][]string{
		`oauth.client.secret="s" oauth.audience="kafka" oauth.scope="a b"`: {
			"[client_credentials]", "audience:[kafka]", "scope:[a b]", "as c:s",
		},
		`oauth.refresh.token="r"`: {"grant_type:[refresh_token]", "refresh_token:[r]", "client_id:[c]"},
		`oauth.password.grant.username="u" oauth.password.grant.password="p"`: {"grant_type:[password]", "username:[u]", "password:[p]"},
		`oauth.client.assertion.location="` + fileOf(t, "jwt\n") + `"`:        {"client_assertion:[jwt]", "jwt-bearer"},
	} {
		configs, err := load(t, fromProperties, oauthJAAS+common+options+";")
		testenv.Check(t, err)
		for range 2 {
			token, err := configs[0].Kafka.SASL.Tokens.Token()
			testenv.Check(t, err)
			testenv.Equal(t, "the token", token.AccessToken, "granted")
		}
		testenv.Equal(t, "requests for two sign-ins", len(requests), 1)
		testenv.Contains(t, <-requests, want...)
	}
}

func TestTokensStayFresh(t *testing.T) {
	ca := testenv.NewAuthority(t)
	tokenAt := func(answer string) (*OAuth, chan string) {
		endpoint, requests := serveTLS(t, ca, tls.NoClientCert, answer)
		return &OAuth{TokenURL: endpoint, TokenTLS: &TLS{CA: ca.File}, ClientID: "c", ClientSecret: "s"}, requests
	}
	twice := func(o *OAuth, between func()) *oauth2.Token {
		tokens, err := o.build("", "")
		testenv.Check(t, err)
		_, err = tokens.Token()
		testenv.Check(t, err)
		between()
		token, err := tokens.Token()
		testenv.Check(t, err)
		return token
	}
	brief, requests := tokenAt(`{"access_token": "t", "expires_in": 50}`)
	twice(brief, func() {})
	testenv.Equal(t, "requests for a token that is about to expire", len(requests), 2)

	endless, _ := tokenAt(`{"access_token": "t"}`)
	testenv.Equal(t, "a token of unknown life is kept for ever", twice(endless, func() {}).Expiry.IsZero(), false)

	file := fileOf(t, "old")
	rotate := func() { testenv.Check(t, os.WriteFile(file, []byte("new\n"), 0o600)) }
	testenv.Equal(t, "the token of a file", twice(&OAuth{TokenFile: file}, rotate).AccessToken, "new")
}

func TestTheRegistrysSettingsAreHonoured(t *testing.T) {
	ca := testenv.NewAuthority(t)
	cert, key := ca.Issue("client")
	address, requests := serveTLS(t, ca, tls.RequireAndVerifyClientCert, "[]")
	issuer, _ := serveTLS(t, ca, tls.NoClientCert, `{"access_token": "granted", "expires_in": 3600}`)
	java := strings.ReplaceAll("\n.truststore.location="+ca.File+"\n.keystore.location="+cert+
		".p12\n.keystore.password="+testenv.StorePassword+"\n",
		"\n.", "\nschema.registry.ssl.")
	librdkafka := strings.ReplaceAll("\n.ca.location="+ca.File+"\n.certificate.location="+cert+"\n.key.location="+key+"\n",
		"\n.", "\nschema.registry.ssl.")
	for properties, want := range map[string][]string{
		java + "basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=u:p:q": {"as u:p:q"},
		librdkafka + "schema.registry.basic.auth.user.info=u:p":                      {"as u:p"},
		java + kcat + "sasl.password=p\nbasic.auth.credentials.source=SASL_INHERIT":  {"as u:p"},
		java + "bearer.auth.credentials.source=STATIC_TOKEN\nbearer.auth.token=t":    {"Bearer t"},
		java + "bearer.auth.credentials.source=OAUTHBEARER\nbearer.auth.client.id=c\nbearer.auth.client.secret=s\n" +
			"bearer.auth.logical.cluster=lsrc\nbearer.auth.issuer.endpoint.url=" + issuer: {"Bearer granted", "Target-Sr-Cluster:[lsrc]"},
		java + oauthJAAS + fmt.Sprintf("clientId=c clientSecret=s extension_identityPoolId=pool ssl.truststore.location=%q;\n", ca.File) +
			"bearer.auth.credentials.source=SASL_OAUTHBEARER_INHERIT\nsasl.oauthbearer.token.endpoint.url=" + issuer: {
			"Bearer granted", "Confluent-Identity-Pool-Id:[pool]",
		},
	} {
		configs, err := load(t, fromProperties, "bootstrap.servers=k:1\nschema.registry.url="+address+properties)
		testenv.Check(t, err)
		for _, err := range configs[0].Registry.Try(t.Context()) {
			testenv.Check(t, err)
		}
		testenv.Contains(t, <-requests, want...)
	}
}

func TestTheRegistrysProxyIsUsedAndARedirectLosesItsSecrets(t *testing.T) {
	var seen []string
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen = append(seen, r.Host+" "+r.Header.Get("Authorization"))
		if r.Host == "127.0.0.1:1" {
			http.Redirect(w, r, "http://127.0.0.1:2/subjects", http.StatusFound)
			return
		}
		_, _ = w.Write([]byte("[]"))
	}))
	configs, err := load(t, fromProperties, "bootstrap.servers=k:1\nschema.registry.url=http://127.0.0.1:1\nbearer.auth.token=t\n"+
		"proxy.host=127.0.0.1\nproxy.port="+strings.TrimPrefix(proxy.URL, "http://127.0.0.1:"))
	testenv.Check(t, err)
	for _, err := range configs[0].Registry.Try(t.Context()) {
		testenv.Check(t, err)
	}
	proxy.Close()
	testenv.Equal(t, "the requests", fmt.Sprintf("%q", seen), `["127.0.0.1:1 Bearer t" "127.0.0.1:2 "]`)
}
