package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"tidemark/internal/pace"
	"tidemark/offsets"
	"tidemark/offsets/reset"
)

const (
	writers     = 32               // connections in use at once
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

// writer writes the groups of one plan. A job holds a slot except while it waits to try again, so that it holds up no other.
type writer struct {
	client   *Client
	state    *offsets.ClusterState
	slots    chan struct{}
	jobs     sync.WaitGroup
	retryFor time.Duration
	race     *race // nil unless it writes one group whose members are removed for that
}

// write is one request for rows of one group.
type write struct {
	rows        []*reset.Move // that have no final answer yet
	send        func(*conn, []*reset.Move) (codes, error)
	commitBytes int // about how large it is, if it is an OffsetCommit
	tries       attempts
}

func (w *writer) write(ctx context.Context, moves []reset.Move) {
	var commits []*write // that are all there is to write for their groups
	for rows := range reset.ByGroup(moves) {
		switch writes := w.writesFor(rows); {
		case len(writes) == 1 && writes[0].commitBytes > 0:
			commits = append(commits, writes[0])
		case len(writes) > 0:
			w.start(func() { w.sendInTurn(ctx, writes...) })
		}
	}
	for _, p := range w.pipelines(commits) {
		w.start(func() { w.sendPipeline(ctx, p) })
	}
	w.jobs.Wait()
}

// start runs a job once a slot is free.
func (w *writer) start(job func()) {
	w.slots <- struct{}{}
	w.jobs.Go(func() {
		defer func() { <-w.slots }()
		job()
	})
}

// pause gives up the job's slot for a while, and reports whether ctx is still alive.
func (w *writer) pause(ctx context.Context, wait time.Duration) bool {
	<-w.slots
	defer func() { w.slots <- struct{}{} }()
	return pace.Sleep(ctx, wait)
}

// writesFor returns the requests for those of a group's rows that are in flight.
func (w *writer) writesFor(rows []reset.Move) (writes []*write) {
	api := kindOf(w.state.Group(rows[0].Group).Type).offsets
	var commits, deletions []*reset.Move
	size := 0
	endCommit := func() {
		if len(commits) == 0 {
			return
		}
		if api != (consumerOffsets{}) {
			size = 0
		}
		writes = append(writes, &write{rows: commits, send: api.commit, commitBytes: size})
		commits, size = nil, 0
	}
	for i := range rows {
		switch m := &rows[i]; {
		case !m.InFlight():
		case m.Delete:
			deletions = append(deletions, m)
		default:
			commits = append(commits, m)
			size += 64 + len(m.Group) + len(m.Topic) + len(m.To.Value.Metadata)
			if size > commitBytes {
				endCommit()
			}
		}
	}
	endCommit()
	for chunk := range slices.Chunk(deletions, 1000) {
		writes = append(writes, &write{rows: chunk, send: api.delete})
	}
	return writes
}

// sendInTurn sends each write, and again for the rows that may be retried.
func (w *writer) sendInTurn(ctx context.Context, writes ...*write) {
	for _, next := range writes {
		var giveUp time.Time
		next.tries.live = w.race != nil
		delays := backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, Multiplier: 2, MaxInterval: time.Second}
		for again := true; again; {
			answer, err := callCoordinator(ctx, w.client, next.rows[0].Group, func(b *conn) (codes, error) {
				return w.race.run(func() (codes, error) { return next.send(b, next.rows) })
			})
			giveUp = cmp.Or(giveUp, time.Now().Add(w.retryFor))
			again = w.settle(ctx, next, answer, err) && time.Now().Before(giveUp) && w.pause(ctx, delays.NextBackOff())
		}
	}
}

// settle notes how an attempt at a write went, and reports whether some of its rows may be sent again.
func (w *writer) settle(ctx context.Context, attempted *write, answer codes, err error) (again bool) {
	if err != nil && ctx.Err() != nil {
		err = interrupted(ctx, err)
	}
	group := attempted.rows[0].Group
	attempted.rows = attempted.tries.settle(attempted.rows, answer, err)
	if err != nil || len(attempted.rows) > 0 {
		w.client.routes.setCoordinator(group, "")
	}
	return len(attempted.rows) > 0
}
