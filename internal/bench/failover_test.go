package bench

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	. "tidemark/internal/testenv"
)

// BenchmarkFailover times the command that fails all groups over to a copy of their topics, with the source up and down.
// Each group stands at offsets of its own, on the 10 partitions of one of 10 topics, and has checkpoints.
func BenchmarkFailover(b *testing.B) {
	const groups, copies, width, filled = 1000, 10, 10, 1000
	oneBroker := Layout{Ports: []int{0}, JavaFlags: []string{allCompilers}}
	source := OwnApache(b, oneBroker)
	east, west := Connect(b, source.Brokers), Connect(b, OwnApache(b, oneBroker).Brokers)
	west.Epoch = east.Epoch
	for n := range copies {
		for c, topic := range map[*Cluster]string{east: topicName(n), west: "east." + topicName(n)} {
			c.CreateTopic(topic, width, 1, nil)
			c.Produce(topic, width, 0, filled)
		}
	}
	west.CreateTopic("east.checkpoints.internal", 1, 1, nil)
	var commits errgroup.Group
	commits.SetLimit(16)
	var checkpoints []*kgo.Record
	for g := range groups {
		group, topic, offset := fmt.Sprintf("group-%05d", g), topicName(g%copies), int64(filled-1-g/copies)
		var at kadm.Offsets
		for p := range int32(width) {
			at.AddOffset(topic, p, offset, -1)
			value, _ := binary.Append([]byte{0, 0}, binary.BigEndian, []int64{offset, offset - 5})
			checkpoints = append(checkpoints, &kgo.Record{
				Topic: "east.checkpoints.internal", Value: kbin.AppendString(value, ""),
				Key: kbin.AppendInt32(kbin.AppendString(kbin.AppendString(nil, group), "east."+topic), p),
			})
		}
		commits.Go(func() error { return east.Admin.CommitAllOffsets(b.Context(), group, at) })
	}
	Check(b, commits.Wait())
	Check(b, west.Client.ProduceSync(b.Context(), checkpoints...).FirstErr())

	settings, database := filepath.Join(b.TempDir(), "tidemark.yaml"), Database(b)
	Check(b, os.WriteFile(settings, fmt.Appendf(nil,
		"clusters: [{name: east, brokers: %q}, {name: west, brokers: %q}]", east.Brokers[0], west.Brokers[0]), 0o600))
	s := serveWith(b, database, "--config", settings, "--interval", "10s")
	Eventually(b, "the time index", func() bool {
		return SQL(database, fmt.Sprintf("DO $$ BEGIN ASSERT (SELECT count(*) FROM anchors) > %d; END $$", 2*copies)) == nil
	})
	failover := func(name, flags string, rows int) {
		each(b, name, func(b *testing.B) {
			out := s.run(b, "reset --cluster west --from-cluster east --map-topic *=east.* "+flags)
			Equal(b, "the lines", strings.Count(out, "\n"), rows+1)
		})
	}
	failover("preview of one group", "--by-time --group group-00001", width)
	failover("preview", "--by-time --all-groups", groups*width)
	source.Kill(1)
	failover("preview with the source down", "--by-time --all-groups", groups*width)
	failover("applied with the source down", "--use-checkpoints --all-groups --execute", groups*width)
	Equal(b, "a commit", strings.Fields(west.Commits("group-00001", "east."+topicName(1)))[0], "0:994")
}
