// Package config reads Tidemark's settings: its YAML file, and the properties files of Kafka's own tools.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Secret is a setting that is never printed. In YAML it is text, {env: NAME} or {file: PATH}.
type Secret string

const masked = "(secret)"

func (Secret) String() string { return masked }

// LogValue hides the secret from logs.
func (s Secret) LogValue() slog.Value { return slog.StringValue(s.String()) }

// UnmarshalYAML reads the secret from where the setting says.
func (s *Secret) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*s = Secret(node.Value)
		return nil
	}
	value, err := "", errors.New("a secret is text, {env: NAME} or {file: PATH}")
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 {
		switch where := node.Content[1].Value; node.Content[0].Value {
		case "env":
			value, err = fromEnvironment(where)
		case "file":
			value, err = fromFile(where)
		}
	}
	*s = Secret(value)
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

func fromEnvironment(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("the variable %s is not set", name)
}

func fromFile(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimRight(string(content), "\r\n"), err
}

// List is a list of texts. In YAML it may also be one text with commas.
type List []string

// UnmarshalYAML reads either form.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = strings.FieldsFunc(node.Value, func(r rune) bool { return r == ',' })
		for i, item := range *l {
			(*l)[i] = strings.TrimSpace(item)
		}
		return nil
	}
	return node.Decode((*[]string)(l))
}

// brokerAddresses checks some brokers. Kafka's own settings often write one as SASL_SSL://host:port.
func brokerAddresses(brokers List) ([]string, error) {
	var addresses []string
	for _, broker := range brokers {
		address := strings.TrimSpace(broker)
		if address == "" { // after a trailing comma
			continue
		}
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		host, port, _ := net.SplitHostPort(address)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || strings.ContainsAny(host, ` "'`) {
			return nil, fmt.Errorf("broker %q is not HOST:PORT, like localhost:9092", broker)
		}
		addresses = append(addresses, address)
	}
	if len(addresses) == 0 {
		return nil, errors.New("it has no brokers")
	}
	return addresses, nil
}

// webAddress reads a URL, which its error does not repeat, since it may hold a password.
func webAddress(setting, text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL that starts with https:// or http://", setting)
	}
	return address, nil
}

// SafeURL leaves out the parts of a URL that may be secret.
func SafeURL(text string) string {
	address, err := url.Parse(text)
	if err != nil || address.Opaque != "" || !strings.Contains(text, "://") {
		return masked
	}
	if strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") { // a password with a slash, say, has been misread
		return address.Scheme + "://" + masked
	}
	safe := address.Scheme + "://"
	if _, hasPassword := address.User.Password(); hasPassword {
		safe += address.User.Username() + ":" + masked + "@"
	} else if address.User != nil { // which may be a token
		safe += masked + "@"
	}
	safe += address.Host + address.Path
	if address.RawQuery != "" {
		safe += "?" + masked
	}
	return safe
}

// PublicURL reads the address at which people reach Tidemark. Its path ends in a slash.
func PublicURL(text string) (*url.URL, error) {
	address, err := webAddress("--public-url", text)
	if err != nil {
		return nil, err
	}
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimRight(address.Path, "/") + "/"}, nil
}
