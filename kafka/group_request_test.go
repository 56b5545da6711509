package kafka_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
)

// padAnswers has a broker answer each OffsetFetch with so many commits of 4 KB for each group, and counts the requests.
func padAnswers(fake *kfake.Cluster, topic string, commits map[string]int) *atomic.Int32 {
	var requests atomic.Int32
	metadata := strings.Repeat("m", 4096)
	fake.ControlKey(int16(kmsg.OffsetFetch), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		requests.Add(1)
		response := r.ResponseKind().(*kmsg.OffsetFetchResponse)
		for _, g := range r.(*kmsg.OffsetFetchRequest).Groups {
			partitions := make([]kmsg.OffsetFetchResponseGroupTopicPartition, commits[g.Group])
			for i := range partitions {
				partitions[i] = kmsg.OffsetFetchResponseGroupTopicPartition{Partition: int32(i), Metadata: &metadata}
			}
			response.Groups = append(response.Groups, kmsg.OffsetFetchResponseGroup{
				Group: g.Group, Topics: []kmsg.OffsetFetchResponseGroupTopic{{Topic: topic, Partitions: partitions}},
			})
		}
		return response, nil, true
	})
	return &requests
}

func TestGroupTooLargeForAnAnswerHarmsOnlyItself(t *testing.T) {
	t.Parallel()
	c := Fake(t, kfake.NumBrokers(1))
	topic := c.Topic(1, 0)
	huge, neighbour := c.Group(topic, 0), c.Group(topic, 0)
	requests := padAnswers(c.Fake, topic, map[string]int{huge: 26_000, neighbour: 1})
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()

	for _, want := range []int32{3, 1} { // for both and then for each; later for the neighbour alone
		state, err := client.Read(t.Context(), offsets.Query{AllGroups: true, AllowStale: true})
		Check(t, err)
		Equal(t, "the neighbour's commits", len(state.Group(neighbour).Positions), 1)
		Contains(t, strings.Join(state.UnreadGroups(), "\n"), huge, "more than 100 MiB")
		Equal(t, "the requests", requests.Swap(0), want)
	}
}
