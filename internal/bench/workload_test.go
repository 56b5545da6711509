package bench

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	. "tidemark/internal/testenv"
)

func TestMain(m *testing.M) { Main(m) }

const (
	topics     = 200
	partitions = 25
	records    = 10
	liveGroups = 100
	// allCompilers undoes the tests' quick start, so that Java runs as it does for Kafka's users.
	allCompilers = "-XX:TieredStopAtLevel=4"
)

// exporter is the URL of the metrics of a running exporter, which is to read the brokers at 127.0.0.1:9092.
func exporter() string { return os.Getenv("EXPORTER") }

func ports() []int {
	if exporter() != "" {
		return []int{9092, 9093, 9094}
	}
	return []int{0, 0, 0}
}

func apache(b *testing.B) *Cluster {
	return Connect(b, OwnApache(b, Layout{Ports: ports(), JavaFlags: []string{allCompilers, "-Xmx2g"}}).Brokers)
}

func fake(b *testing.B) *Cluster { return Fake(b, kfake.Ports(ports()...)) }

func topicName(n int) string { return fmt.Sprintf("topic-%04d", n%topics) }

// seed creates the workload, in which each group commits on two topics, and returns its total lag.
func seed(b *testing.B, c *Cluster, groups int) (lag int64) {
	var work errgroup.Group
	work.SetLimit(16)
	names := make([]string, topics)
	for n := range names {
		names[n] = topicName(n)
	}
	for some := range slices.Chunk(names, 50) {
		created, err := c.Admin.CreateTopics(b.Context(), partitions, 1, nil, some...)
		Check(b, errors.Join(err, created.Error()))
	}
	for _, name := range names {
		c.AwaitTopic(name, true)
		c.Produce(name, partitions, 0, records)
	}
	for g := range groups {
		var at kadm.Offsets
		for i := range 2 * partitions {
			behind := int64((g + i) % (records + 1))
			at.AddOffset(topicName(2*g+i/partitions), int32(i%partitions), records-behind, -1)
			lag += behind
		}
		work.Go(func() error { return c.Admin.CommitAllOffsets(b.Context(), fmt.Sprintf("group-%05d", g), at) })
	}
	Check(b, work.Wait())
	return lag
}

// joinLive adds groups that have a member each, and no lag.
func joinLive(b *testing.B, c *Cluster) {
	ends := make([]int64, partitions)
	for i := range ends {
		ends[i] = records
	}
	names := make([]string, liveGroups)
	for n := range names {
		names[n] = fmt.Sprintf("live-%03d", n)
		c.Commit(names[n], topicName(n), ends...)
		c.NewClient(
			kgo.ConsumerGroup(names[n]), kgo.ConsumeTopics(topicName(n)), kgo.DisableAutoCommit(), kgo.Balancers(kgo.RangeBalancer()),
		).PauseFetchTopics(topicName(n))
	}
	Eventually(b, "the members", func() bool {
		listed, err := c.Admin.ListGroups(b.Context(), "Stable")
		return err == nil && len(listed) == liveGroups
	})
}
