package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

const (
	answerBytesWanted = 16 << 20        // groups are asked for in batches whose last answers add up to this
	oversizedRest     = 5 * time.Minute // a broker must build an answer before we can refuse it, so it is spared that meanwhile
)

var errOversized = fmt.Errorf("its commits and their metadata come to more than %d MiB, or cannot be decoded", maxResponseBytes>>20)

// answerSize is how large a group's commits were when it was last asked for them.
type answerSize struct {
	bytes       int
	oversizedAt time.Time // zero if the answer was taken
}

// groupRequest is one question about some groups that share a coordinator, and how it went.
type groupRequest struct {
	groups groupSet
	send   func(*conn, groupSet) (failures, error)
	failed failures
}

// askAll sends requests side by side. They fill in different fields of a group, but share its error, which is set once all are done.
func (c *Client) askAll(ctx context.Context, addr string, requests []*groupRequest) {
	var wg sync.WaitGroup
	for _, r := range requests {
		r.failed = failures{}
		wg.Go(func() { r.ask(ctx, c.pool, addr, r.groups, shareTries) })
	}
	wg.Wait()
	for _, r := range requests {
		for name, err := range r.failed {
			if g := r.groups[name]; g != nil {
				g.fail(err)
			}
		}
	}
}

// ask asks about some of the groups. If the answer is too large or broken it asks for each half, so that only the group at fault fails.
// It asks again for start offsets that were held back, since a new request is mostly answered at once.
func (r *groupRequest) ask(ctx context.Context, p *pool, addr string, groups groupSet, tries int) {
	failed, err := call(ctx, p, addr, func(b *conn) (failures, error) { return r.send(b, groups) })
	if undecodable(err) && len(groups) > 1 {
		for _, half := range groups.halves() {
			r.ask(ctx, p, addr, half, tries)
		}
		return
	}
	var heldBack groupSet
	for name, g := range groups {
		switch err := cmp.Or(err, failed[name]); {
		case errors.Is(err, errNoShareState) && tries > 1:
			g.heldBack++
			heldBack = heldBack.with(g)
		case err != nil:
			r.failed[name] = err
		}
	}
	if len(heldBack) > 0 {
		r.ask(ctx, p, addr, heldBack, tries-1)
	}
}

// undecodable reports whether a broker's answer was past the limit of size, or broken. A handshake's answer says nothing of the request.
func undecodable(err error) bool {
	_, broken := errors.AsType[sarama.PacketDecodingError](err)
	_, unsent := errors.AsType[unsentError](err)
	return broken && !unsent
}

// describeRequests returns a request for the members of each kind of group.
func describeRequests(groups []*fetchedGroup) (requests []*groupRequest) {
	byType := map[offsets.GroupType]groupSet{}
	for _, g := range groups {
		kind := kindOf(g.Type)
		if kind.describe == nil {
			g.MembersHidden = g.HasMembers()
			continue
		}
		mayHaveMembers := g.HasMembers() || g.State == "" // brokers before 2.6 list no state
		if g.Err == nil && !g.described && (mayHaveMembers || kind.describeEmpty) {
			byType[g.Type] = byType[g.Type].with(g)
		}
	}
	for groupType, set := range byType {
		requests = append(requests, &groupRequest{groups: set, send: kindOf(groupType).describe})
	}
	return requests
}

// offsetRequests returns a request for each API by which offsets are read, and more if the answer would be large.
func offsetRequests(groups []*fetchedGroup, requireStable bool) (requests []*groupRequest) {
	open, bytes := map[offsetAPI]*groupRequest{}, map[offsetAPI]int{}
	for _, g := range groups {
		if time.Since(g.answer.oversizedAt) < oversizedRest {
			g.fail(errOversized)
		}
		if g.Err != nil {
			continue
		}
		api := kindOf(g.Type).offsets
		if open[api] == nil || bytes[api]+g.answer.bytes > answerBytesWanted {
			open[api], bytes[api] = &groupRequest{send: fetchBy(api, requireStable)}, 0
			requests = append(requests, open[api])
		}
		open[api].groups = open[api].groups.with(g)
		bytes[api] += g.answer.bytes
	}
	return requests
}

// fetchBy returns the way to send a request for offsets. It notes a group whose answer cannot be taken even by itself.
func fetchBy(api offsetAPI, requireStable bool) func(*conn, groupSet) (failures, error) {
	return func(b *conn, groups groupSet) (failures, error) {
		failed, err := api.fetch(b, groups, requireStable)
		if undecodable(err) && len(groups) == 1 {
			groups[groups.names()[0]].answer = answerSize{bytes: maxResponseBytes, oversizedAt: time.Now()}
			return nil, errOversized
		}
		return failed, err
	}
}

// groupSet is groups that go into one request, and failures is what went wrong for some of them.
type (
	groupSet map[string]*fetchedGroup
	failures map[string]error
)

func (s groupSet) with(g *fetchedGroup) groupSet {
	if s == nil {
		s = groupSet{}
	}
	s[g.Name] = g
	return s
}

func (s groupSet) names() []string { return slices.AppendSeq(make([]string, 0, len(s)), maps.Keys(s)) }

func (s groupSet) halves() (halves [2]groupSet) {
	for i, name := range s.names() {
		halves[i%2] = halves[i%2].with(s[name])
	}
	return halves
}
