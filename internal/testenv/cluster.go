package testenv

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Cluster sets up and inspects a Kafka for one test, through franz-go: a client that shares no code with Tidemark's.
type Cluster struct {
	Brokers []string
	Admin   *kadm.Client
	Client  *kgo.Client
	Fake    *kfake.Cluster // nil on Apache Kafka
	Epoch   time.Time      // when record 0 of each topic was written; record n follows n seconds later

	t    testing.TB
	used usedGroups
}

// Connect returns helpers for the cluster at the given brokers.
func Connect(t testing.TB, brokers []string) *Cluster {
	t.Helper()
	c := &Cluster{Brokers: brokers, t: t, Epoch: time.Now().Add(-time.Hour).Truncate(time.Second).UTC()}
	c.Client = c.NewClient(kgo.ProducerBatchMaxBytes(8 << 20))
	c.Admin = kadm.NewClient(c.Client)
	return c
}

// Fake starts a kfake cluster of three brokers for this test alone.
func Fake(t testing.TB, options ...kfake.Opt) *Cluster {
	t.Helper()
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(3)}, options...)...)
	Check(t, err)
	t.Cleanup(fake.Close)
	c := Connect(t, fake.ListenAddrs())
	c.Fake = fake
	return c
}

// NewClient returns a client that is closed after the test.
func (c *Cluster) NewClient(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(50 * time.Millisecond), kgo.ProducerLinger(0),
	}, options...)...)
	Check(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

var names atomic.Int64

// Name returns a name that no other test on the same cluster has.
func Name(prefix string) string { return fmt.Sprintf("%s-%d", prefix, names.Add(1)) }

// Topic creates a topic with one replica, and puts some records on each partition.
func (c *Cluster) Topic(partitions int32, records int) string {
	c.t.Helper()
	name := Name("topic")
	c.CreateTopic(name, partitions, 1, nil)
	c.Produce(name, partitions, 0, records)
	return name
}

// CreateTopic creates an empty topic, and waits until every broker knows it and its leaders answer.
func (c *Cluster) CreateTopic(name string, partitions int32, replicas int16, configs map[string]*string) {
	c.t.Helper()
	var err error
	Eventually(c.t, "the name "+name+" to be free", func() bool { // ZooKeeper holds that of a deleted topic for a moment
		_, err = c.Admin.CreateTopic(c.t.Context(), partitions, replicas, configs, name)
		return !errors.Is(err, kerr.TopicAlreadyExists)
	})
	Check(c.t, err)
	c.AwaitTopic(name, true)
}

// DeleteTopic deletes a topic, and waits until every broker knows that.
func (c *Cluster) DeleteTopic(name string) {
	c.t.Helper()
	_, err := c.Admin.DeleteTopic(c.t.Context(), name)
	Check(c.t, err)
	c.AwaitTopic(name, false)
	c.Client.PurgeTopicsFromClient(name)
}

// AwaitTopic waits until every broker agrees that a topic exists, with leaders that answer, or that it does not.
func (c *Cluster) AwaitTopic(name string, exists bool) {
	c.t.Helper()
	Eventually(c.t, "topic "+name, func() bool {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
		for _, broker := range c.Client.SeedBrokers() {
			if response, err := request.RequestWith(c.t.Context(), broker); err == nil && (response.Topics[0].ErrorCode == 0) != exists {
				return false
			}
		}
		ends, err := c.Admin.ListEndOffsets(c.t.Context(), name)
		return !exists || err == nil && ends.Error() == nil
	})
}

// Value is the value that Produce gives a record.
func Value(partition int32, offset int64) string {
	return fmt.Sprintf("record %d of partition %d", offset, partition)
}

// Produce writes the records numbered from and up to, but without, to on each partition.
func (c *Cluster) Produce(topic string, partitions int32, from, to int) {
	c.t.Helper()
	var records []*kgo.Record
	for p := range partitions {
		for n := from; n < to; n++ {
			records = append(records, &kgo.Record{Topic: topic, Partition: p, Timestamp: c.TimeOf(n), Value: []byte(Value(p, int64(n)))})
		}
	}
	Check(c.t, c.Client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// ProduceStamped writes the value "stamped" with any timestamp, in milliseconds, which a time.Time in a kgo.Record cannot carry.
func (c *Cluster) ProduceStamped(topic string, partition int32, timestamp int64) {
	c.t.Helper()
	record := kmsg.Record{Value: []byte("stamped")}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{
		Magic: 2, FirstTimestamp: timestamp, MaxTimestamp: timestamp, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		NumRecords: 1, Records: record.AppendTo(nil),
	}
	const afterLength, afterCRC = 12, 21
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-afterLength), int32(crc32.Checksum(raw[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))

	topics, err := c.Admin.ListTopics(c.t.Context(), topic)
	Check(c.t, err)
	request := kmsg.NewPtrProduceRequest()
	request.Acks, request.TimeoutMillis = -1, 10_000
	request.Topics = []kmsg.ProduceRequestTopic{{
		Topic: topic, TopicID: topics[topic].ID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batch.AppendTo(nil)}},
	}}
	response, err := request.RequestWith(c.t.Context(), c.Client.Broker(int(topics[topic].Partitions[partition].Leader)))
	Check(c.t, err)
	Check(c.t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
}

// TimeOf is the timestamp that Produce gives record n.
func (c *Cluster) TimeOf(n int) time.Time { return c.Epoch.Add(time.Duration(n) * time.Second) }

// Trim deletes a partition's records before an offset, as retention would.
func (c *Cluster) Trim(topic string, partition int32, before int64) {
	c.t.Helper()
	var cut kadm.Offsets
	cut.AddOffset(topic, partition, before, -1)
	deleted, err := c.Admin.DeleteRecords(c.t.Context(), cut)
	Check(c.t, err)
	Check(c.t, deleted.Error())
}

// Group creates a group with the given commits on a topic's partitions 0, 1 and so on.
func (c *Cluster) Group(topic string, at ...int64) string {
	c.t.Helper()
	name := Name("group")
	c.Commit(name, topic, at...)
	return name
}

// Commit commits on a topic's partitions 0, 1 and so on, from outside the group.
func (c *Cluster) Commit(group, topic string, at ...int64) {
	c.t.Helper()
	c.used.add(group)
	var commits kadm.Offsets
	for p, offset := range at {
		commits.AddOffset(topic, int32(p), offset, -1)
	}
	Check(c.t, c.Admin.CommitAllOffsets(c.t.Context(), group, commits))
}

// Commits returns what a group has committed on a topic, like "0:60 1:75".
func (c *Cluster) Commits(group, topic string) string {
	c.t.Helper()
	var parts []string
	for _, commit := range c.Fetched(group).Sorted() {
		if commit.Topic == topic && commit.At >= 0 {
			parts = append(parts, fmt.Sprintf("%d:%d", commit.Partition, commit.At))
		}
	}
	return strings.Join(parts, " ")
}

// Fetched returns all that a group has committed.
func (c *Cluster) Fetched(group string) kadm.OffsetResponses {
	c.t.Helper()
	c.used.add(group)
	commits, err := c.Admin.FetchOffsets(c.t.Context(), group)
	if !errors.Is(err, kerr.GroupIDNotFound) { // kfake's answer for an unknown group
		Check(c.t, err)
	}
	return commits
}

// Member joins a group, and reads and commits nothing until told to. Closing it leaves the group.
func (c *Cluster) Member(group string, topics ...string) *kgo.Client {
	c.t.Helper()
	return c.MemberWith(nil, group, topics...)
}

// MemberWith is Member with more options.
func (c *Cluster) MemberWith(options []kgo.Opt, group string, topics ...string) *kgo.Client {
	c.t.Helper()
	joined := make(chan struct{}, 1)
	member := c.NewClient(append(options,
		kgo.ClientID("member"), kgo.ConsumerGroup(group), kgo.ConsumeTopics(topics...), kgo.DisableAutoCommit(),
		kgo.HeartbeatInterval(200*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond), kgo.Balancers(kgo.RangeBalancer()),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) {
			select {
			case joined <- struct{}{}:
			default:
			}
		}),
	)...)
	Eventually(c.t, "a member to join "+group, func() bool { return len(joined) > 0 })
	return member
}

// Progress has a member commit an offset, as if it had read up to there.
func (c *Cluster) Progress(member *kgo.Client, topic string, partition int32, to int64) {
	c.t.Helper()
	Check(c.t, member.CommitRecords(c.t.Context(), &kgo.Record{Topic: topic, Partition: partition, Offset: to - 1, LeaderEpoch: -1}))
}

// Kcat prepares a run of kcat that reads a topic from its start to its end.
func (c *Cluster) Kcat(topic string, args ...string) *exec.Cmd {
	c.t.Helper()
	needProgram(c.t, "kcat")
	return exec.CommandContext(c.t.Context(), "kcat", append([]string{
		"-C", "-b", strings.Join(c.Brokers, ","), "-t", topic, "-o", "beginning", "-e", "-q",
	}, args...)...)
}
