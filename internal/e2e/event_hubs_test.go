package e2e

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	. "tidemark/internal/testenv"
	"tidemark/offsets"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// asEventHubs changes Kafka's answers to those that Event Hubs is reported to give: it lists only running groups, and calls
// a stopped one Dead. It also takes away the batched OffsetFetch.
func asEventHubs(response kmsg.Response) {
	switch r := response.(type) {
	case *kmsg.ApiVersionsResponse:
		for i, key := range r.ApiKeys {
			if key.ApiKey == kmsg.OffsetFetch.Int16() {
				r.ApiKeys[i].MaxVersion = 5
			}
		}
	case *kmsg.ListGroupsResponse:
		r.Groups = slices.DeleteFunc(r.Groups, func(g kmsg.ListGroupsResponseGroup) bool { return g.GroupState == offsets.Empty })
	case *kmsg.DescribeGroupsResponse:
		for i, g := range r.Groups {
			if g.State == offsets.Empty {
				r.Groups[i] = kmsg.DescribeGroupsResponseGroup{Group: g.Group, State: offsets.Dead}
			}
		}
	}
}

func TestGroupThatIsListedOnlyWhileItRunsIsStillReadAndMoved(t *testing.T) {
	t.Parallel()
	c := Fake(t)
	topic := c.Topic(2, 10)
	group, neverSeen := c.Group(topic, 5, 6), c.Group(topic, 3)
	member := c.Member(group, topic)
	c.Brokers = (&Proxy{Rewrite: asEventHubs}).Start(t, c.Brokers).Brokers // for Tidemark; the test's own client is connected
	w := newWorld(t, c)
	w.viewed(group, (*overview.Group).Running)
	queued := w.submit(w.preview(request(reset.ToOffset{Offset: 2}, group)), reset.Queued)

	member.Close()
	w.expectRows(w.await(queued, reset.Applied), "5>2 verified, 6>2 verified")
	stopped := func(g *overview.Group) bool { return g.State == offsets.Empty && lags(g) == "8 8" }
	w.viewed(group, stopped)
	w.recorded(group)
	Equal(t, "the commits in a snapshot of all groups", w.snapshot().Rows, 2)

	w.stop()
	w.start()
	w.nextRead()
	w.viewed(group, stopped)
	w.submit(w.undo(queued), reset.Applied)
	w.expectCommits(group, topic, "0:5 1:6")
	Equal(t, "its events", w.events(group), "")

	Equal(t, "the lag of a group that is asked for by name", lags(w.group(neverSeen)), "7")
	w.viewed(neverSeen, func(g *overview.Group) bool { return g.Lag.Value == 7 })

	w.deleteGroup(group)
	w.awaitGone(group)
}
