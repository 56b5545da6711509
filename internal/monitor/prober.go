package monitor

import (
	"context"
	"math"
	"sync"
	"time"

	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

const (
	maxProbes  = 256 // that one call sends to Kafka
	maxFetches = 8   // at once, for all callers together
	cacheSize  = 20_000
)

// prober finds the first record from an offset on. It keeps the answers that cannot change.
type prober struct {
	client *kafka.Client
	slots  chan struct{}

	mu           sync.Mutex
	newer, older map[health.Probe]health.ProbeResult
}

func newProber(client *kafka.Client) *prober {
	return &prober{client: client, slots: make(chan struct{}, maxFetches), newer: map[health.Probe]health.ProbeResult{}}
}

// probe answers as many probes as its limits allow, the first ones first.
func (c *prober) probe(ctx context.Context, probes []health.Probe) map[health.Probe]health.ProbeResult {
	probed, asked := map[health.Probe]health.ProbeResult{}, map[health.Probe]bool{}
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, probe := range probes {
		if asked[probe] || c.cached(probe, probed) || len(asked) == maxProbes {
			continue
		}
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			return probed
		}
		asked[probe] = true
		wg.Go(func() {
			defer func() { <-c.slots }()
			if result := c.fetch(ctx, probe); ctx.Err() == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				if probed[probe] = result; result.Found && !result.InOpenTxn && probe.TopicID != "" {
					c.keep(probe, result)
				}
			}
		})
	}
	return probed
}

func (c *prober) cached(probe health.Probe, into map[health.Probe]health.ProbeResult) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	result, found := c.newer[probe]
	if !found {
		result, found = c.older[probe]
	}
	if found {
		into[probe] = result
		c.keep(probe, result)
	}
	return found
}

func (c *prober) keep(probe health.Probe, result health.ProbeResult) {
	if c.newer[probe] = result; len(c.newer) > cacheSize {
		c.newer, c.older = map[health.Probe]health.ProbeResult{}, c.newer
	}
}

func (c *prober) fetch(ctx context.Context, probe health.Probe) health.ProbeResult {
	batch, err := records.Read(ctx, c.client, records.Query{Partition: probe.Partition, Range: offsets.Range{Start: probe.Offset, End: math.MaxInt64}, Limit: 1})
	if err != nil || len(batch.Records) == 0 {
		return health.ProbeResult{Offset: batch.Next, Failed: err != nil}
	}
	first := batch.Records[0]
	result := health.ProbeResult{Found: true, Offset: first.Offset, InOpenTxn: first.Offset == batch.LastStableOffset}
	// A timestamp far ahead, as one in microseconds is, says nothing of when the record was written.
	if first.Time.UnixMilli() > 0 && first.Time.Before(time.Now().Add(offsets.FarAhead)) {
		result.Time = first.Time
	}
	return result
}
