package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

// fetchedGroup is a group as its coordinator reported it, before it is joined with the logs.
type fetchedGroup struct {
	offsets.Group
	coordinator  string
	commits      map[string]map[int32]*sarama.OffsetFetchResponseBlock
	lags         map[offsets.Partition]int64 // of a share group, where the broker gives them
	heldBack     int                         // how often a share group's start offsets did not come in time
	subscription subscription                // of one member of a classic group; Kafka tells it only while that is Stable
}

func (g *fetchedGroup) fail(err error) {
	if err != nil && g.Err == nil {
		g.Err = explainedError{err}
	}
}

// listGroups lists the groups that a broker coordinates. With an error, the list may be partial.
func (c *Client) listGroups(ctx context.Context, addr string) (map[string]*fetchedGroup, error) {
	response, err := call(ctx, c.pool, addr, func(b *conn) (*sarama.ListGroupsResponse, error) {
		return b.ListGroups(&sarama.ListGroupsRequest{Version: 5})
	})
	if err != nil {
		return nil, err
	}
	groups := make(map[string]*fetchedGroup, len(response.Groups))
	for name, protocol := range response.Groups {
		data := response.GroupsData[name]
		g := offsets.NewGroup(name, data.GroupState)
		g.Protocol, g.Type = protocol, cmp.Or(offsets.GroupType(strings.ToLower(data.GroupType)), offsets.Classic)
		groups[name] = &fetchedGroup{Group: g, coordinator: addr}
	}
	return groups, codeError(response.Err)
}

// groupRequest is one request about some groups, and how it went.
type groupRequest struct {
	groups groupSet
	send   func(*conn, groupSet) (failures, error)
	failed failures
	err    error
}

// run sends the request. It asks again for start offsets that were held back, since a new request is mostly answered at once.
func (r *groupRequest) run(ctx context.Context, p *pool, addr string) {
	r.failed = failures{}
	for left, tries := r.groups, shareTries; len(left) > 0 && tries > 0 && r.err == nil; tries-- {
		var failed failures
		failed, r.err = call(ctx, p, addr, func(b *conn) (failures, error) { return r.send(b, left) })
		maps.Copy(r.failed, failed)
		left = nil
		for name, err := range failed {
			if errors.Is(err, errNoShareState) {
				r.groups[name].heldBack++
				left = left.with(r.groups[name])
			}
		}
	}
}

// requestsFor returns a request for the members of each kind of group, and one for each API by which offsets are read.
func requestsFor(groups []*fetchedGroup, requireStable bool) (requests []*groupRequest) {
	toDescribe, toFetch := map[offsets.GroupType]groupSet{}, map[offsetAPI]groupSet{}
	for _, g := range groups {
		kind := kindOf(g.Type)
		g.MembersHidden = kind.describe == nil && g.HasMembers()
		if g.Err != nil {
			continue
		}
		mayHaveMembers := g.HasMembers() || g.State == "" // brokers before 2.6 list no state
		if kind.describe != nil && (mayHaveMembers || kind.describeEmpty) {
			toDescribe[g.Type] = toDescribe[g.Type].with(g)
		}
		toFetch[kind.offsets] = toFetch[kind.offsets].with(g)
	}
	for groupType, set := range toDescribe {
		requests = append(requests, &groupRequest{groups: set, send: kindOf(groupType).describe})
	}
	for api, set := range toFetch {
		fetch := func(b *conn, groups groupSet) (failures, error) { return api.fetch(b, groups, requireStable) }
		requests = append(requests, &groupRequest{groups: set, send: fetch})
	}
	return requests
}

// fetchDetails reads the members and the commits of groups that share a coordinator.
// With requireStable, a second broker confirms that it still is theirs.
func (c *Client) fetchDetails(ctx context.Context, addr string, groups []*fetchedGroup, requireStable bool) {
	c.askCoordinator(ctx, addr, groups, requireStable)
	// A fenced broker loses all its groups at once, so checking one group is enough.
	answered := slices.IndexFunc(groups, func(g *fetchedGroup) bool { return g.Err == nil })
	if requireStable && answered >= 0 && c.coordinatorChanged(ctx, addr, groups[answered].Name) {
		for _, g := range groups {
			g.fail(sarama.ErrNotCoordinatorForConsumer)
		}
	}
}

// askCoordinator fills in the members and the commits of some groups, in one round trip.
func (c *Client) askCoordinator(ctx context.Context, addr string, groups []*fetchedGroup, requireStable bool) {
	// The requests fill in different fields of a group. Their errors share one, and so are kept apart until all are done.
	requests := requestsFor(groups, requireStable)
	var wg sync.WaitGroup
	for _, r := range requests {
		wg.Go(func() { r.run(ctx, c.pool, addr) })
	}
	wg.Wait()
	for _, r := range requests {
		for name, g := range r.groups {
			g.fail(cmp.Or(r.err, r.failed[name]))
		}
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

// described takes the error code of one group's description, under any protocol but the classic one.
// It returns the group if there is a description to read.
func (s groupSet) described(name string, code sarama.KError, failed failures) *fetchedGroup {
	g := s[name]
	switch {
	case g == nil || code == sarama.ErrGroupIDNotFound: // it has gone, or changed its type, since it was listed
	case code == sarama.ErrTopicAuthorizationFailed: // one such topic hides all members, but the offsets on the others can be read
		g.TopicsHidden, g.MembersHidden = true, g.HasMembers()
	case code != sarama.ErrNoError:
		failed[name] = code
	default:
		return g
	}
	return nil
}

func (s groupSet) names() []string { return slices.AppendSeq(make([]string, 0, len(s)), maps.Keys(s)) }

func newMember(id, clientID, host string, instanceID *string) offsets.Member {
	member := offsets.Member{ID: id, ClientID: clientID, Host: strings.TrimPrefix(host, "/")}
	if instanceID != nil {
		member.InstanceID = *instanceID
	}
	return member
}

func own(member *offsets.Member, topic string, ids []int32) {
	if topic == "" {
		return
	}
	if !slices.Contains(member.Topics, topic) {
		member.Topics = append(member.Topics, topic)
	}
	for _, id := range ids {
		member.Owns = append(member.Owns, offsets.Partition{Topic: topic, ID: id})
	}
}
