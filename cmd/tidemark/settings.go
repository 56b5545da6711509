package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"

	"tidemark/internal/auth"
	"tidemark/internal/cluster"
	"tidemark/internal/config"
	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets/history"
	"tidemark/offsets/snapshot"
)

// Settings holds the flags that say which clusters to serve, and how.
type Settings struct {
	Config         string   `env:"TIDEMARK_CONFIG" type:"path" placeholder:"FILE" help:"A YAML file with clusters, single sign-on, owners, alert rules and destinations."`
	Brokers        []string `env:"TIDEMARK_BROKERS" group:"One cluster, named default" placeholder:"HOST:PORT" help:"Brokers to connect to first."`
	CommandConfig  string   `env:"TIDEMARK_COMMAND_CONFIG" group:"One cluster, named default" type:"path" placeholder:"FILE" help:"A client.properties file with its TLS and SASL settings."`
	SchemaRegistry string   `env:"TIDEMARK_SCHEMA_REGISTRY" group:"One cluster, named default" placeholder:"URL" help:"A Confluent-compatible schema registry, to decode records with."`
	ReadOnly       bool     `env:"TIDEMARK_READ_ONLY" group:"One cluster, named default" help:"Apply no plans."`
	SecondApprover bool     `env:"TIDEMARK_SECOND_APPROVER" group:"One cluster, named default" help:"A plan needs another operator's approval."`
	NoLiveMoves    bool     `env:"TIDEMARK_NO_LIVE_MOVES" group:"One cluster, named default" help:"Never remove a group's members to move it."`
	Sandbox        bool     `env:"TIDEMARK_SANDBOX" group:"One cluster, named default" help:"Let admins create and delete topics, and produce records."`

	PublicURL         string        `env:"TIDEMARK_PUBLIC_URL" placeholder:"URL" help:"Where people reach Tidemark, with any path prefix."`
	Interval          time.Duration `env:"TIDEMARK_INTERVAL" default:"10s" help:"Time between reads of a cluster."`
	HistoryRetention  duration      `env:"TIDEMARK_HISTORY_RETENTION" default:"90d" placeholder:"D" help:"How long history is kept (default: 90d)."`
	HistorySize       size          `env:"TIDEMARK_HISTORY_SIZE" default:"10GiB" placeholder:"SIZE" help:"The most disk that each cluster's history may take (default: 10GiB)."`
	SnapshotEvery     duration      `env:"TIDEMARK_SNAPSHOT_EVERY" default:"1h" placeholder:"D" help:"Time between scheduled snapshots, or 0 for none (default: 1h)."`
	SnapshotRetention duration      `env:"TIDEMARK_SNAPSHOT_RETENTION" default:"7d" placeholder:"D" help:"How long scheduled snapshots are kept (default: 7d)."`
}

// setup is the settings, checked.
type setup struct {
	public   *url.URL
	clusters []cluster.Config
	oidc     *auth.OIDC
	file     *config.File // with the flags' cluster in it
}

// check reads the files that the settings name. It uses no network.
func (s *Settings) check(ownURL string) (checked setup, err error) {
	if s.Interval < 100*time.Millisecond || time.Duration(s.HistoryRetention) < time.Hour || s.HistorySize < 1_000_000 {
		return checked, errors.New("--interval must be at least 100ms, --history-retention 1h, and --history-size 1MB")
	}
	if checked.public, err = config.PublicURL(cmp.Or(s.PublicURL, ownURL)); err != nil {
		return checked, err
	}
	file := &config.File{}
	if s.Config != "" {
		if file, err = config.Read(s.Config); err != nil {
			return checked, err
		}
	}
	namesCluster := len(s.Brokers) > 0 || s.CommandConfig != "" || s.SchemaRegistry != ""
	setsPolicy := s.ReadOnly || s.SecondApprover || s.NoLiveMoves || s.Sandbox
	if namesCluster || setsPolicy {
		if len(file.Clusters) > 0 {
			return checked, errors.New("the --config file has clusters, so put their settings there, and not in --brokers and its like")
		}
		file.Clusters = []config.Cluster{{
			Name: "default", Brokers: s.Brokers, CommandConfig: s.CommandConfig, ReadOnly: s.ReadOnly,
			SecondApprover: s.SecondApprover, NoLiveMoves: s.NoLiveMoves, Sandbox: s.Sandbox,
		}}
		if s.SchemaRegistry != "" {
			file.Clusters[0].SchemaRegistry = &config.Registry{URL: config.Secret(s.SchemaRegistry)}
		}
	}
	if checked.oidc, err = file.OIDC.Build(checked.public); err != nil {
		return checked, err
	}
	checked.file = file
	checked.clusters, err = file.Build(cluster.Config{
		Interval: s.Interval,
		History:  history.Limits{Retention: time.Duration(s.HistoryRetention), Bytes: int64(s.HistorySize)},
		Schedule: snapshot.Schedule{Every: time.Duration(s.SnapshotEvery), Keep: time.Duration(s.SnapshotRetention)},
	}, checked.public)
	return checked, err
}

// duration is a flag like 15m or 90d.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	*d = 0
	if string(text) == "0" {
		return nil
	}
	parsed, err := parse.Duration(string(text))
	*d = duration(parsed)
	return err
}

func (d duration) String() string { return human.Duration(time.Duration(d)) }

// size is a flag like 500MB or 10GiB.
type size uint64

func (s size) String() string { return humanize.IBytes(uint64(s)) }

func (s *size) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(string(text))
	*s = size(min(parsed, math.MaxInt64))
	if err != nil {
		return fmt.Errorf("%q is not a size like 500MB or 10GiB", text)
	}
	return nil
}
