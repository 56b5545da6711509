package kafka

import (
	"strings"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

// describeConsumer describes groups of the consumer protocol (KIP-848), with ConsumerGroupDescribe.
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
		failed[g.Name] = codeError(described.ErrorCode)
		if failed[g.Name] != nil {
			continue
		}
		g.State = described.GroupState
		for _, m := range described.Members {
			member := offsets.Member{
				ID: m.MemberID, ClientID: m.ClientID, Host: strings.TrimPrefix(m.ClientHost, "/"), Topics: m.SubscribedTopicNames,
			}
			for _, assigned := range m.Assignment.TopicPartitions {
				own(&member, assigned.TopicName, assigned.Partitions)
			}
			g.Members = append(g.Members, member)
		}
	}
	return failed, nil
}
