package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"tidemark/handlers"
	"tidemark/internal/auth"
	"tidemark/internal/ops"
	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/history"
	"tidemark/store"
	"tidemark/store/embedded"
)

type serveCommand struct {
	Brokers        []string      `env:"TIDEMARK_BROKERS" required:"" placeholder:"HOST:PORT" help:"Brokers to connect to first."`
	Listen         string        `env:"TIDEMARK_LISTEN" default:"127.0.0.1:8080" help:"Address to serve on."`
	DatabaseURL    string        `env:"TIDEMARK_DATABASE_URL" placeholder:"URL" help:"PostgreSQL 14 or later. Without it, Tidemark runs its own in the data folder."`
	DataDir        string        `env:"TIDEMARK_DATA_DIR" type:"path" placeholder:"DIR" help:"Folder of the embedded PostgreSQL (default: ~/.local/share/tidemark)."`
	Interval       time.Duration `env:"TIDEMARK_INTERVAL" default:"10s" help:"Time between reads of the cluster."`
	SchemaRegistry string        `env:"TIDEMARK_SCHEMA_REGISTRY" placeholder:"URL" help:"A Confluent-compatible schema registry, to decode records with."`
	Sandbox        bool          `env:"TIDEMARK_SANDBOX" help:"Let admins create and delete topics, and produce records."`

	HistoryRetention  duration `env:"TIDEMARK_HISTORY_RETENTION" default:"90d" placeholder:"D" help:"How long history is kept (default: 90d)."`
	HistorySize       size     `env:"TIDEMARK_HISTORY_SIZE" default:"10GiB" placeholder:"SIZE" help:"The most disk that history may take (default: 10GiB)."`
	SnapshotEvery     duration `env:"TIDEMARK_SNAPSHOT_EVERY" default:"1h" placeholder:"D" help:"Time between scheduled snapshots, or 0 for none (default: 1h)."`
	SnapshotRetention duration `env:"TIDEMARK_SNAPSHOT_RETENTION" default:"7d" placeholder:"D" help:"How long scheduled snapshots are kept (default: 7d)."`
}

// duration is a flag like 15m or 90d.
type duration time.Duration

func (d *duration) UnmarshalText(text []byte) error {
	if *d = 0; string(text) == "0" {
		return nil
	}
	parsed, err := offsets.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

// size is a flag like 500MB or 10GiB.
type size uint64

func (s *size) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(string(text))
	if *s = size(min(parsed, math.MaxInt64)); err != nil {
		return fmt.Errorf("%q is not a size like 500MB or 10GiB", text)
	}
	return nil
}

// adminToken has no flag, which other users of the machine could read.
func adminToken() string { return strings.TrimSpace(os.Getenv("TIDEMARK_ADMIN_TOKEN")) }

func (s *serveCommand) Validate() error {
	if s.Interval < 100*time.Millisecond {
		return errors.New("--interval must be at least 100ms")
	}
	if time.Duration(s.HistoryRetention) < time.Hour || s.HistorySize < 1_000_000 {
		return errors.New("--history-retention must be at least 1h, and --history-size at least 1MB")
	}
	if token := adminToken(); token != "" && len(token) < 20 {
		return errors.New("TIDEMARK_ADMIN_TOKEN must have 20 characters or more")
	}
	for i, broker := range s.Brokers {
		// Kafka's own settings often write a listener as PLAINTEXT://host:port.
		s.Brokers[i] = strings.TrimPrefix(strings.TrimSpace(broker), "PLAINTEXT://")
		if _, _, err := net.SplitHostPort(s.Brokers[i]); err != nil {
			return fmt.Errorf("--brokers: %q is not HOST:PORT, like localhost:9092", broker)
		}
	}
	return nil
}

func (s *serveCommand) Run(ctx context.Context) error {
	var registry *records.Registry
	if s.SchemaRegistry != "" {
		address, err := url.Parse(s.SchemaRegistry)
		if err != nil || address.Host == "" {
			return errors.New("--schema-registry is not a URL like http://registry:8081")
		}
		registry = records.NewRegistry(address, nil)
	}
	listener, err := listen(ctx, s.Listen)
	if err != nil {
		return err
	}
	db, closeDB, err := openDatabase(ctx, s.DatabaseURL, s.DataDir)
	if err != nil {
		return err
	}
	defer closeDB()
	accounts := auth.New(db)
	accounts.AdminToken = adminToken()
	needsSetup, err := accounts.NeedsSetup(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Tidemark is at", addressOf(listener))
	if needsSetup {
		secret, err := accounts.NewSetupSecret(ctx)
		if err != nil {
			return err
		}
		fmt.Fprintf(os.Stderr, "Create the first admin at %s/setup?secret=%s\n", addressOf(listener), secret)
	}
	cluster := ops.NewCluster(ops.Config{
		Name: "default", Kafka: kafka.Config{Brokers: s.Brokers}, Interval: s.Interval, Registry: registry, Sandbox: s.Sandbox,
		History:  history.Limits{Retention: time.Duration(s.HistoryRetention), Bytes: int64(s.HistorySize)},
		Schedule: ops.Schedule{Every: time.Duration(s.SnapshotEvery), Keep: time.Duration(s.SnapshotRetention)},
	}, db)
	return serve(ctx, listener, handlers.Config{Cluster: cluster, Auth: accounts})
}

func listen(ctx context.Context, addr string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --listen", err)
	}
	return listener, nil
}

func addressOf(listener net.Listener) string {
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, port)
}

// openDatabase opens the database at url or, if there is none, the embedded one in dataDir.
func openDatabase(ctx context.Context, url, dataDir string) (db *store.Store, closeDB func(), err error) {
	stopServer := func() {}
	if url == "" {
		if dataDir == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return nil, nil, fmt.Errorf("%w; give --data-dir or --database-url", err)
			}
			dataDir = filepath.Join(cmp.Or(os.Getenv("XDG_DATA_HOME"), filepath.Join(home, ".local", "share")), "tidemark")
		}
		server, err := embedded.Start(ctx, embedded.NewConfig(dataDir))
		if err != nil {
			return nil, nil, err
		}
		url, stopServer = server.URL, server.Stop
	}
	if db, err = store.Open(ctx, url); err != nil {
		stopServer()
		return nil, nil, err
	}
	return db, func() { db.Close(); stopServer() }, nil
}

// serve runs the cluster and the web server until ctx ends, and lets plans that are being applied finish.
func serve(ctx context.Context, listener net.Listener, config handlers.Config) error {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	defer wg.Wait()
	defer stop()
	wg.Go(func() { config.Cluster.Run(running) })

	config.Closing = ctx.Done()
	server := &http.Server{Handler: handlers.New(config), ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		grace, cancel := context.WithTimeout(running, time.Minute)
		defer cancel()
		return server.Shutdown(grace)
	}
}
