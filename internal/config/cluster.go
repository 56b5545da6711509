package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"tidemark/internal/cluster"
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

	unused []string // the properties of CommandConfig that have no effect here
}

var plainName = regexp.MustCompile(`^[a-zA-Z0-9][a-zA-Z0-9._-]{0,62}$`)

const needsName = "needs a name of its own, of letters, digits, dots, dashes and underscores"

// Build checks the settings of the clusters and their alerts, and reads the files that they name. It uses no network.
// Each cluster starts from the common settings. Call it once: it fills in what properties files and defaults say, for Describe.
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
		if err := clusters[i].build(&configs[i]); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
		}
	}
	return configs, f.Alerting.build(configs)
}

func (c *Cluster) build(config *cluster.Config) error {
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
	config.Kafka.SASL, errs[2] = c.SASL.build(config.Kafka.Brokers, c.TLS != nil)
	config.Registry, errs[3] = c.SchemaRegistry.build()
	config.Sources, errs[4] = buildSources(c.Sources)
	return cmp.Or(errs[:]...)
}
