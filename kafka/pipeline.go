package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// A pipeline's commits are all in doubt if its broker dies, so one is only as long as the plan's size calls for.
	maxPipelined    = 32
	roundsPerWriter = 4 // that a plan may take before its pipelines get longer
)

// pipeline is commits for several groups that go to one coordinator on one connection, without waiting for each other's answers.
// Together they stay within commitBytes, so that the far smaller answers cannot fill the socket while the requests are still being written.
type pipeline struct {
	addr   string
	writes []*write
	bytes  int
}

// pipelines sorts commits into pipelines. One whose coordinator is not known goes alone.
func (w *writer) pipelines(commits []*write) (all []*pipeline) {
	length := min(len(commits)/(roundsPerWriter*cap(w.slots))+1, maxPipelined)
	open := map[string]*pipeline{}
	for _, commit := range commits {
		addr := w.client.knownCoordinator(commit.rows[0].Group)
		p := open[addr]
		if p == nil || addr == "" || len(p.writes) == length || p.bytes+commit.commitBytes > commitBytes {
			p = &pipeline{addr: addr}
			open[addr], all = p, append(all, p)
		}
		p.writes, p.bytes = append(p.writes, commit), p.bytes+commit.commitBytes
	}
	return all
}

// sendPipeline makes the first attempt at each commit of a pipeline. One that may be retried goes on as a job of its own.
func (w *writer) sendPipeline(ctx context.Context, p *pipeline) {
	if len(p.writes) == 1 {
		w.sendInTurn(ctx, p.writes...)
		return
	}
	requests := make([]kmsg.Request, len(p.writes))
	for i, commit := range p.writes {
		requests[i] = commitRequest(commit.rows)
	}
	responses, err := call(ctx, w.client.pool, p.addr, func(b *conn) ([]kmsg.Response, error) { return b.sendAll(requests) })
	for i, commit := range p.writes {
		var again bool
		if i < len(responses) {
			again = w.settle(ctx, commit, commitCodes(responses[i].(*kmsg.OffsetCommitResponse)), nil)
		} else {
			again = w.settle(ctx, commit, codes{}, err)
		}
		if again && ctx.Err() == nil {
			w.jobs.Go(func() { w.start(func() { w.sendInTurn(ctx, commit) }) })
		}
	}
}
