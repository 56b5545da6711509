package monitor

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

const (
	maxProbes  = 256 // that one call sends to Kafka
	maxFetches = 8   // at once, for all callers together
	cacheSize  = 40_000
)

// prober finds the first record from an offset on. It caches the answers that cannot change.
type prober struct {
	client *kafka.Client
	slots  chan struct{}
	cache  *lru.Cache[health.Probe, health.ProbeResult]
}

func newProber(client *kafka.Client) *prober {
	cache, _ := lru.New[health.Probe, health.ProbeResult](cacheSize) // fails only for a size below 1
	return &prober{client: client, slots: make(chan struct{}, maxFetches), cache: cache}
}

// probe answers as many probes as its limits allow, the first ones first.
func (p *prober) probe(ctx context.Context, probes []health.Probe) map[health.Probe]health.ProbeResult {
	results, uncached := map[health.Probe]health.ProbeResult{}, []health.Probe(nil)
	for _, probe := range probes {
		if result, found := p.cache.Get(probe); found {
			results[probe] = result
		} else if len(uncached) < maxProbes && !slices.Contains(uncached, probe) {
			uncached = append(uncached, probe)
		}
	}
	var mu sync.Mutex
	var wg sync.WaitGroup
	defer wg.Wait()
	for _, probe := range uncached {
		select {
		case p.slots <- struct{}{}:
		case <-ctx.Done():
			return results
		}
		wg.Go(func() {
			defer func() { <-p.slots }()
			result := p.readFirst(ctx, probe)
			if ctx.Err() != nil {
				return
			}
			// Without a topic id, the topic could be re-created unnoticed.
			if result.Found && !result.InOpenTxn && probe.TopicID != "" {
				p.cache.Add(probe, result)
			}
			mu.Lock()
			defer mu.Unlock()
			results[probe] = result
		})
	}
	return results
}

func (p *prober) readFirst(ctx context.Context, probe health.Probe) health.ProbeResult {
	batch, err := logs.Read(ctx, p.client, logs.Query{
		Partition: probe.Partition, Range: offsets.Range{Start: probe.Offset, End: math.MaxInt64}, Limit: 1,
	})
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
