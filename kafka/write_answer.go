package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

// codes holds the answer to a write: one code for the whole request, or one for each topic or partition.
type codes struct {
	whole      sarama.KError
	wholeOnly  bool // that code also tells of success
	topics     map[string]sarama.KError
	partitions map[string]map[int32]sarama.KError
}

func (c *codes) set(topic string, partition int32, code int16) {
	if c.partitions == nil {
		c.partitions = map[string]map[int32]sarama.KError{}
	}
	if c.partitions[topic] == nil {
		c.partitions[topic] = map[int32]sarama.KError{}
	}
	c.partitions[topic][partition] = sarama.KError(code)
}

func (c *codes) of(p offsets.Partition) error {
	if c.whole != sarama.ErrNoError || c.wholeOnly {
		return codeError(c.whole)
	}
	if code, found := c.topics[p.Topic]; found {
		return codeError(code)
	}
	if code, found := c.partitions[p.Topic][p.ID]; found {
		return codeError(code)
	}
	return errNotInResponse
}

// groupNotEmpty reports whether the write was refused because the group has members.
func (c *codes) groupNotEmpty() bool {
	for _, partitions := range c.partitions {
		for _, code := range partitions {
			if code == sarama.ErrUnknownMemberId || code == sarama.ErrIllegalGeneration || code == sarama.ErrGroupSubscribedToTopic {
				return true
			}
		}
	}
	return c.whole == sarama.ErrNonEmptyGroup
}

// attempts is what the earlier answers to one write leave open.
type attempts struct {
	// Kafka also answers COORDINATOR_NOT_AVAILABLE when the commit was appended, but not replicated in time.
	mayHaveLanded bool
	// It answers NOT_COORDINATOR also when the coordinator lost the group just after appending.
	// Only a final answer from its successor rules that out.
	coordinatorMoved bool
	// In a live move not even that does: members may have gone on from the commit before it could be read back.
	live bool
}

// settle notes on each row how an attempt went, given the broker's answer or else the error. It returns the rows to send again.
func (a *attempts) settle(rows []*reset.Move, answer codes, sendErr error) (again []*reset.Move) {
	for _, m := range rows {
		err := sendErr
		if err == nil {
			err = answer.of(m.Partition)
			a.mayHaveLanded = a.mayHaveLanded || errors.Is(err, sarama.ErrConsumerCoordinatorNotAvailable)
			a.coordinatorMoved = a.coordinatorMoved || errors.Is(err, sarama.ErrNotCoordinatorForConsumer)
		}
		inDoubt := a.mayHaveLanded || a.coordinatorMoved && (retriable(err) || a.live)
		switch {
		case err == nil:
			m.Result, m.Cause = reset.Acknowledged, ""
		case rejected(err) && !inDoubt:
			m.Result, m.Cause = reset.Refused, explain(err)
		default:
			m.Result, m.Cause = reset.NoAnswer, explain(err)
		}
		if rejected(err) && retriable(err) {
			again = append(again, m)
		}
	}
	return again
}

// interrupted replaces the error of a request that ctx has cut off with the reason why ctx ended.
func interrupted(ctx context.Context, err error) error {
	if _, unsent := errors.AsType[unsentError](err); unsent {
		return unsentError{fmt.Errorf("not sent: %w", context.Cause(ctx))}
	}
	return context.Cause(ctx)
}

// rejected reports whether an error is a definite no: the request never left, or the broker declined it.
func rejected(err error) bool {
	if _, unsent := errors.AsType[unsentError](err); unsent {
		return true
	}
	code, isCode := errors.AsType[sarama.KError](err)
	return isCode && code != sarama.ErrRequestTimedOut && code != sarama.ErrUnknown
}
