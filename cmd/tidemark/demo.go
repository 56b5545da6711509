package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"tidemark/handlers"
	"tidemark/internal/cluster"
	"tidemark/internal/demo"
	"tidemark/kafka"
	"tidemark/offsets/snapshot"
)

type demoCommand struct {
	Listen string `env:"TIDEMARK_LISTEN" default:"127.0.0.1:8080" help:"Loopback address to serve on."`
}

func (d *demoCommand) Validate() error {
	if host, _, err := net.SplitHostPort(d.Listen); err != nil || !handlers.IsLoopback(host) {
		return fmt.Errorf("the demo has no sign-in, so it listens only on loopback, like 127.0.0.1:8080, and not on %q", d.Listen)
	}
	return nil
}

func (d *demoCommand) Run(ctx context.Context) error {
	slog.SetLogLoggerLevel(slog.LevelWarn) // or else the made-up audit entries would bury the demo's address
	listener, ownURL, err := listen(ctx, d.Listen, "", "")
	if err != nil {
		return err
	}
	dataDir, err := os.MkdirTemp("", "tidemark-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dataDir) }()
	db, closeDB, err := Database{DataDir: dataDir}.open(ctx, startEmbedded)
	if err != nil {
		return err
	}
	defer closeDB()
	shop, err := demo.Start(ctx)
	if err != nil {
		return err
	}
	defer shop.Close()
	clusters := cluster.New(db, cluster.Config{
		Name: "default", Kafka: kafka.Config{Brokers: shop.Brokers()}, Interval: 2 * time.Second,
		URL: ownURL + "/", Sandbox: true, Alerting: demo.Alerting(),
		Schedule: snapshot.Schedule{Every: time.Hour, Keep: 24 * time.Hour},
	})
	if err := clusters.Declare(ctx); err != nil {
		return err
	}
	if err := shop.MakeUpHistory(ctx, clusters[0]); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "The Tidemark demo is at", ownURL)
	return serve(ctx, listener, handlers.Config{Clusters: clusters, Demo: shop})
}
