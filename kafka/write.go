package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"github.com/cenkalti/backoff/v5"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const (
	writers     = 32               // requests under way at once
	retryWrites = 15 * time.Second // from a request's first refusal; long enough for a coordinator to fail over
	// A coordinator appends a request's commits as one batch, which by default may not exceed 1 MiB.
	commitBytes = 512 << 10
)

// Write commits or deletes the rows of a plan that are in flight, and notes the answer on each: Acknowledged, Refused or NoAnswer.
// It repeats a request only after an answer that says to try again, and never after silence. The state tells each group's kind.
func (c *Client) Write(ctx context.Context, moves []reset.Move, state *offsets.ClusterState) {
	c.newWriter(state).write(ctx, moves)
}

func (c *Client) newWriter(state *offsets.ClusterState) *writer {
	return &writer{client: c, state: state, slots: make(chan struct{}, writers), retryFor: retryWrites}
}

// writer writes the groups of one plan. A group holds a slot except while it waits to try again, so that it holds up no other.
type writer struct {
	client   *Client
	state    *offsets.ClusterState
	slots    chan struct{}
	retryFor time.Duration
	race     *race // nil unless it writes one group whose members are removed for that
}

func (w *writer) write(ctx context.Context, moves []reset.Move) {
	w.eachGroup(moves, func(rows []reset.Move) { w.writeGroup(ctx, rows) })
}

// eachGroup writes the groups that have rows in flight, side by side.
func (w *writer) eachGroup(moves []reset.Move, write func(rows []reset.Move)) {
	var groups sync.WaitGroup
	for rows := range reset.ByGroup(moves) {
		if !slices.ContainsFunc(rows, func(m reset.Move) bool { return m.InFlight() }) {
			continue
		}
		w.slots <- struct{}{}
		groups.Go(func() {
			defer func() { <-w.slots }()
			write(rows)
		})
	}
	groups.Wait()
}

func (w *writer) writeGroup(ctx context.Context, rows []reset.Move) {
	api := kindOf(w.state.Group(rows[0].Group).Type).offsets
	var commits, deletions []*reset.Move
	size := 0
	for i := range rows {
		switch m := &rows[i]; {
		case !m.InFlight():
		case m.Delete:
			deletions = append(deletions, m)
		default:
			commits = append(commits, m)
			size += 64 + len(m.Group) + len(m.Topic) + len(m.To.Value.Metadata)
			if size > commitBytes {
				w.writeRows(ctx, commits, api.commit)
				commits, size = nil, 0
			}
		}
	}
	w.writeRows(ctx, commits, api.commit)
	for chunk := range slices.Chunk(deletions, 1000) {
		w.writeRows(ctx, chunk, api.delete)
	}
}

// pause gives up the group's slot for a while, and reports whether ctx is still alive.
func (w *writer) pause(ctx context.Context, wait time.Duration) bool {
	<-w.slots
	defer func() { w.slots <- struct{}{} }()
	return pace.Sleep(ctx, wait)
}

// codes holds the answer to a write: one code for the whole request, or one for each topic or partition.
type codes struct {
	whole      sarama.KError
	wholeOnly  bool // that code also tells of success
	topics     map[string]sarama.KError
	partitions map[string]map[int32]sarama.KError
}

func (c codes) of(p offsets.Partition) error {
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
func (c codes) groupNotEmpty() bool {
	for _, partitions := range c.partitions {
		for _, code := range partitions {
			if code == sarama.ErrUnknownMemberId || code == sarama.ErrIllegalGeneration || code == sarama.ErrGroupSubscribedToTopic {
				return true
			}
		}
	}
	return c.whole == sarama.ErrNonEmptyGroup
}

// writeRows sends one request for rows of one group, and again for those that may be retried.
func (w *writer) writeRows(ctx context.Context, rows []*reset.Move, send func(*conn, []*reset.Move) (codes, error)) {
	var giveUp time.Time
	tries := attempts{live: w.race != nil}
	delays := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
	for len(rows) > 0 {
		group := rows[0].Group
		answer, err := w.sendToCoordinator(ctx, group, func(b *conn) (codes, error) {
			return w.race.run(func() (codes, error) { return send(b, rows) })
		})
		rows = tries.settle(rows, answer, err)
		if err != nil || len(rows) > 0 {
			w.client.routes.setCoordinator(group, "")
		}
		giveUp = cmp.Or(giveUp, time.Now().Add(w.retryFor))
		if len(rows) == 0 || time.Now().After(giveUp) || !w.pause(ctx, delays.NextBackOff()) {
			return
		}
	}
}

func (w *writer) sendToCoordinator(ctx context.Context, group string, request func(*conn) (codes, error)) (codes, error) {
	answer, err := callCoordinator(ctx, w.client, group, request)
	if err != nil && ctx.Err() != nil {
		err = interrupted(ctx, err)
	}
	return answer, err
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
