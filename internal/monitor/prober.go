package monitor

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/health"
)

const (
	maxProbes    = 256 // that one call sends to Kafka
	maxFetches   = 8   // at once, for all callers together
	cacheSize    = 40_000
	probeTimeout = time.Minute
)

// prober finds the first record from an offset on. It caches the answers that cannot change.
type prober struct {
	client             *kafka.Client
	slots, remoteSlots chan struct{}
	cache              *lru.Cache[health.Probe, health.ProbeResult]
	remoteAsked        *lru.Cache[health.Probe, struct{}]
	respites           respites[health.Probe]
	underWay           singleflight.Group
}

func newProber(client *kafka.Client) *prober {
	p := &prober{
		client: client, slots: make(chan struct{}, maxFetches), remoteSlots: make(chan struct{}, maxRemoteReads),
		respites: newRespites[health.Probe](),
	}
	p.cache, _ = lru.New[health.Probe, health.ProbeResult](cacheSize) // fails only for a size below 1
	p.remoteAsked, _ = lru.New[health.Probe, struct{}](cacheSize)
	return p
}

// probe answers as many probes as its limits and ctx allow, the first ones first.
func (p *prober) probe(ctx context.Context, probes []health.Probe) map[health.Probe]health.ProbeResult {
	results, uncached := map[health.Probe]health.ProbeResult{}, []health.Probe(nil)
	for _, probe := range probes {
		result, found := p.cache.Get(probe)
		switch {
		case found:
			results[probe] = result
		case p.respites.holds(probe):
			results[probe] = health.ProbeResult{Offset: probe.Offset, Failed: true}
		case len(uncached) < maxProbes && !slices.Contains(uncached, probe):
			uncached = append(uncached, probe)
		}
	}
	local, remote := p.split(ctx, uncached)
	answers := make(chan probeAnswer, len(uncached))
	go p.send(ctx, local, false, answers)
	go p.send(ctx, remote, true, answers)
	for range len(local) + len(remote) {
		select {
		case answer := <-answers:
			results[answer.probe] = answer.result
		case <-ctx.Done():
			return results
		}
	}
	return results
}

// split tells the probes of a broker's own disks from those of remote storage. One of the latter is left out the first time:
// a group that is reading has moved on by the next, and its page would otherwise pull from there at every refresh.
func (p *prober) split(ctx context.Context, probes []health.Probe) (local, remote []health.Probe) {
	partitions := make([]offsets.Partition, len(probes))
	for i, probe := range probes {
		partitions[i] = probe.Partition
	}
	slices.SortFunc(partitions, offsets.Partition.Compare)
	localStarts := p.client.LocalStarts(ctx, slices.Compact(partitions))
	for _, probe := range probes {
		if probe.Offset >= localStarts[probe.Partition] {
			local = append(local, probe)
		} else if askedBefore, _ := p.remoteAsked.ContainsOrAdd(probe, struct{}{}); askedBefore {
			remote = append(remote, probe)
		}
	}
	return local, remote
}

type probeAnswer struct {
	probe  health.Probe
	result health.ProbeResult
}

// send starts probes as slots come free, until ctx ends. One that has started goes on, so that the next caller finds its answer.
func (p *prober) send(ctx context.Context, probes []health.Probe, remote bool, answers chan<- probeAnswer) {
	slots := p.slots
	if remote {
		slots = p.remoteSlots
	}
	for _, probe := range probes {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		go func() {
			defer func() { <-slots }()
			answers <- probeAnswer{probe, p.answer(context.WithoutCancel(ctx), probe, remote)}
		}()
	}
}

// answer reads a probe's record, once for all who ask meanwhile.
func (p *prober) answer(ctx context.Context, probe health.Probe, remote bool) health.ProbeResult {
	result, _, _ := p.underWay.Do(fmt.Sprint(probe.Partition, " ", probe.TopicID, " ", probe.Offset), func() (any, error) {
		if result, found := p.cache.Get(probe); found {
			return result, nil
		}
		result := p.readFirst(ctx, probe)
		// That only markers lie before an offset also stays true, but a local log is cheap to ask again for what has come since.
		lasting := result.Found && !result.InOpenTxn || remote && !result.Found && !result.Failed
		if lasting && probe.TopicID != "" { // without an id, the topic could be re-created unnoticed
			p.cache.Add(probe, result)
		}
		return result, nil
	})
	return result.(health.ProbeResult) //nolint:forcetypeassert // Just returned above.
}

func (p *prober) readFirst(ctx context.Context, probe health.Probe) health.ProbeResult {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	batch, err := logs.Read(ctx, p.client, logs.Query{
		Partition: probe.Partition, Range: offsets.Range{Start: probe.Offset, End: math.MaxInt64}, Limit: 1, RecordBytes: logs.OnlyTimes,
	})
	p.respites.note(probe, err)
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
