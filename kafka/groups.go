package kafka

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
)

// fetchedGroup is a group as its coordinator reported it, before it is joined with the logs.
type fetchedGroup struct {
	offsets.Group
	coordinator  string
	commits      []topicCommits
	answer       answerSize
	described    bool                        // its state and members are from a description
	lags         map[offsets.Partition]int64 // of a share group, where the broker gives them
	heldBack     int                         // how often a share group's start offsets did not come in time
	subscription subscription                // of one member of a classic group; Kafka tells it only while that is Stable
}

// The commits of every kind of group are held as OffsetFetch gives them.
type (
	topicCommits    = kmsg.OffsetFetchResponseGroupTopic
	partitionCommit = kmsg.OffsetFetchResponseGroupTopicPartition
)

func (g *fetchedGroup) fail(err error) {
	if err != nil && g.Err == nil {
		g.Err = explainedError{err}
	}
}

// listGroups lists the groups that a broker coordinates. With an error, the list may be partial.
func (c *Client) listGroups(ctx context.Context, addr string) (groupSet, error) {
	response, err := call(ctx, c.pool, addr, func(b *conn) (*sarama.ListGroupsResponse, error) {
		return b.ListGroups(&sarama.ListGroupsRequest{Version: 5})
	})
	if err != nil {
		return nil, err
	}
	groups := make(groupSet, len(response.Groups))
	for name, protocol := range response.Groups {
		data := response.GroupsData[name]
		g := offsets.NewGroup(name, data.GroupState)
		g.Protocol, g.Type = protocol, cmp.Or(offsets.GroupType(strings.ToLower(data.GroupType)), offsets.Classic)
		groups[name] = &fetchedGroup{Group: g, coordinator: addr}
	}
	return groups, codeError(response.Err)
}

// fetchDetails reads the members and the commits of groups that share a coordinator.
// With requireStable, the members are read first, so that a group which is found empty has made its last commit.
func (c *Client) fetchDetails(ctx context.Context, addr string, groups []*fetchedGroup, requireStable bool) {
	if !requireStable {
		c.askCoordinator(ctx, addr, groups, false)
		return
	}
	c.askAll(ctx, addr, describeRequests(groups))
	c.askAll(ctx, addr, offsetRequests(groups, true))
	// A fenced broker loses all its groups at once, so checking one group with a second broker is enough.
	answered := slices.IndexFunc(groups, func(g *fetchedGroup) bool { return g.Err == nil })
	if answered >= 0 && c.coordinatorChanged(ctx, addr, groups[answered].Name) {
		for _, g := range groups {
			g.fail(sarama.ErrNotCoordinatorForConsumer)
		}
	}
}

// askCoordinator fills in the members and the commits of some groups, in one round trip.
func (c *Client) askCoordinator(ctx context.Context, addr string, groups []*fetchedGroup, requireStable bool) {
	c.askAll(ctx, addr, slices.Concat(describeRequests(groups), offsetRequests(groups, requireStable)))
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
		g.described = true
		return g
	}
	return nil
}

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
