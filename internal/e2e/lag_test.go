package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	. "tidemark/internal/testenv"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

func lags(g *overview.Group) string {
	var parts []string
	for _, p := range g.Positions {
		parts = append(parts, offsets.OrNone(p.Lag()))
	}
	return strings.Join(parts, " ")
}

func TestLagCountsWhatTheLogStillHolds(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(4, 100)
		w.Trim(topic, 1, 40)
		group := w.Group(topic, 60, 25, 100, 150)
		for _, g := range []*overview.Group{w.group(group), w.viewed(group, (*overview.Group).Complete)} {
			Equal(t, "lags", lags(g), "40 60 0 0")
			Equal(t, "total", g.Lag, offsets.Some[int64](100))
			Equal(t, "lost", g.Lost, 15)
			Equal(t, "commits past the end", g.PastEnd, 1)
			Equal(t, "state", g.State, offsets.Empty)
		}
		_, err := w.svc.Groups().Get(t.Context(), "biling")
		expectError(t, err, usererr.NotFound, "biling")
	})
}

func TestAssignedPartitionWithoutCommitHasUnknownLag(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic, group := w.Topic(1, 100), Name("group")
		w.Trim(topic, 0, 40)
		w.Member(group, topic)
		w.Member(group, topic)
		g := w.viewed(group, func(g *overview.Group) bool { return len(g.Members) == 2 && g.State == offsets.Stable })
		Equal(t, "total", g.Lag.Known, false)
		Equal(t, "partitions owned", len(g.Members[0].Owns)+len(g.Members[1].Owns), 1)
		Contains(t, w.site().get(groupURL(group)), "no commit, 60 available", "owns no partition")
	})
}

func TestCommitsAreNeverAheadOfTheLogEndsReadWithThem(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		topic := w.Topic(1, 1)
		group := w.Group(topic, 1)
		ctx, stop := context.WithCancel(t.Context())
		var chaser sync.WaitGroup
		defer chaser.Wait()
		defer stop()
		chaser.Go(func() {
			for ctx.Err() == nil {
				if record, err := w.Client.ProduceSync(ctx, &kgo.Record{Topic: topic}).First(); err == nil {
					_ = w.Admin.CommitAllOffsets(ctx, group, kadm.OffsetsFromRecords(*record))
				}
			}
		})
		seen := map[int64]bool{}
		for reads := 0; reads < 1000 || len(seen) < 10; reads++ {
			g := w.group(group)
			Equal(t, "commits past the end", g.PastEnd, 0)
			seen[g.Positions[0].Commit.Value.Offset] = true
		}
	})
}

func TestDeletedTopicIsNotCreatedAgain(t *testing.T) {
	w := apacheWorld(t)
	kept, doomed := w.Topic(1, 10), w.Topic(1, 10)
	group := w.Group(kept, 4)
	w.Commit(group, doomed, 5)
	plan := w.preview(request(reset.ToEarliest{}, group))
	w.DeleteTopic(doomed)
	Equal(t, "lag", w.group(group).Lag, offsets.Some[int64](6))
	Contains(t, w.submit(plan, reset.Previewed).Detail, doomed+"/0: no such topic")
	_, err := w.svc.Plans().Preview(t.Context(), request(reset.ToEarliest{}, group, doomed))
	expectError(t, err, usererr.NotFound, doomed)
	w.nextRead()
	topics, err := w.Admin.ListTopics(t.Context())
	Check(t, err)
	Equal(t, "the topic exists", topics.Has(doomed), false)
}

func TestFailedReadKeepsTheLastView(t *testing.T) {
	w := fakeWorld(t)
	topic := w.Topic(1, 10)
	var groups []string
	for range 12 {
		groups = append(groups, w.Group(topic, 3))
	}
	w.nextRead()

	down := w.Fake.CoordinatorFor(groups[0])
	fault := w.Fake.Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.ListGroups, kmsg.OffsetFetch}, Nodes: []int32{down},
		Err: kerr.CoordinatorLoadInProgress, TopLevel: true, Count: -1,
	})
	w.viewed(groups[0], func(g *overview.Group) bool { return g.Missed != nil })
	for _, name := range groups {
		g := w.svc.Groups().View().Group(name)
		Equal(t, "missed", g.Missed != nil, w.Fake.CoordinatorFor(name) == down)
		Equal(t, "lag", g.Lag, offsets.Some[int64](7))
	}
	fault.Remove()
	w.viewed(groups[0], (*overview.Group).Complete)

	w.Fake.Close()
	Eventually(t, "a failed read", func() bool { return w.svc.Groups().View().Err != nil })
	Equal(t, "groups", len(w.svc.Groups().View().Groups), len(groups))
	site := w.site()
	Contains(t, site.get("/"), "Kafka cannot be reached", "The figures below were read", groups[0])
	Contains(t, site.get(groupURL(groups[0])), "These figures were read", topic+"/0")
}

func TestRequestsDoNotGrowWithGroups(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	var topics []string
	for range 200 {
		topics = append(topics, Name("topic"))
		Check(t, c.Fake.CreateTopic(topics[len(topics)-1], 25, nil))
	}
	for range 12 { // enough for each broker to have some to describe
		c.Member(Name("live"), topics[0])
	}
	var requests atomic.Int64
	c.Fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		if slices.Contains([]kmsg.Key{
			kmsg.ListGroups, kmsg.DescribeGroups, kmsg.OffsetFetch, kmsg.ListOffsets, kmsg.FindCoordinator,
		}, kmsg.Key(r.Key())) {
			requests.Add(1)
		}
		return nil, nil, false
	})
	client := kafka.NewClient(kafka.Config{Brokers: c.Brokers})
	defer client.Close()
	seeded := 0
	for _, groups := range []int{100, 2000} {
		for ; seeded < groups; seeded++ {
			for k := range 2 {
				c.Commit(fmt.Sprint("group-", seeded), topics[(2*seeded+k)%200], make([]int64, 25)...)
			}
		}
		requests.Store(0)
		state, err := client.Read(t.Context(), offsets.Query{AllGroups: true, AllowStale: true})
		Check(t, err)
		Equal(t, "commits", len(snapshot.Of(state).Offsets), 50*groups)
		if n := requests.Load(); n > 5*3 {
			t.Errorf("%d groups took %d requests besides the metadata; five for each broker should do", groups, n)
		}
	}
}

func TestBrokersThatCannotBatchOffsetFetch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, Fake(t, kfake.MaxVersions(kversion.V2_4_0())))
	topic := w.Topic(2, 10)
	group := w.Group(topic, 3, 4)
	Equal(t, "lags", lags(w.viewed(group, (*overview.Group).Complete)), "7 6")
	w.move(request(reset.ToEarliest{}, group))
	w.expectCommits(group, topic, "0:0 1:0")
}

func TestHeadroomFollowsACutInRetentionAtOnce(t *testing.T) {
	w := apacheWorld(t)
	topic := w.Topic(1, 10)
	group := w.Group(topic, 5)
	w.viewed(group, func(g *overview.Group) bool { return g.Headroom.Value > 24*time.Hour })
	_, err := w.Admin.AlterTopicConfigs(t.Context(), []kadm.AlterConfig{{Name: "retention.ms", Value: new("7200000")}}, topic)
	Check(t, err)
	w.viewed(group, func(g *overview.Group) bool { return g.Headroom.Known && g.Headroom.Value < 2*time.Hour })
}
