package demo

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// seedShareGroup creates a share group with the start offsets that its story ends with.
func (s *Shop) seedShareGroup(ctx context.Context, g group) error {
	topic := kmsg.AlterShareGroupOffsetsRequestTopic{Topic: g.topic.name}
	for p := range g.topic.partitions {
		start, _ := g.at(0, p)
		topic.Partitions = append(topic.Partitions, kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: p, StartOffset: start})
	}
	request := kmsg.AlterShareGroupOffsetsRequest{GroupID: g.name, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{topic}}
	response, err := request.RequestWith(ctx, s.producer)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// consumeShared runs one member of a share group until ctx ends. It accepts every record.
func (s *Shop) consumeShared(ctx context.Context, g group, member int) {
	client, err := s.client(
		kgo.ClientID(fmt.Sprintf("%s-%d", g.name, member)), kgo.ShareGroup(g.name), kgo.ConsumeTopics(g.topic.name),
		kgo.FetchMaxWait(500*time.Millisecond),
	)
	if err != nil {
		slog.ErrorContext(ctx, "a demo consumer did not start", "error", err)
		return
	}
	defer client.Close()
	for ctx.Err() == nil {
		for _, record := range client.PollFetches(ctx).Records() {
			record.Ack(kgo.AckAccept)
		}
	}
}
