// Package kafka reads and writes a cluster's offsets and logs through sarama.
//
// It sends requests to single brokers and does its own routing. Sarama's Client and ClusterAdmin
// look up coordinators one group at a time, hide refusals, and can create a topic by asking for it.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"
	"github.com/rcrowley/go-metrics"

	"tidemark/internal/pace"
)

// Config says how to reach a cluster.
type Config struct {
	Brokers []string      // to start from; the rest are discovered
	Timeout time.Duration // for one request; 10 s if zero
	TLS     *tls.Config   // nil for plain text
	SASL    *SASL         // nil for no sign-in

	ClientID string // by which brokers may apply a quota; "tidemark" if empty
}

// Client talks to one cluster. It connects on first use, and is safe for concurrent use.
type Client struct {
	pool       *pool // for metadata, groups and offsets
	recordPool *pool // for records, so that a fetch quota, which mutes a connection, holds up no commit
	routes     *routes
	diskUsage  diskUsageCache
	seen       seenGroups
}

// NewClient returns a client for a cluster.
func NewClient(config Config) *Client {
	base := sarama.NewConfig()
	base.ClientID = cmp.Or(config.ClientID, "tidemark")
	base.Version = sarama.MaxVersion // each request is lowered to what its broker knows
	base.MetricRegistry = noMetrics{metrics.NewRegistry()}
	timeout := cmp.Or(config.Timeout, 10*time.Second)
	base.Net.DialTimeout, base.Net.ReadTimeout, base.Net.WriteTimeout = timeout/2, timeout, timeout
	config.SASL.configure(base)
	return &Client{pool: newPool(base, config.TLS), recordPool: newPool(base, config.TLS), routes: newRoutes(config.Brokers)}
}

// Close closes the client's connections.
func (c *Client) Close() {
	c.pool.close()
	c.recordPool.close()
}

// retry calls try up to four times within 1.3 seconds, while that reports trouble which usually passes, such as an election.
func retry(ctx context.Context, try func() (again bool)) {
	delays := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 3, MaxInterval: time.Second}
	for retries := 3; try() && retries > 0; retries-- {
		if !pace.Sleep(ctx, delays.NextBackOff()) {
			return
		}
	}
}

// noMetrics keeps sarama from recording each request in meters and histograms that nobody reads.
type noMetrics struct{ metrics.Registry }

// GetOrRegister is given a function that would make the metric.
func (r noMetrics) GetOrRegister(name string, constructor any) any {
	switch constructor.(type) {
	case func() metrics.Meter:
		return metrics.NilMeter{}
	case func() metrics.Histogram:
		return metrics.NilHistogram{}
	}
	return r.Registry.GetOrRegister(name, constructor)
}
