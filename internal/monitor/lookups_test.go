package monitor_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/internal/monitor"
	"tidemark/internal/sources"
	. "tidemark/internal/testenv"
	"tidemark/kafka"
)

func TestDatingALogOutlastsTheProbesThatBeganWithIt(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	c.Group(c.Topic(1, 10), 5)
	var reachedStart atomic.Bool
	c.Fake.ControlKey(kmsg.ListOffsets.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if request, ok := r.(*kmsg.ListOffsetsRequest); ok && request.Topics[0].Partitions[0].Timestamp == 0 {
			reachedStart.Store(true)
		}
		return nil, nil, false
	})
	client := kafka.NewClient(kafka.Config{Brokers: (&Proxy{Delay: 50 * time.Millisecond}).Start(t, c.Brokers).Brokers})
	defer client.Close()
	m := monitor.New(sources.Reader{Kafka: client}, archiveIn(t, Database(t), 1<<30))
	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { m.Run(ctx) })
	defer running.Wait()
	defer stop()

	Eventually(t, "the lookup of the oldest time", reachedStart.Load)
}
