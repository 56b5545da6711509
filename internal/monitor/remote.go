package monitor

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// What nobody has asked for is read from tiered storage only a little at a time: consumers share the broker's few threads for that.
const (
	maxRemoteReads = 2 // at once, of each kind
	firstRespite   = time.Minute
	longestRespite = time.Hour
)

// respites keeps a question whose failure was costly from being asked again at every read. The pause grows with each failure.
type respites[K comparable] struct{ failures *lru.Cache[K, respite] }

type respite struct {
	from   time.Time
	length time.Duration
}

func newRespites[K comparable]() respites[K] {
	failures, _ := lru.New[K, respite](cacheSize) // fails only for a size below 1
	return respites[K]{failures}
}

func (r respites[K]) holds(question K) bool {
	last, found := r.failures.Get(question)
	return found && time.Since(last.from) < last.length
}

// note takes the outcome of asking.
func (r respites[K]) note(question K, err error) {
	if kafka.Costly(err) {
		last, _ := r.failures.Get(question)
		r.failures.Add(question, respite{time.Now(), min(max(4*last.length, firstRespite), longestRespite)})
	}
}

// splitTiered tells some distinct partitions whose logs are all on their brokers' disks from those that start in remote storage.
func splitTiered(
	ctx context.Context, client *kafka.Client, view *overview.View, partitions []offsets.Partition,
) (local, tiered []offsets.Partition) {
	localStarts := client.LocalStarts(ctx, partitions)
	for _, p := range partitions {
		topic := view.Topics[p.Topic]
		if topic != nil && int(p.ID) < len(topic.Logs) && localStarts[p] > topic.Logs[p.ID].Watermarks.Value.Start {
			tiered = append(tiered, p)
		} else {
			local = append(local, p)
		}
	}
	return local, tiered
}
