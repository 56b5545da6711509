package kafka

import (
	"cmp"
	"context"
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
	coordinator string
	commits     map[string]map[int32]*sarama.OffsetFetchResponseBlock
	err         error
}

func (g *fetchedGroup) fail(err error) {
	if err != nil && g.err == nil {
		g.err, g.Problem = err, explain(err)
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
		groups[name] = &fetchedGroup{coordinator: addr, Group: offsets.Group{
			Name: name, Protocol: protocol, State: data.GroupState,
			Type: cmp.Or(offsets.GroupType(strings.ToLower(data.GroupType)), offsets.Classic),
		}}
	}
	return groups, codeError(response.Err)
}

// fetchDetails reads the members and the commits of groups that share a coordinator.
func (c *Client) fetchDetails(ctx context.Context, addr string, groups []*fetchedGroup, requireStable bool) {
	classic, consumer, committing := groupSet{}, groupSet{}, groupSet{}
	for _, g := range groups {
		if g.err != nil || g.Type == offsets.Share {
			continue
		}
		committing[g.Name] = g
		switch mayHaveMembers := g.HasMembers() || g.State == ""; {
		case mayHaveMembers && g.Type == offsets.Classic:
			classic[g.Name] = g
		case mayHaveMembers && g.Type == offsets.Consumer:
			consumer[g.Name] = g
		}
	}
	// The steps fill in different fields. Their errors are kept apart until all are done.
	steps := []struct {
		groups groupSet
		run    func(*conn, groupSet) (failures, error)
		failed failures
		err    error
	}{
		{groups: classic, run: describeClassic},
		{groups: consumer, run: describeConsumer},
		{groups: committing, run: func(b *conn, groups groupSet) (failures, error) { return fetchCommits(b, groups, requireStable) }},
	}
	var wg sync.WaitGroup
	for i := range steps {
		if step := &steps[i]; len(step.groups) > 0 {
			wg.Go(func() {
				step.failed, step.err = call(ctx, c.pool, addr, func(b *conn) (failures, error) { return step.run(b, step.groups) })
			})
		}
	}
	wg.Wait()
	for _, step := range steps {
		for name, g := range step.groups {
			g.fail(cmp.Or(step.err, step.failed[name]))
		}
	}
	// A broker that is fenced loses all its groups at once, so one of them tells.
	if i := slices.IndexFunc(groups, func(g *fetchedGroup) bool { return g.err == nil }); requireStable && i >= 0 && c.coordinatorChanged(ctx, addr, groups[i].Name) {
		for _, g := range groups {
			g.fail(sarama.ErrNotCoordinatorForConsumer)
		}
	}
}

// groupSet is groups that go into one request, and failures is what went wrong for some of them.
type (
	groupSet map[string]*fetchedGroup
	failures map[string]error
)

func (b groupSet) names() []string { return slices.AppendSeq(make([]string, 0, len(b)), maps.Keys(b)) }

func describeClassic(b *conn, groups groupSet) (failures, error) {
	response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 5, Groups: groups.names()})
	if err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups[described.GroupId]
		failed[described.GroupId] = codeError(described.Err)
		// Dead here may mean that the group changed its type after it was listed. The listed state stands.
		if g == nil || described.Err != sarama.ErrNoError || described.State == offsets.Dead {
			continue
		}
		g.State = described.State
		for _, m := range described.Members {
			member := offsets.Member{ID: m.MemberId, ClientID: m.ClientId, Host: strings.TrimPrefix(m.ClientHost, "/")}
			if described.ProtocolType == "consumer" {
				decodeClassic(m, &member)
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
}

// decodeClassic reads a member's subscription and assignment. Clients write these, and one that writes
// nonsense is shown as owning nothing.
func decodeClassic(m *sarama.GroupMemberDescription, member *offsets.Member) {
	if subscription, err := m.GetMemberMetadata(); err == nil && subscription != nil {
		member.Topics = subscription.Topics
	}
	if assignment, err := m.GetMemberAssignment(); err == nil && assignment != nil {
		for topic, ids := range assignment.Topics {
			own(member, topic, ids)
		}
	}
}

func describeConsumer(b *conn, groups groupSet) (failures, error) {
	response, err := b.ConsumerGroupDescribe(&sarama.ConsumerGroupDescribeRequest{Version: 1, GroupIDs: groups.names()})
	if err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups[described.GroupID]
		if g == nil || described.ErrorCode == sarama.ErrGroupIDNotFound {
			continue
		}
		if failed[g.Name] = codeError(described.ErrorCode); failed[g.Name] != nil {
			continue
		}
		g.State = described.GroupState
		for _, m := range described.Members {
			member := offsets.Member{ID: m.MemberID, ClientID: m.ClientID, Host: strings.TrimPrefix(m.ClientHost, "/"), Topics: m.SubscribedTopicNames}
			for _, assigned := range m.Assignment.TopicPartitions {
				own(&member, assigned.TopicName, assigned.Partitions)
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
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

func (g *fetchedGroup) owners() map[offsets.Partition]*offsets.Member {
	if len(g.Members) == 0 {
		return nil
	}
	owners := map[offsets.Partition]*offsets.Member{}
	for i := range g.Members {
		for _, p := range g.Members[i].Owns {
			owners[p] = &g.Members[i]
		}
	}
	return owners
}
