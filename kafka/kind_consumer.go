package kafka

import "github.com/IBM/sarama"

// describeConsumer describes groups of the consumer protocol (KIP-848), with ConsumerGroupDescribe.
func describeConsumer(b *conn, groups groupSet) (failures, error) {
	response, err := b.ConsumerGroupDescribe(&sarama.ConsumerGroupDescribeRequest{Version: 1, GroupIDs: groups.names()})
	if err != nil {
		return nil, err
	}
	failed := failures{}
	for _, described := range response.Groups {
		g := groups.described(described.GroupID, described.ErrorCode, failed)
		if g == nil {
			continue
		}
		g.State, g.MembersRemovable = described.GroupState, true
		for _, m := range described.Members {
			member := newMember(m.MemberID, m.ClientID, m.ClientHost, m.InstanceID)
			member.Topics = m.SubscribedTopicNames
			for _, assigned := range m.Assignment.TopicPartitions {
				own(&member, assigned.TopicName, assigned.Partitions)
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
}
