package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"tidemark/kafka"
)

// settings is the properties that have yet to be honoured.
type settings map[string]string

// take returns a property, and notes that it is honoured.
func (s settings) take(key string) string {
	value := s[key]
	delete(s, key)
	return value
}

// allow notes that a property is honoured if it has one of some values.
func (s settings) allow(key string, values ...string) {
	if slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, s[key]) }) {
		delete(s, key)
	}
}

var (
	securityKey = regexp.MustCompile(`^(ssl|sasl|security|config\.providers|schema\.registry\.ssl|bearer\.auth)\b`)
	// These tune the timing of Java's own sign-in, or are for Kerberos, which is refused as a mechanism.
	harmlessKey = regexp.MustCompile(`^sasl\.(login\.(refresh|retry|connect|read)\.|kerberos\.)`)
)

// readProperties fills in the cluster from a client.properties file. It refuses any security setting that it cannot honour.
func (c *Cluster) readProperties() error {
	if c.TLS != nil || c.SASL != nil {
		return errors.New("give command_config, or tls and sasl, but not both")
	}
	content, err := os.ReadFile(c.CommandConfig)
	if err != nil {
		return errors.Unwrap(err)
	}
	return c.parseProperties(content)
}

func (c *Cluster) parseProperties(content []byte) error {
	content, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(
		strings.ReplaceAll(string(content), "\r\n", "\n"),
	))
	if err != nil {
		return errors.New("it is not a properties file") // the cause may quote a secret
	}
	s := settings{}
	for key, value := range parsed.Map() {
		s[key] = strings.TrimSpace(value)
	}
	if len(c.Brokers) == 0 && s["bootstrap.servers"] != "" {
		c.Brokers = strings.Split(s["bootstrap.servers"], ",")
	}
	if address, _, _ := strings.Cut(s["schema.registry.url"], ","); address != "" && c.SchemaRegistry == nil {
		user, password, _ := strings.Cut(cmp.Or(s["basic.auth.user.info"], s["schema.registry.basic.auth.user.info"]), ":")
		c.SchemaRegistry = &Registry{URL: Secret(address), Username: user, Password: Secret(password)}
	}
	protocol := strings.ToUpper(cmp.Or(s.take("security.protocol"), "PLAINTEXT"))
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		return fmt.Errorf("security.protocol %q is none of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL", protocol)
	}
	if strings.HasSuffix(protocol, "SSL") {
		c.TLS = s.tls()
	}
	if strings.HasPrefix(protocol, "SASL") {
		if c.SASL, err = s.sasl(); err != nil {
			return err
		}
	}
	var refused []string
	for key := range s {
		unused := c.TLS == nil && strings.HasPrefix(key, "ssl.") || c.SASL == nil && strings.HasPrefix(key, "sasl.") // by Java too
		if securityKey.MatchString(key) && !harmlessKey.MatchString(key) && !unused {
			refused = append(refused, key)
		}
	}
	slices.Sort(refused)
	if len(refused) > 0 {
		return fmt.Errorf("these settings cannot be honoured, as they stand: %s", strings.Join(refused, ", "))
	}
	return nil
}

func (s settings) tls() *TLS {
	algorithm, set := s["ssl.endpoint.identification.algorithm"]
	t := &TLS{
		CA: s.take("ssl.truststore.location"), CAPassword: Secret(s.take("ssl.truststore.password")),
		caText:       unfold(s.take("ssl.truststore.certificates")),
		Cert:         s.take("ssl.keystore.location"),
		CertPassword: Secret(s.take("ssl.keystore.password")), KeyPassword: Secret(s.take("ssl.key.password")),
		certText: unfold(s.take("ssl.keystore.certificate.chain") + s.take("ssl.keystore.key")), SkipHostCheck: set && algorithm == "",
	}
	if protocols := s["ssl.enabled.protocols"]; strings.Contains(protocols, "TLSv1.2") {
		delete(s, "ssl.enabled.protocols")
	} else if strings.Contains(protocols, "TLSv1.3") {
		t.minVersion = tls.VersionTLS13
		delete(s, "ssl.enabled.protocols")
	}
	s.allow("ssl.endpoint.identification.algorithm", "", "https")
	s.allow("ssl.protocol", "TLS", "TLSv1.2", "TLSv1.3")
	s.allow("ssl.truststore.type", "JKS", "PKCS12", "PEM")
	s.allow("ssl.keystore.type", "JKS", "PKCS12", "PEM")
	s.allow("ssl.keymanager.algorithm", "SunX509")
	s.allow("ssl.trustmanager.algorithm", "PKIX")
	delete(s, "ssl.client.auth") // a broker's setting, which is often copied along
	return t
}

var foldedPEM = regexp.MustCompile(`(-----BEGIN [^-]+-----)([^-]*)(-----END [^-]+-----)`)

// unfold gives back the line ends that PEM loses in a property.
func unfold(text string) (unfolded string) {
	for _, block := range foldedPEM.FindAllStringSubmatch(text, -1) {
		unfolded += block[1] + "\n" + strings.Join(strings.Fields(block[2]), "") + "\n" + block[3] + "\n"
	}
	return unfolded
}

var (
	jaasEntry  = regexp.MustCompile(`(?s)^(\S+)\s+(?i:required|requisite|sufficient|optional)\b(.*?);?$`)
	jaasOption = regexp.MustCompile(`(?s)^\s*([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;"']+))`)
	jaasEscape = regexp.MustCompile(`\\(.)`)
)

// sasl reads the sign-in. The options of the JAAS entry become properties, so that those which are left can be named.
func (s settings) sasl() (*SASL, error) {
	const jaas = "sasl.jaas.config: "
	sasl := &SASL{Mechanism: cmp.Or(s.take("sasl.mechanism"), "GSSAPI"), Extensions: map[string]string{}}
	if !slices.Contains(kafka.Mechanisms(), strings.ToUpper(sasl.Mechanism)) {
		return nil, fmt.Errorf(
			"sasl.mechanism %s cannot be honoured; Tidemark speaks %s", sasl.Mechanism, strings.Join(kafka.Mechanisms(), ", "),
		)
	}
	entry := jaasEntry.FindStringSubmatch(s.take("sasl.jaas.config"))
	if entry == nil {
		return nil, errors.New("sasl.jaas.config is missing, or is not like: LoginModule required username=\"…\" password=\"…\";")
	}
	if !regexp.MustCompile(`\.(Plain|Scram|OAuthBearer)LoginModule$`).MatchString(entry[1]) {
		return nil, fmt.Errorf("%sthe module %.100s cannot be honoured", jaas, entry[1])
	}
	for rest := entry[2]; strings.TrimSpace(rest) != ""; {
		option := jaasOption.FindStringSubmatch(rest)
		if option == nil {
			return nil, errors.New(jaas + "an option is not like name=\"value\"")
		}
		value := jaasEscape.ReplaceAllString(option[2]+option[3], "$1") + option[4]
		if name, isExtension := strings.CutPrefix(option[1], "extension_"); isExtension {
			sasl.Extensions[name] = value
		} else {
			s[jaas+option[1]] = value
		}
		rest = rest[len(option[0]):]
	}
	either := func(property, option string) string {
		return cmp.Or(s.take("sasl.oauthbearer."+property), s.take(jaas+option))
	}
	sasl.Username, sasl.Password, sasl.TokenURL = s.take(jaas+"username"), Secret(s.take(jaas+
		"password")), s.take("sasl.oauthbearer.token.endpoint.url")
	sasl.ClientID, sasl.ClientSecret = either("client.credentials.client.id", "clientId"), Secret(either(
		"client.credentials.client.secret", "clientSecret",
	))
	sasl.Scope = either("scope", "scope")
	const oauth = "org.apache.kafka.common.security.oauthbearer."
	s.allow("sasl.login.callback.handler.class", oauth+"OAuthBearerLoginCallbackHandler", oauth+"secured.OAuthBearerLoginCallbackHandler")
	s.allow("sasl.oauthbearer.jwt.retriever.class", oauth+"ClientCredentialsJwtRetriever", oauth+"DefaultJwtRetriever")
	s.allow("sasl.mechanisms", sasl.Mechanism)
	delete(s, jaas+"serviceName")
	return sasl, nil
}
