package monitor_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/monitor"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/overview"
)

func TestNoTimesAreLookedUpWhileTheDiskHasNoRoomForThem(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	c.Topic(2, 10)
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	state, err := client.Read(t.Context(), offsets.Query{AllGroups: true})
	Check(t, err)
	view := &overview.View{ClusterID: state.ClusterID, Topics: state.Topics, ReadAt: time.Now(), Interval: time.Second}
	var lookups atomic.Int32
	c.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		lookups.Add(1)
		return nil, nil, false
	})
	indexer := monitor.TimeIndexer{Archive: archiveIn(t, Database(t), 1<<30), Kafka: client}
	noRoom := errors.New("no room")
	indexer.Store.CheckRoomWith(func() error { return noRoom })

	Equal(t, "the failure", indexer.Update(t.Context(), view), noRoom)
	Equal(t, "the lookups", lookups.Load(), 0)
	noRoom = nil
	Check(t, indexer.Update(t.Context(), view))
	Equal(t, "whether it looks up times once there is room", lookups.Load() > 0, true)
}
