package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/pace"
	"tidemark/offsets"
)

const (
	writers     = 32               // groups written at once
	retryWrites = 15 * time.Second // long enough for a coordinator to fail over
	// A coordinator appends a request's commits as one batch, which by default may not exceed 1 MiB.
	commitBytes = 512 << 10
)

// Write commits or deletes a plan's due rows, and notes the answer on each: Acknowledged, Refused or NoAnswer.
// It repeats a request only after an answer that says to try again, and never after silence.
func (c *Client) Write(ctx context.Context, moves []offsets.Move) {
	giveUp := time.Now().Add(retryWrites)
	var groups errgroup.Group
	groups.SetLimit(writers)
	for rows := range offsets.ByGroup(moves) {
		groups.Go(func() error {
			var commits, deletions []*offsets.Move
			size := 0
			for i := range rows {
				switch m := &rows[i]; {
				case !m.Due():
				case m.Delete:
					deletions = append(deletions, m)
				default:
					commits = append(commits, m)
					if size += 64 + len(m.Group) + len(m.Topic) + len(m.To.Value.Metadata); size > commitBytes {
						c.writeRows(ctx, commits, commit, giveUp)
						commits, size = nil, 0
					}
				}
			}
			c.writeRows(ctx, commits, commit, giveUp)
			for chunk := range slices.Chunk(deletions, 1000) {
				c.writeRows(ctx, chunk, deleteCommits, giveUp)
			}
			return nil
		})
	}
	_ = groups.Wait() // each row keeps its own answer
}

// codes holds the answer to a write: one code for the whole request, or one for each partition.
type codes struct {
	whole      sarama.KError
	partitions map[string]map[int32]sarama.KError
}

func (c codes) of(p offsets.Partition) error {
	if c.whole != sarama.ErrNoError {
		return c.whole
	}
	if code, found := c.partitions[p.Topic][p.ID]; found {
		return codeError(code)
	}
	return errLeftOut
}

func commit(b *conn, rows []*offsets.Move) (codes, error) {
	request := &sarama.OffsetCommitRequest{
		Version: 8, ConsumerGroup: rows[0].Group, ConsumerGroupGeneration: sarama.GroupGenerationUndefined, RetentionTime: -1,
	}
	for _, m := range rows {
		request.AddBlockWithLeaderEpoch(m.Topic, m.ID, m.To.Value.Offset, m.To.Value.Epoch, 0, m.To.Value.Metadata)
	}
	response, err := b.CommitOffset(request)
	if err != nil {
		return codes{}, err
	}
	return codes{partitions: response.Errors}, nil
}

func deleteCommits(b *conn, rows []*offsets.Move) (codes, error) {
	request := &sarama.DeleteOffsetsRequest{Group: rows[0].Group}
	for _, m := range rows {
		request.AddPartition(m.Topic, m.ID)
	}
	response, err := b.DeleteOffsets(request)
	if err != nil {
		return codes{}, err
	}
	return codes{response.ErrorCode, response.Errors}, nil
}

// writeRows sends one request for rows of one group, and again for those that may be retried.
func (c *Client) writeRows(ctx context.Context, rows []*offsets.Move, send func(*conn, []*offsets.Move) (codes, error), giveUp time.Time) {
	mayHaveLanded, movedAway := false, false
	for wait := 50 * time.Millisecond; len(rows) > 0; wait = min(2*wait, time.Second) {
		group := rows[0].Group
		var answer codes
		addr, sendErr := c.coordinator(ctx, group)
		if sendErr == nil {
			answer, sendErr = call(ctx, c.pool, addr, func(b *conn) (codes, error) { return send(b, rows) })
		}
		var retry []*offsets.Move
		for _, m := range rows {
			err := sendErr
			if err == nil {
				err = answer.of(m.Partition)
				// Kafka also gives this code when the commit was appended, but not replicated in time.
				mayHaveLanded = mayHaveLanded || errors.Is(err, sarama.ErrConsumerCoordinatorNotAvailable)
				// And this one when the coordinator lost the group just after appending. Only a successor's own answer rules that out.
				movedAway = movedAway || errors.Is(err, sarama.ErrNotCoordinatorForConsumer)
			}
			switch {
			case err == nil:
				m.Result, m.Cause = offsets.Acknowledged, ""
			case refusal(err) && !mayHaveLanded && (!movedAway || !passing(err)):
				m.Result, m.Cause = offsets.Refused, explain(err)
			default:
				m.Result, m.Cause = offsets.NoAnswer, explain(err)
			}
			if refusal(err) && passing(err) {
				retry = append(retry, m)
			}
		}
		if sendErr != nil || len(retry) > 0 {
			c.routes.setCoordinator(group, "")
		}
		if rows = retry; len(rows) > 0 && (time.Now().After(giveUp) || !pace.Pause(ctx, wait)) {
			return
		}
	}
}

// refusal reports whether an error is a definite no: the request never left, or the broker declined it.
func refusal(err error) bool {
	if _, unsent := errors.AsType[unsentError](err); unsent {
		return true
	}
	code, isCode := errors.AsType[sarama.KError](err)
	return isCode && code != sarama.ErrRequestTimedOut && code != sarama.ErrUnknown
}
