package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/pace"
)

// consume runs one member of a group until ctx ends. It commits what it has handled, and then leaves.
func (s *Shop) consume(ctx context.Context, g group, member int) {
	var stuck sync.Map // of the partitions on which it has met a bad record
	// A consumer that is given a partition starts afresh at the commit.
	assigned := func(_ context.Context, client *kgo.Client, partitions map[string][]int32) {
		for _, id := range partitions[g.topic.name] {
			stuck.Delete(id)
		}
		client.ResumeFetchPartitions(partitions)
	}
	client, err := s.client(
		kgo.OnPartitionsAssigned(assigned),
		kgo.ClientID(fmt.Sprintf("%s-%d", g.name, member)), kgo.ConsumerGroup(g.name), kgo.ConsumeTopics(g.topic.name),
		kgo.AutoCommitMarks(), kgo.AutoCommitInterval(time.Second), kgo.HeartbeatInterval(500*time.Millisecond),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(500*time.Millisecond), kgo.Balancers(kgo.RoundRobinBalancer()),
	)
	if err != nil {
		slog.ErrorContext(ctx, "a demo consumer did not start", "error", err)
		return
	}
	defer client.Close()
	for ctx.Err() == nil {
		for _, record := range client.PollRecords(ctx, g.batch()).Records() {
			if g.validate && !json.Valid(record.Value) {
				stuck.Store(record.Partition, true)
				client.PauseFetchPartitions(map[string][]int32{record.Topic: {record.Partition}})
			}
			_, blocked := stuck.Load(record.Partition)
			if !blocked && (g.takes == 0 || pace.Sleep(ctx, g.takes)) {
				client.MarkCommitRecords(record)
			}
		}
	}
}

// batch is how many records a member takes at once.
func (g group) batch() int {
	if g.takes > 0 {
		return 1
	}
	return 500
}
