// Package kafka reads and writes a cluster's offsets and logs through sarama.
//
// It sends requests to single brokers and does its own routing. Sarama's Client and ClusterAdmin
// look up coordinators one group at a time, hide refusals, and can create a topic by asking for it.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"

	"tidemark/internal/pace"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string      // to start from; the rest are discovered
	Timeout time.Duration // for one request; 10 s if zero
	TLS     *tls.Config   // nil for plain text
	SASL    *SASL         // nil for no sign-in
}

// Client talks to one cluster. It connects on first use, and is safe for concurrent use.
type Client struct {
	pool   *pool
	routes *routes
}

var configureSarama = sync.OnceFunc(func() {
	metrics.UseNilMetrics = true
	sarama.MaxDecompressedBatchSize = maxDecompressed
})

// NewClient returns a client for a cluster.
func NewClient(config Config) *Client {
	configureSarama()
	base := sarama.NewConfig()
	base.ClientID = "tidemark"
	base.Version = sarama.MaxVersion // each request is lowered to what its broker knows
	timeout := cmp.Or(config.Timeout, 10*time.Second)
	base.Net.DialTimeout, base.Net.ReadTimeout, base.Net.WriteTimeout = timeout/2, timeout, timeout
	config.SASL.configure(base)
	return &Client{pool: newPool(base, config.TLS), routes: newRoutes(config.Brokers)}
}

// Close closes the client's connections.
func (c *Client) Close() { c.pool.close() }

// retry repeats try for a moment while it reports trouble that usually passes, such as an election.
func retry(ctx context.Context, try func() (again bool)) {
	for wait := 100 * time.Millisecond; try() && wait < time.Second && pace.Sleep(ctx, wait); {
		wait *= 3
	}
}
