package kafka

import (
	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
)

// describeShare describes share groups (KIP-932), with ShareGroupDescribe.
func describeShare(b *conn, groups groupSet) (failures, error) {
	var response kmsg.ShareGroupDescribeResponse
	if err := b.send(&kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: groups.names()}, &response); err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups.described(described.GroupID, sarama.KError(described.ErrorCode), failed)
		if g == nil {
			continue
		}
		g.State, g.Epoch = described.GroupState, offsets.Some(described.GroupEpoch)
		for _, m := range described.Members {
			member := newMember(m.MemberID, m.ClientID, m.ClientHost, nil)
			member.Topics = m.SubscribedTopicNames
			for _, assigned := range m.Assignment.TopicPartitions {
				own(&member, assigned.Topic, assigned.Partitions)
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
}
