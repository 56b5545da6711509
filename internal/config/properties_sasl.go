package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The options of the JAAS entry become properties with this prefix, so that those which are left can be named.
const jaasPrefix = "sasl.jaas.config: "

const (
	kafkaOAuth = "org.apache.kafka.common.security.oauthbearer."
	awsIAM     = "software.amazon.msk.auth.iam."
)

// loginModules has the simple name of each mechanism's class.
var loginModules = map[string]string{
	"PLAIN": "PlainLoginModule", "SCRAM-SHA-256": "ScramLoginModule", "SCRAM-SHA-512": "ScramLoginModule",
	oauthBearer: "OAuthBearerLoginModule", gssapi: "Krb5LoginModule", mskIAM: "IAMLoginModule",
}

var (
	kerberosKey = regexp.MustCompile(`^sasl\.kerberos\.`)
	oauthKey    = regexp.MustCompile(`^(sasl\.oauthbearer|https\.ca)\.`)
)

func (c *Cluster) takeSASL(s settings) error {
	named := strings.ToUpper(s.take("sasl.mechanism", "sasl.mechanisms"))
	c.SASL = &SASL{Mechanism: cmp.Or(named, gssapi)}
	if loginModules[c.SASL.Mechanism] == "" {
		return fmt.Errorf("sasl.mechanism %q cannot be honoured; Tidemark speaks %s", named, strings.Join(mechanisms, ", "))
	}
	module, err := s.unpackJAAS()
	if err != nil {
		return fmt.Errorf("%s%w", jaasPrefix, err)
	}
	class := module[strings.LastIndex(module, ".")+1:]
	if module != "" && !slices.Contains(slices.Collect(maps.Values(loginModules)), class) {
		return fmt.Errorf("%sthe module %.100s cannot be honoured", jaasPrefix, module)
	}
	if named == "" && (s["sasl.username"] != "" || module != "" && class != loginModules[gssapi]) {
		return errors.New("sasl.mechanism is missing, which means Kerberos, but the sign-in is not for that")
	}
	if s["sasl.login.callback.handler.class"] == awsIAM+"IAMOAuthBearerLoginCallbackHandler" && named == oauthBearer {
		c.SASL.Mechanism = mskIAM
	}
	switch c.SASL.Mechanism {
	case gssapi:
		c.SASL.takeKerberos(s)
	case mskIAM:
		c.SASL.takeAWS(s)
	case oauthBearer:
		c.SASL.takeOAuth(s)
	default:
		c.SASL.Username, c.SASL.Password = s.take(jaasPrefix+"username", "sasl.username"), s.secret(jaasPrefix+"password", "sasl.password")
	}
	s.allow("sasl.login.callback.handler.class", kafkaOAuth+"OAuthBearerLoginCallbackHandler",
		kafkaOAuth+"secured.OAuthBearerLoginCallbackHandler", "io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler")
	s.allow("enable.sasl.oauthbearer.unsecure.jwt", "false")
	if c.SASL.Mechanism != gssapi {
		c.setAside(s, kerberosKey)
	}
	if c.SASL.Mechanism != oauthBearer {
		c.setAside(s, oauthKey)
	}
	return nil
}

// unpackJAAS turns the options of sasl.jaas.config into properties. Librdkafka's files have no such entry, and so no module.
func (s settings) unpackJAAS() (module string, err error) {
	entry := s.take("sasl.jaas.config")
	if entry == "" {
		return "", nil
	}
	module, options, err := parseJAAS(entry)
	for name, value := range options {
		s[jaasPrefix+name] = value
	}
	return module, err
}

func (sasl *SASL) takeKerberos(s settings) {
	k := &sasl.Kerberos
	k.Principal = s.take(jaasPrefix+"principal", "sasl.kerberos.principal")
	k.ServiceName = s.take("sasl.kerberos.service.name", jaasPrefix+"serviceName")
	sasl.Password = s.secret(jaasPrefix+"password", "sasl.password")
	// Java reads each file only if it is told to. Given both, it falls back on the keytab, which does not expire.
	keytab, useKeytab := s.take(jaasPrefix+"keyTab"), strings.EqualFold(s.take(jaasPrefix+"useKeyTab"), "true")
	cache := s.take(jaasPrefix + "ticketCache")
	s.allow(jaasPrefix+"useTicketCache", "true", "false")
	s.allow(jaasPrefix+"isInitiator", "true")
	k.Keytab = s.take("sasl.kerberos.keytab")
	if useKeytab {
		k.Keytab = cmp.Or(keytab, "/etc/krb5.keytab")
	}
	if k.Keytab == "" {
		k.TicketCache = cache
	}
	// Tidemark runs no command. It needs none to use a keytab, and librdkafka runs none with that time at 0.
	if k.Keytab != "" || s["sasl.kerberos.min.time.before.relogin"] == "0" {
		delete(s, "sasl.kerberos.kinit.cmd")
	}
}

func (sasl *SASL) takeAWS(s settings) {
	const option = jaasPrefix + "aws"
	sasl.AWS = AWS{
		Profile: s.take(option + "ProfileName"), RoleARN: s.take(option + "RoleArn"), SessionName: s.take(option + "RoleSessionName"),
		ExternalID: s.secret(option + "RoleExternalId"), STSRegion: s.take(option + "StsRegion"),
		keyID: s.secret(option + "RoleAccessKeyId"), secretKey: s.secret(option + "RoleSecretAccessKey"),
		sessionToken: s.secret(option + "RoleSessionToken"),
	}
	s.allow("sasl.client.callback.handler.class", awsIAM+"IAMClientCallbackHandler", awsIAM+"IAMOAuthBearerLoginCallbackHandler")
	s.allow("sasl.login.callback.handler.class", awsIAM+"IAMOAuthBearerLoginCallbackHandler")
}

// takeOAuth takes each setting under the names that Kafka, librdkafka and Strimzi have for it.
func (sasl *SASL) takeOAuth(s settings) {
	const kafka, strimzi = "sasl.oauthbearer.", jaasPrefix + "oauth."
	for property, option := range map[string]string{
		"client.credentials.client.id": "clientId", "client.credentials.client.secret": "clientSecret", "scope": "scope",
	} {
		if s[kafka+property] != "" { // it overrides the older option
			delete(s, jaasPrefix+option)
		}
	}
	sasl.OAuth = OAuth{
		TokenURL: s.take(kafka+"token.endpoint.url", strimzi+"token.endpoint.uri"),
		TokenTLS: cmp.Or(s.optionalTLS(strimzi+"ssl."), s.optionalTLS(jaasPrefix+"ssl."), s.optionalTLS("https.")),
		ClientID: s.take(kafka+"client.credentials.client.id", jaasPrefix+"clientId", kafka+"client.id", strimzi+"client.id"),
		ClientSecret: s.secret(
			kafka+"client.credentials.client.secret", jaasPrefix+"clientSecret", kafka+"client.secret", strimzi+"client.secret",
		),
		Scope: s.take(kafka+"scope", jaasPrefix+"scope", strimzi+"scope"), Audience: s.take(strimzi + "audience"),
		AssertionFile: s.take(strimzi + "client.assertion.location"), RefreshToken: s.secret(strimzi + "refresh.token"),
		Token: s.secret(strimzi + "access.token"), TokenFile: s.take(strimzi + "access.token.location"),
	}
	if path, isFile := strings.CutPrefix(sasl.OAuth.TokenURL, "file:"); isFile {
		sasl.OAuth.TokenURL, sasl.OAuth.TokenFile = "", strings.TrimPrefix(path, "//")
	}
	sasl.Username, sasl.Password = s.take(strimzi+"password.grant.username"), s.secret(strimzi+"password.grant.password")
	sasl.Extensions = s.takeAll(jaasPrefix + "extension_")
	maps.Copy(sasl.Extensions, s.takeAll(strimzi+"sasl.extension."))
	for pair := range strings.SplitSeq(s.take(kafka+"extensions"), ",") {
		if name, value, _ := strings.Cut(strings.TrimSpace(pair), "="); name != "" {
			sasl.Extensions[name] = value
		}
	}
	s.allow(kafka+"method", "oidc")
	s.allow(kafka+"grant.type", "client_credentials")
	s.allow(strimzi+"client.assertion.type", jwtAssertion)
	s.allow(kafka+"jwt.retriever.class",
		kafkaOAuth+"ClientCredentialsJwtRetriever", kafkaOAuth+"DefaultJwtRetriever", kafkaOAuth+"FileJwtRetriever")
}
