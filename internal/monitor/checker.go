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
	mostProbes  = 256 // that one call sends to Kafka
	mostFetches = 8   // at once, for all callers together
	cacheSize   = 20_000
)

// checker finds the first record from an offset on. It keeps the answers that cannot change.
type checker struct {
	client *kafka.Client
	slots  chan struct{}

	mu           sync.Mutex
	newer, older map[health.Probe]health.Check
}

func newChecker(client *kafka.Client) *checker {
	return &checker{client: client, slots: make(chan struct{}, mostFetches), newer: map[health.Probe]health.Check{}}
}

// check answers as many probes as its limits allow, the first ones first.
func (c *checker) check(ctx context.Context, probes []health.Probe) map[health.Probe]health.Check {
	checks, asked := map[health.Probe]health.Check{}, map[health.Probe]bool{}
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, probe := range probes {
		if asked[probe] || c.cached(probe, checks) || len(asked) == mostProbes {
			continue
		}
		select {
		case c.slots <- struct{}{}:
		case <-ctx.Done():
			return checks
		}
		asked[probe] = true
		wg.Go(func() {
			defer func() { <-c.slots }()
			if check := c.fetch(ctx, probe); ctx.Err() == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				if checks[probe] = check; check.Found && !check.Held && probe.TopicID != "" {
					c.keep(probe, check)
				}
			}
		})
	}
	return checks
}

func (c *checker) cached(probe health.Probe, into map[health.Probe]health.Check) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	check, found := c.newer[probe]
	if !found {
		check, found = c.older[probe]
	}
	if found {
		into[probe] = check
		c.keep(probe, check)
	}
	return found
}

func (c *checker) keep(probe health.Probe, check health.Check) {
	if c.newer[probe] = check; len(c.newer) > cacheSize {
		c.newer, c.older = map[health.Probe]health.Check{}, c.newer
	}
}

func (c *checker) fetch(ctx context.Context, probe health.Probe) health.Check {
	page, err := records.Read(ctx, c.client, records.Query{Partition: probe.Partition, Range: offsets.Span{Start: probe.Offset, End: math.MaxInt64}, Limit: 1})
	if err != nil || len(page.Records) == 0 {
		return health.Check{Offset: page.Next, Failed: err != nil}
	}
	first := page.Records[0]
	check := health.Check{Found: true, Offset: first.Offset, Held: first.Offset == page.Stable}
	// A timestamp far ahead, as one in microseconds is, says nothing of when the record was written.
	if first.Time.UnixMilli() > 0 && first.Time.Before(time.Now().Add(offsets.FarAhead)) {
		check.Time = first.Time
	}
	return check
}
