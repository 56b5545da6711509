package testenv

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"
)

// startGoroutine runs a member that returns when it fails, or once it has closed because its context ended.
func (c *Consumers) startGoroutine(member func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		c.ended(member(ctx))
	}()
	c.closers = append(c.closers, func() { cancel(); <-done })
}

func (c *Consumers) startFranz() {
	c.t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(c.brokers...), kgo.ConsumerGroup(c.group), kgo.ConsumeTopics(c.topic))
	Check(c.t, err)
	c.startGoroutine(func(ctx context.Context) error {
		defer client.Close()
		for ctx.Err() == nil {
			// A poll's errors, such as a lost group session, are for the log: the client recovers by itself.
			client.PollFetches(ctx).EachRecord(func(record *kgo.Record) { c.handled(record.Partition, record.Offset) })
		}
		return ctx.Err()
	})
}

func (c *Consumers) startSarama() {
	c.t.Helper()
	config := sarama.NewConfig()
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	group, err := sarama.NewConsumerGroup(c.brokers, c.group, config)
	Check(c.t, err)
	c.startGoroutine(func(ctx context.Context) error {
		defer func() { _ = group.Close() }()
		for ctx.Err() == nil { // Consume returns at each rebalance
			if err := group.Consume(ctx, []string{c.topic}, saramaHandler{c}); err != nil {
				return fmt.Errorf("sarama: %w", err)
			}
		}
		return ctx.Err()
	})
}

type saramaHandler struct{ consumers *Consumers }

func (saramaHandler) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (saramaHandler) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (h saramaHandler) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		h.consumers.handled(message.Partition, message.Offset)
		session.MarkMessage(message, "")
	}
	return nil
}
