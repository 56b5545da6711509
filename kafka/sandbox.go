package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

const adminTimeout = 5 * time.Second

// callController sends a request that changes topics.
func (c *Client) callController(ctx context.Context, request func(*conn) (sarama.KError, *string, error)) error {
	cluster, err := c.fetchMetadata(ctx, []string{"__consumer_offsets"})
	if err != nil {
		return err
	}
	var message *string
	code, err := call(ctx, c.pool, cluster.controller, func(b *conn) (code sarama.KError, err error) {
		code, message, err = request(b)
		return code, err
	})
	switch {
	case err != nil:
		return usererr.Unavailable.Errorf("Kafka did not answer, and may or may not have done it: %s.", explain(err))
	case code == sarama.ErrNoError:
		return nil
	case message != nil && *message != "":
		return usererr.Conflict.Errorf("Kafka refused: %s", *message)
	}
	return usererr.Conflict.Errorf("Kafka refused: %s.", explain(code))
}

// CreateTopic creates a topic. A count of -1 leaves it to the brokers' default.
func (c *Client) CreateTopic(ctx context.Context, name string, partitions int32, replicas int16) error {
	topics := map[string]*sarama.TopicDetail{name: {NumPartitions: partitions, ReplicationFactor: replicas}}
	return c.callController(ctx, func(b *conn) (sarama.KError, *string, error) {
		response, err := b.CreateTopics(&sarama.CreateTopicsRequest{Version: 4, TopicDetails: topics, Timeout: adminTimeout})
		if err != nil || response.TopicErrors[name] == nil {
			return sarama.ErrUnknown, nil, err
		}
		return response.TopicErrors[name].Err, response.TopicErrors[name].ErrMsg, nil
	})
}

// DeleteTopic deletes a topic.
func (c *Client) DeleteTopic(ctx context.Context, name string) error {
	return c.callController(ctx, func(b *conn) (sarama.KError, *string, error) {
		response, err := b.DeleteTopics(&sarama.DeleteTopicsRequest{Version: 3, Topics: []string{name}, Timeout: adminTimeout})
		if err != nil {
			return sarama.ErrUnknown, nil, err
		}
		return response.TopicErrorCodes[name], nil, nil
	})
}

// Acks is how many replicas must have a record before the leader answers: 0, 1, or -1 for all that are in sync.
type Acks = sarama.RequiredAcks

// Produce writes one record to the leader that the latest read found, once. With no acks, its offset is unknown.
func (c *Client) Produce(ctx context.Context, p offsets.Partition, r record.Record, acks Acks) (offsets.Maybe[int64], error) {
	headers := make([]*sarama.RecordHeader, len(r.Headers))
	for i, h := range r.Headers {
		headers[i] = &sarama.RecordHeader{Key: h.Key, Value: h.Value}
	}
	request := &sarama.ProduceRequest{Version: 7, RequiredAcks: acks, Timeout: int32(adminTimeout.Milliseconds())}
	request.AddBatch(p.Topic, p.ID, &sarama.RecordBatch{
		Version: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, FirstTimestamp: r.Time, MaxTimestamp: r.Time,
		Records: []*sarama.Record{{Key: r.Key, Value: r.Value, Headers: headers}},
	})
	response, err := call(
		ctx, c.recordPool, c.routes.leader(p), func(b *conn) (*sarama.ProduceResponse, error) { return b.Produce(request) },
	)
	if err == nil && acks == sarama.NoResponse {
		return offsets.Maybe[int64]{}, nil
	}
	if err == nil {
		if block := response.GetBlock(p.Topic, p.ID); block == nil {
			err = errNotInResponse
		} else if err = codeError(block.Err); err == nil {
			return offsets.Some(block.Offset), nil
		}
	}
	if rejected(err) && !errors.Is(err, sarama.ErrNotEnoughReplicasAfterAppend) {
		return offsets.Maybe[int64]{}, usererr.Conflict.Errorf("Kafka refused the record: %s.", explain(err))
	}
	return offsets.Maybe[int64]{}, usererr.Unavailable.Errorf("The record may or may not have been written: %s.", explain(err))
}
