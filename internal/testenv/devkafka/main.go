// Command devkafka fetches Apache Kafka for the tests, or runs it on loopback for trying things by hand.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"tidemark/internal/testenv"
)

type options struct {
	FetchOnly bool `help:"Fill the cache, and start nothing."`
	Brokers   int  `default:"1" enum:"1,3" help:"How many brokers to run: 1 or 3."`
	Port      int  `default:"9092" help:"The first broker's port. The others follow it."`
}

func (o *options) Run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := testenv.FetchKafka(ctx); err != nil || o.FetchOnly {
		return err
	}
	cluster, err := testenv.StartApache(ctx, testenv.Layout{Ports: []int{o.Port, o.Port + 1, o.Port + 2}[:o.Brokers]})
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Printf(
		"Apache Kafka %s is at %s. Ctrl-C stops it and deletes its data.\n", testenv.KafkaVersion(), strings.Join(cluster.Brokers, ","),
	)
	<-ctx.Done()
	return nil
}

func main() {
	chosen := kong.Parse(&options{})
	chosen.FatalIfErrorf(chosen.Run())
}
