package demo

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/pace"
)

// round makes a topic's n-th record for each of its partitions.
func (t topic) round(n int64, at time.Time) []*kgo.Record {
	records := make([]*kgo.Record, t.partitions)
	for p := range t.partitions {
		id := n*int64(t.partitions) + int64(p)
		value := t.value(id)
		if t.name == orders().name && p == badPartition && n == t.filledTo(badAge) {
			value = value[:len(value)/2]
		}
		records[p] = &kgo.Record{
			Topic: t.name, Partition: p, Timestamp: at.Add(time.Duration(id*37%90) * time.Millisecond),
			Key: fmt.Appendf(nil, "%c-%d", t.name[0], id), Value: []byte(value),
			Headers: []kgo.RecordHeader{{Key: "source", Value: []byte("shop")}},
		}
	}
	return records
}

func (s *Shop) backfill(ctx context.Context, t topic) error {
	settings := map[string]string{"retention.ms": strconv.FormatInt(t.keeps.Milliseconds(), 10)}
	if err := s.cluster.CreateTopic(t.name, t.partitions, settings); err != nil {
		return err
	}
	var records []*kgo.Record
	start := s.opened.Add(-past)
	for n := range t.filledTo(0) {
		records = append(records, t.round(n, start.Add(time.Duration(n)*t.every))...)
	}
	if err := s.producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	return s.retain(t)
}

// retain deletes what the topic no longer keeps.
func (s *Shop) retain(t topic) error {
	for _, log := range s.cluster.PartitionInfos(t.name) {
		if keepFrom := log.HighWatermark - int64(t.keeps/t.every); keepFrom > log.LogStartOffset {
			if err := s.cluster.DeleteRecords(t.name, log.Partition, keepFrom); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Shop) produce(ctx context.Context, t topic) {
	options := []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner())}
	if t.transactional {
		options = append(options, kgo.TransactionalID("demo-"+t.name))
	}
	client, err := s.client(options...)
	if err != nil {
		slog.ErrorContext(ctx, "a demo producer did not start", "error", err)
		return
	}
	defer client.Close()
	for n := t.filledTo(0); err == nil && pace.Sleep(ctx, t.every); n++ {
		err = send(ctx, client, t, n)
		if err == nil && n%30 == 0 {
			err = s.retain(t)
		}
	}
	if ctx.Err() == nil {
		slog.ErrorContext(ctx, "a demo producer stopped", "topic", t.name, "error", err)
	}
}

// send produces one round. On a transactional topic, every tenth is aborted.
func send(ctx context.Context, client *kgo.Client, t topic, n int64) error {
	if t.transactional {
		if err := client.BeginTransaction(); err != nil {
			return err
		}
	}
	if err := client.ProduceSync(ctx, t.round(n, time.Now().Add(-100*time.Millisecond))...).FirstErr(); err != nil || !t.transactional {
		return err
	}
	return client.EndTransaction(ctx, n%10 != 5)
}
