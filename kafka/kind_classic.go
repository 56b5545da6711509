package kafka

import (
	"cmp"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
)

// describeClassic describes groups of the classic protocol, with DescribeGroups.
func describeClassic(b *conn, groups groupSet) (failures, error) {
	response, err := b.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 5, Groups: groups.names()})
	if err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups[described.GroupId]
		failed[described.GroupId] = codeError(described.Err)
		if g == nil || described.Err != sarama.ErrNoError {
			continue
		}
		// Dead may also mean that the group has changed its type, so a listed state stands.
		if described.State == offsets.Dead {
			g.State = cmp.Or(g.State, offsets.Dead)
			continue
		}
		g.described, g.Protocol = true, described.ProtocolType
		g.State, g.MembersRemovable = described.State, b.versions[kmsg.LeaveGroup.Int16()] >= batchedLeaveVersion
		for _, m := range described.Members {
			member := newMember(m.MemberId, m.ClientId, m.ClientHost, m.GroupInstanceId)
			g.subscription = subscription{assignor: described.Protocol, metadata: m.MemberMetadata}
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
