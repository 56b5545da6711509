// Package config reads Tidemark's settings: its YAML file, and the properties files of Kafka's own tools.
package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Secret is a setting that is never printed. In YAML it is text, {env: NAME} or {file: PATH}.
type Secret string

func (Secret) String() string { return "(secret)" }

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
			value, err = os.Getenv(where), nil
			if value == "" {
				err = fmt.Errorf("the variable %s is not set", where)
			}
		case "file":
			var content []byte
			content, err = os.ReadFile(where)
			value = strings.TrimRight(string(content), "\r\n")
		}
	}
	*s = Secret(value)
	if err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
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
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		if _, _, err := net.SplitHostPort(address); err != nil {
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

// PublicURL reads the address at which people reach Tidemark. Its path ends in a slash.
func PublicURL(text string) (*url.URL, error) {
	address, err := webAddress("--public-url", text)
	if err != nil {
		return nil, err
	}
	return &url.URL{Scheme: address.Scheme, Host: address.Host, Path: strings.TrimRight(address.Path, "/") + "/"}, nil
}
