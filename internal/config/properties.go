package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// settings is the properties that have yet to be honoured.
type settings map[string]string

// take returns a property that goes by any of some names, and notes that it is honoured. A second name that disagrees is not.
func (s settings) take(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, s[name])
		if s[name] == value {
			delete(s, name)
		}
	}
	return value
}

func (s settings) secret(names ...string) Secret { return Secret(s.take(names...)) }

// allow notes that a property is honoured if it has one of some values.
func (s settings) allow(key string, values ...string) {
	if slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, s[key]) }) {
		delete(s, key)
	}
}

// takeAll takes the properties whose names have a prefix, and returns them without it.
func (s settings) takeAll(prefix string) map[string]string {
	taken := map[string]string{}
	for key := range s {
		if name, found := strings.CutPrefix(key, prefix); found {
			taken[name] = s.take(key)
		}
	}
	return taken
}

var (
	tlsKey      = regexp.MustCompile(`^(enable\.)?ssl\.`)
	saslKey     = regexp.MustCompile(`^((enable\.)?sasl|https\.ca)\.`)
	registryKey = regexp.MustCompile(`^(schema\.registry|basic\.auth|bearer\.auth|proxy)\.`)
	generalKey  = regexp.MustCompile(`^(security\.|bootstrap\.servers$|metadata\.broker\.list$)`)
	// These tune how another client caches, retries, renews and logs, or how it reads its own token. None says whom to trust or who we are.
	tuningKey = regexp.MustCompile(`^(sasl\.(login\.(refresh|retry|connect|read)\.|kerberos\.(ticket\.renew|min\.time)\.)` +
		`|sasl\.oauthbearer\.header\.urlencode$|(sasl\.oauthbearer|(schema\.registry\.)?bearer\.auth)\.(cache\.|\w+\.claim\.name$)` +
		`|schema\.registry\.(url\.randomize$|http\.|max\.|retries\.|missing\.|latest\.|auto\.register\.|use\.latest\.)` +
		`|` + jaasPrefix + `(debug|doNotPrompt|storeKey|client|refreshKrb5Config|renewTGT|renewTicket|serviceName` +
		`|aws(DebugCreds|MaxRetries|MaxBackOffTimeMs)|oauth\.(username\.claim|max\.token\.expiry\.seconds|access\.token\.is\.jwt` +
		`|(connect|read)\.timeout\.seconds|http\.retr.*|enable\.metrics|include\.accept\.header|config\.id))$)`)
)

// readProperties fills in the cluster from a client.properties file, which may be Java's or librdkafka's.
func (c *Cluster) readProperties() error {
	if c.TLS != nil || c.SASL != nil {
		return errors.New("give command_config, or tls and sasl, but not both")
	}
	s, err := loadProperties(c.CommandConfig)
	if err != nil {
		return err
	}
	return c.honour(s)
}

func loadProperties(path string) (settings, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	return parseProperties(content)
}

// In the files of kcat and librdkafka's other users, a backslash escapes only = and :. Java has none of these names.
var literalLine = regexp.MustCompile(
	`(?m)^[ \t]*(sasl\.(username|password|oauthbearer\.client\.secret|kerberos\.keytab)|ssl\.(ca|certificate|key)\.location)[ \t]*=.*`,
)

func parseProperties(content []byte) (settings, error) {
	content, _, _ = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	text = literalLine.ReplaceAllStringFunc(text, strings.NewReplacer(`\=`, `=`, `\:`, `:`, `\`, `\\`).Replace)
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(text))
	if err != nil || strings.ContainsRune(text, 0) {
		return nil, errors.New("it is not a properties file") // the cause may quote a secret
	}
	s := settings{}
	for key, value := range parsed.Map() {
		s[key] = strings.TrimSpace(value)
	}
	return s, nil
}

// honour takes what the properties say. It refuses any that bears on the connection and is left over.
func (c *Cluster) honour(s settings) error {
	providers := s.configProviders()
	matters := []*regexp.Regexp{generalKey}
	if err := providers.expand(s, generalKey); err != nil {
		return err
	}
	if len(c.Brokers) == 0 {
		c.Brokers = strings.Split(s.take("bootstrap.servers", "metadata.broker.list"), ",")
	} else {
		c.setAside(s, regexp.MustCompile(`^(bootstrap|metadata)\.`))
	}
	protocol := strings.ToUpper(cmp.Or(s.take("security.protocol"), "PLAINTEXT"))
	if !slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, protocol) {
		return fmt.Errorf("security.protocol %q is none of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL", protocol)
	}
	for _, part := range []struct {
		keys *regexp.Regexp
		used bool // Java ignores the others too
		read func(settings) error
	}{
		{tlsKey, strings.HasSuffix(protocol, "SSL"), c.takeTLS},
		{saslKey, strings.HasPrefix(protocol, "SASL"), c.takeSASL},
		{registryKey, c.usesRegistryOf(s), c.takeRegistry},
	} {
		if !part.used {
			continue
		}
		matters = append(matters, part.keys)
		if err := providers.expand(s, part.keys); err != nil {
			return err
		}
		if err := part.read(s); err != nil {
			return err
		}
	}
	c.setAside(s, tuningKey)
	var refused []string
	for _, key := range slices.Sorted(maps.Keys(s)) {
		if s[key] != "" && slices.ContainsFunc(matters, func(keys *regexp.Regexp) bool { return keys.MatchString(key) }) {
			refused = append(refused, key)
		}
	}
	if len(refused) > 0 {
		return fmt.Errorf("these settings cannot be honoured, as they stand: %s", strings.Join(refused, ", "))
	}
	c.unused = slices.AppendSeq(c.unused, maps.Keys(s))
	slices.Sort(c.unused)
	return nil
}

// setAside notes that some properties have no effect, and need none.
func (c *Cluster) setAside(s settings, keys *regexp.Regexp) {
	for key := range s {
		if keys.MatchString(key) {
			c.unused = append(c.unused, key)
			delete(s, key)
		}
	}
}
