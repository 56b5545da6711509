package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"tidemark/internal/pace"
	"tidemark/offsets"
)

const (
	// remoteTimeout is how long an answer that may come from remote storage is waited for. A broker gives a lookup there 30 seconds.
	remoteTimeout = 35 * time.Second
	// Kafka 3.6 and 3.7 interrupt a remote read after a fetch's MaxWait. That closes an index which they have cached, and other
	// clients' reads fail from then on. So it outlasts any read. With a MinBytes of 0, no broker waits for new records.
	fetchMaxWait = 5 * time.Minute

	earliestLocal = -4 // as the timestamp of ListOffsets, from its version 8 on
)

var (
	errSlowAnswer = fmt.Errorf("the broker is up, but %w; its remote storage may be slow", errTimedOut)
	// From 3.8 on, a broker gives up on a remote read after half a second, and answers as if there were nothing to read.
	errNoRecords = errors.New("the broker sends no records, although the log goes on; " +
		"if they are in tiered storage, that is slower than the broker's remote.fetch.max.wait.ms, or over its quota")
)

// Costly reports whether a read failed only after much work, of remote storage or our own, which asking again soon would repeat.
func Costly(err error) bool {
	for _, cause := range []error{
		errSlowAnswer, errNoRecords, errBatchTooLarge, errCorruptBatch,
		sarama.ErrRequestTimedOut, sarama.ErrUnknown, sarama.ErrKafkaStorageError,
	} {
		if errors.Is(err, cause) {
			return true
		}
	}
	return false
}

// callPatiently is call for a request that may reach into remote storage. It waits beyond the usual time-out while the broker
// answers on another connection, and its slowness is held against no other request. The request must allow twice remoteTimeout.
func callPatiently[T any](ctx context.Context, c *Client, p *pool, addr string, request func(*conn) (T, error)) (T, error) {
	waiting, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	tooSlow := time.AfterFunc(remoteTimeout, func() { giveUp(errSlowAnswer) })
	defer tooSlow.Stop()
	every := p.config.Net.ReadTimeout / 10
	watchdog := time.AfterFunc(every, func() { giveUp(c.awaitSilence(waiting, addr, every)) })
	defer watchdog.Stop()

	response, err := call(waiting, p, addr, request)
	if err != nil && waiting.Err() != nil && ctx.Err() == nil {
		err = context.Cause(waiting)
	}
	return response, err
}

// awaitSilence keeps asking a broker for a sign of life, until it fails to give one in time or ctx ends.
func (c *Client) awaitSilence(ctx context.Context, addr string, every time.Duration) error {
	for {
		_, err := call(ctx, c.pool, addr, func(b *conn) (struct{}, error) { return struct{}{}, b.fetchAPIVersions() })
		if unanswered(err) || !pace.Sleep(ctx, every) {
			return err
		}
	}
}

// LocalStarts finds where each of some distinct partitions starts on its leader's own disks. Records before that are only in
// remote storage. It leaves out those whose leader does not say, as none does before Kafka 3.5.
func (c *Client) LocalStarts(ctx context.Context, partitions []offsets.Partition) map[offsets.Partition]int64 {
	starts := make(map[offsets.Partition]int64, len(partitions))
	for i, answer := range c.listOffsets(ctx, partitions, readUncommitted, always(earliestLocal)) {
		if answer.err == nil {
			starts[partitions[i]] = answer.offset
		}
	}
	return starts
}
