package testenv

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Delivery is a record as a share consumer got it.
type Delivery struct {
	Partition int32
	Offset    int64
	Count     int // 1 the first time that the broker delivers it
}

// ShareConsumer is Java's KafkaShareConsumer, on the shared brokers.
type ShareConsumer struct {
	// Stop closes the consumer, which releases the records that it holds and leaves the group.
	Stop func()

	t      testing.TB
	client string
}

// ShareConsume starts a member of a share group, which begins at the earliest offset where the group has no start offset.
// It accepts every record but the held ones, whose Count does not matter. Those stay in flight until it stops.
// Java's client fetches nothing more while it holds one, so hold records only on a topic with one partition.
func (c *Cluster) ShareConsume(group, topic string, held ...Delivery) *ShareConsumer {
	c.t.Helper()
	c.DeleteGroupAfterTest(group)
	c.setGroupConfig(group, "share.auto.offset.reset", "earliest")
	args := []string{group, topic}
	for _, record := range held {
		args = append(args, fmt.Sprint(record.Partition, record.Offset))
	}
	consumer := &ShareConsumer{t: c.t}
	consumer.client, consumer.Stop = startJavaClient(c.t, "share", args...)
	return consumer
}

// Deliveries returns what the consumer has got so far, in order of arrival. The broker has taken its answer to each.
func (s *ShareConsumer) Deliveries() (deliveries []Delivery) {
	s.t.Helper()
	for line := range strings.Lines(callJava(s.t, "delivered", s.client)) {
		var d Delivery
		_, err := fmt.Sscan(line, &d.Partition, &d.Offset, &d.Count)
		Check(s.t, err)
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// Await returns the Deliveries, once there are at least so many.
func (s *ShareConsumer) Await(count int) (deliveries []Delivery) {
	s.t.Helper()
	Eventually(s.t, fmt.Sprint(count, " deliveries"), func() bool {
		deliveries = s.Deliveries()
		return len(deliveries) >= count
	})
	return deliveries
}

// setGroupConfig changes a setting of a group, and waits until every broker has it.
func (c *Cluster) setGroupConfig(group, name, value string) {
	c.t.Helper()
	alter := kmsg.NewPtrIncrementalAlterConfigsRequest()
	alter.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}
	altered, err := alter.RequestWith(c.t.Context(), c.Client)
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(altered.Resources[0].ErrorCode))

	describe := kmsg.NewPtrDescribeConfigsRequest()
	describe.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group}}
	isSet := func(config kmsg.DescribeConfigsResponseResourceConfig) bool {
		return config.Name == name && config.Value != nil && *config.Value == value
	}
	for _, broker := range c.Client.SeedBrokers() {
		Eventually(c.t, name+" of "+group, func() bool {
			described, err := describe.RequestWith(c.t.Context(), broker)
			return err == nil && slices.ContainsFunc(described.Resources[0].Configs, isSet)
		})
	}
}

// StartOffsets returns where a share group starts on a topic, like "0:60 1:75".
func (c *Cluster) StartOffsets(group, topic string) string {
	c.t.Helper()
	c.used.add(group)
	request := kmsg.NewPtrDescribeShareGroupOffsetsRequest()
	request.Groups = []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: group}}
	response, err := request.RequestWith(c.t.Context(), c.Client)
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(response.Groups[0].ErrorCode))
	var parts []string
	for _, described := range response.Groups[0].Topics {
		slices.SortFunc(described.Partitions, func(a, b kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition) int {
			return int(a.Partition - b.Partition)
		})
		for _, p := range described.Partitions {
			if described.Topic == topic && p.StartOffset >= 0 {
				parts = append(parts, fmt.Sprintf("%d:%d", p.Partition, p.StartOffset))
			}
		}
	}
	return strings.Join(parts, " ")
}
