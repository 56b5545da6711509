package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/offsets"
)

const (
	// shortestSession is the default of group.min.session.timeout.ms. Should Tidemark die, its members are gone after that long.
	shortestSession = 6 * time.Second
	// usualSession is the Java consumer's default, for a broker that refuses the shortest.
	usualSession = 45 * time.Second
	// placeholderRebalanceTimeout outlasts a live move, since Kafka drops a leader that has sent no assignment by then.
	placeholderRebalanceTimeout = time.Minute
	pendingMemberVersion        = 5 // a JoinGroup that has pending members (KIP-394) and instance ids (KIP-345)
)

// subscription is what a member of a classic group joins with.
type subscription struct {
	assignor string
	metadata []byte
}

// usualSubscriptions are to be tried on a group that is rebalancing, and so does not tell its own. They are to no topic.
func usualSubscriptions() (all []subscription) {
	for _, assignor := range []string{"range", "roundrobin", "sticky", "cooperative-sticky"} {
		all = append(all, subscription{assignor, (&kmsg.ConsumerMemberMetadata{}).AppendTo(nil)})
	}
	return all
}

// placeholder is a member of Tidemark's own. It reads nothing, commits nothing, and never sends an assignment.
// A classic group it joins as the group's members do, since Kafka would turn those away if they shared no assignor with it.
type placeholder struct {
	client     *Client
	group      string
	instanceID string // it is static, so that any process can remove it

	subscription subscription // that Kafka has accepted; zero until it has
	session      time.Duration
	pendingID    string
	stop         context.CancelFunc // ends its JoinGroup and its heartbeats; nil unless it has joined
}

func placeholderID(plan int64) string { return "tidemark-plan-" + human.ID(plan) }

func (p *placeholder) is(m offsets.Member) bool { return m.InstanceID == p.instanceID }

// reserve asks for a member id, and does not use it. Kafka completes no rebalance while it waits for such a pending member,
// for up to a session. It changes nothing else. A subscription that the group's members do not share is refused.
func (p *placeholder) reserve(ctx context.Context, candidates []subscription) bool {
	for _, candidate := range candidates {
		for _, session := range []time.Duration{shortestSession, usualSession} {
			answer, err := p.sendJoin(ctx, p.joinRequest(candidate, session))
			if errors.Is(err, sarama.ErrMemberIdRequired) {
				p.subscription, p.session, p.pendingID = candidate, session, answer.MemberID
				return true
			}
			if !errors.Is(err, sarama.ErrInvalidSessionTimeout) {
				break
			}
		}
	}
	return false
}

func (p *placeholder) joinRequest(s subscription, session time.Duration) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: pendingMemberVersion, Group: p.group, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(session.Milliseconds()), RebalanceTimeoutMillis: int32(placeholderRebalanceTimeout.Milliseconds()),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: s.assignor, Metadata: s.metadata}},
	}
}

func (p *placeholder) sendJoin(ctx context.Context, request *kmsg.JoinGroupRequest) (*kmsg.JoinGroupResponse, error) {
	response := &kmsg.JoinGroupResponse{}
	_, err := callCoordinator(ctx, p.client, p.group, func(b *conn) (*kmsg.JoinGroupResponse, error) {
		if request.InstanceID == nil { // which is answered at once
			return response, b.send(request, response)
		}
		return response, b.sendWithin(placeholderRebalanceTimeout, request, response)
	})
	if err != nil {
		return nil, err
	}
	return response, codeError(sarama.KError(response.ErrorCode))
}

// join makes it a member, which starts a rebalance. Kafka answers only once that is over, so read is used to see it arrive.
// It returns the last of those reads.
func (p *placeholder) join(ctx context.Context, read func(context.Context) *fetchedGroup) *fetchedGroup {
	request := p.joinRequest(p.subscription, p.session)
	request.InstanceID = &p.instanceID
	member, stop := context.WithCancel(ctx)
	p.stop = stop
	go func() {
		defer stop()
		if joined, err := p.sendJoin(member, request); err == nil {
			p.heartbeat(member, joined)
		}
	}()
	for {
		g := read(ctx)
		if g.Err != nil || slices.ContainsFunc(g.Members, p.is) || !pace.Sleep(member, time.Millisecond) {
			return g
		}
	}
}

func (p *placeholder) heartbeat(ctx context.Context, joined *kmsg.JoinGroupResponse) {
	for pace.Sleep(ctx, shortestSession/6) {
		// Whatever the answer, there is nothing to do but to stay until it is told to leave.
		_, _ = callCoordinator(ctx, p.client, p.group, func(b *conn) (*sarama.HeartbeatResponse, error) {
			return b.Heartbeat(&sarama.HeartbeatRequest{
				Version: 3, GroupId: p.group, GenerationId: joined.Generation, MemberId: joined.MemberID, GroupInstanceId: &p.instanceID,
			})
		})
	}
}

// joinConsumerGroup is join for a KIP-848 group, which answers at once. It subscribes to nothing, and so gets no partition.
// It sends no further heartbeat, since the broker's session timeout, 45 seconds or more by default, outlasts its stay.
func (p *placeholder) joinConsumerGroup(ctx context.Context) {
	request := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: p.group, MemberID: p.instanceID, InstanceID: &p.instanceID,
		RebalanceTimeoutMillis: int32(placeholderRebalanceTimeout.Milliseconds()),
		SubscribedTopicNames:   []string{}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	p.stop = func() {} // it may have joined, whatever the answer
	_, _ = callCoordinator(ctx, p.client, p.group, func(b *conn) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
		response := &kmsg.ConsumerGroupHeartbeatResponse{}
		return response, b.send(request, response)
	})
}

// quit ends its membership on our side, and returns it for a LeaveGroup.
func (p *placeholder) quit() []offsets.Member {
	if p.stop == nil {
		return nil
	}
	p.stop()
	p.stop = nil
	return []offsets.Member{{InstanceID: p.instanceID}}
}

// withdraw is quit, and gives up its pending member too.
func (p *placeholder) withdraw() []offsets.Member {
	ours := p.quit()
	if p.pendingID != "" {
		ours, p.pendingID = append(ours, offsets.Member{ID: p.pendingID}), ""
	}
	return ours
}

// RemovePlaceholder takes out of a group the member that a plan's process may have left there when it died.
func (c *Client) RemovePlaceholder(ctx context.Context, group string, plan int64) error {
	_, err := c.leave(ctx, group, []offsets.Member{{InstanceID: placeholderID(plan)}})
	return err
}
