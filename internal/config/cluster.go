package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"tidemark/internal/cluster"
	"tidemark/internal/serde"
	"tidemark/kafka"
	"tidemark/offsets/access"
)

// Cluster is the settings of one cluster.
type Cluster struct {
	Name           string    `yaml:"name"`
	Brokers        List      `yaml:"brokers"`
	ReadOnly       bool      `yaml:"read_only"`
	SecondApprover bool      `yaml:"second_approver"`
	NoLiveMoves    bool      `yaml:"no_live_moves"`
	Sandbox        bool      `yaml:"sandbox"`
	CommandConfig  string    `yaml:"command_config"`
	TLS            *TLS      `yaml:"tls"`
	SASL           *SASL     `yaml:"sasl"`
	SchemaRegistry *Registry `yaml:"schema_registry"`
	Sources        []Source  `yaml:"sources"`
}

// SASL is how to sign in to a cluster.
type SASL struct {
	Mechanism string `yaml:"mechanism"`
	Username  string `yaml:"username"`
	Password  Secret `yaml:"password"`

	TokenURL     string            `yaml:"token_url"`
	ClientID     string            `yaml:"client_id"`
	ClientSecret Secret            `yaml:"client_secret"`
	Scope        string            `yaml:"scope"`
	Extensions   map[string]string `yaml:"extensions"`
}

// Registry is how to reach a schema registry.
type Registry struct {
	URL      Secret `yaml:"url"`
	Username string `yaml:"username"`
	Password Secret `yaml:"password"`
	TLS      *TLS   `yaml:"tls"`
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$`)

const needsName = "needs a name of its own, of letters, digits, dots, dashes and underscores"

// Build checks the settings of the clusters and their alerts, and reads the files that they name. It uses no network.
// Each cluster starts from the common settings.
func (f *File) Build(common cluster.Config, public *url.URL) ([]cluster.Config, error) {
	clusters := f.Clusters
	if len(clusters) == 0 {
		return nil, errors.New("give --brokers, or a --config file with clusters")
	}
	configs := make([]cluster.Config, len(clusters))
	for i, c := range clusters {
		if !plainName.MatchString(c.Name) || slices.ContainsFunc(clusters[:i], func(other Cluster) bool { return other.Name == c.Name }) {
			return nil, fmt.Errorf("cluster %d %s", i+1, needsName)
		}
		configs[i], configs[i].URL = common, public.String()
		if len(clusters) > 1 {
			configs[i].URL += "c/" + c.Name + "/"
		}
		if err := c.build(&configs[i]); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
		}
	}
	return configs, f.Alerting.build(configs)
}

func (c Cluster) build(config *cluster.Config) error {
	if c.Sandbox && c.ReadOnly {
		return errors.New("it cannot be both a sandbox and read-only")
	}
	if c.CommandConfig != "" {
		if err := c.readProperties(); err != nil {
			return fmt.Errorf("%s: %w", c.CommandConfig, err)
		}
	}
	config.Name = c.Name
	config.Policy = access.Policy{ReadOnly: c.ReadOnly, SecondApprover: c.SecondApprover, NoLiveMoves: c.NoLiveMoves, Sandbox: c.Sandbox}
	var errs [5]error
	config.Kafka.Brokers, errs[0] = brokerAddresses(c.Brokers)
	config.Kafka.TLS, errs[1] = c.TLS.build()
	config.Kafka.SASL, errs[2] = c.SASL.build()
	config.Registry, errs[3] = c.SchemaRegistry.build()
	config.Sources, errs[4] = buildSources(c.Sources)
	return cmp.Or(errs[:]...)
}

func (s *SASL) build() (*kafka.SASL, error) {
	if s == nil {
		return nil, nil
	}
	sasl := &kafka.SASL{
		Mechanism: strings.ToUpper(s.Mechanism), Username: s.Username, Password: string(s.Password), Extensions: s.Extensions,
	}
	switch oauth := sasl.Mechanism == "OAUTHBEARER"; {
	case !slices.Contains(kafka.Mechanisms(), sasl.Mechanism):
		return nil, fmt.Errorf("the SASL mechanism %q is not one of %s", s.Mechanism, strings.Join(kafka.Mechanisms(), ", "))
	case !oauth && (s.Username == "" || s.Password == ""):
		return nil, fmt.Errorf("SASL %s needs a username and a password", sasl.Mechanism)
	case !oauth:
		return sasl, nil
	case s.ClientID == "" || s.ClientSecret == "":
		return nil, errors.New("SASL OAUTHBEARER needs a token URL, a client id and a client secret")
	}
	_, err := webAddress("the token URL", s.TokenURL)
	credentials := clientcredentials.Config{
		ClientID: s.ClientID, ClientSecret: string(s.ClientSecret), TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope),
	}
	sasl.Tokens = credentials.TokenSource(context.WithValue(
		context.Background(), oauth2.HTTPClient, &http.Client{Timeout: 5 * time.Second},
	))
	return sasl, err
}

func (r *Registry) build() (*serde.Registry, error) {
	if r == nil {
		return nil, nil
	}
	address, err := webAddress("the schema registry", string(r.URL))
	if err != nil {
		return nil, err
	}
	if r.Username != "" {
		address.User = url.UserPassword(r.Username, string(r.Password))
	}
	secured, err := r.TLS.build()
	return serde.NewRegistry(address, &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: secured, IdleConnTimeout: time.Minute,
	}), err
}
