package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"tidemark/internal/api"
	. "tidemark/internal/testenv"
)

// service is an application that reads with franz-go, on any cluster, and remembers the values that it has processed.
type service struct {
	group string
	seen  map[string]bool
}

// drain reads a topic from the group's commits to its end, and commits that. It counts the values that it had seen before.
func (s service) drain(t *testing.T, c *Cluster, topic string) (again int64) {
	t.Helper()
	ends, err := c.Admin.ListEndOffsets(t.Context(), topic)
	Check(t, err)
	var left int64
	ends.Each(func(end kadm.ListedOffset) {
		commit, found := c.Fetched(s.group).Lookup(topic, end.Partition)
		Equal(t, "a commit", found, true)
		left += end.Offset - commit.At
	})
	member := c.Member(s.group, topic)
	defer member.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
	defer cancel()
	for left > 0 {
		fetches := member.PollFetches(ctx)
		Check(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if s.seen[string(r.Value)] {
				again++
			}
			s.seen[string(r.Value)] = true
			left--
		})
	}
	Check(t, member.CommitUncommittedOffsets(ctx))
	return again
}

func boundOf(t *testing.T, plan api.Plan, group string) int64 {
	t.Helper()
	reread := plan.Moves[slices.IndexFunc(plan.Moves, func(m api.Move) bool { return m.Group == group })].Translation.OfGroup
	if reread.AtMost == nil {
		t.Fatalf("%s %s", group, reread.Words())
	}
	return *reread.AtMost
}

func TestGroupsFailOverThroughMirrorMakerAndBack(t *testing.T) {
	if os.Getenv("TIDEMARK_MIRROR_MAKER") == "" {
		t.Skip("`make mirror` runs it")
	}
	const first, mirrored, last = 1500, 2100, 2120 // the numbers of east's records, of which the mirror gets those before mirrored
	source := OwnApache(t, Layout{Ports: []int{0}})
	east, west := Connect(t, source.Brokers), Connect(t, OwnApache(t, Layout{Ports: []int{0}}).Brokers)
	west.Epoch = east.Epoch
	east.CreateTopic("orders", 3, 1, nil)
	east.Produce("orders", 3, first, mirrored)
	east.Trim("orders", 0, 40) // so that the copy has other numbers
	started := func(group string, commits ...int64) service {
		east.Commit(group, "orders", commits...)
		s := service{group, map[string]bool{}}
		for p, commit := range commits {
			for offset := range commit {
				s.seen[Value(int32(p), first+offset)] = true
			}
		}
		return s
	}
	billing, audit := started("billing", 450, 600, 500), started("audit", 600, 600, 0)
	p, m := serveWith(t, "--snapshot-every", "0", "--config", fileOf(t, "t.yaml", fmt.Sprintf(
		"clusters: [{name: east, brokers: %q}, {name: west, brokers: %q}]", east.Brokers[0], west.Brokers[0],
	)))
	plan := func(line string) api.Plan { return decode[api.Plan](t, m.run(strings.Fields(line+" --json")...)) }
	const over = "reset --cluster west --from-cluster east --map-topic *=east.* "

	kill := MirrorMaker(t, east, west, "orders")
	Eventually(t, "the copy", func() bool {
		ends, err := west.Admin.ListEndOffsets(t.Context(), "east.orders")
		at := ends["east.orders"]
		return err == nil && at[0].Offset == 560 && at[1].Offset == 600 && at[2].Offset == 600
	})
	Eventually(t, "audit's checkpoints", func() bool { // for a commit far behind the end, MirrorMaker may never write one
		moves := plan(over + "--group audit --by-time").Moves
		return moves[0].Translation.Checkpoint != nil && moves[1].Translation.Checkpoint != nil
	})
	planned := plan(over + "--group billing --by-time")
	Equal(t, "the bound while east answers", boundOf(t, planned, "billing"), 1) // the last record of the partition that is read through
	kill()
	east.Produce("orders", 3, mirrored, last)
	east.Commit("audit", "orders", 600, 100, 0) // a rewind, of which MirrorMaker never learns
	for offset := range int64(500) {
		delete(audit.seen, Value(1, first+100+offset))
	}
	Eventually(t, "history", func() bool {
		out, _ := m.try("groups", "describe", "audit", "--cluster", "east", "--at", time.Now().Format(time.RFC3339Nano))
		return strings.Contains(squeezed(out), "orders 1 100 ") && holds(p.database(), "EXISTS (TABLE anchors)")
	})

	source.Kill(1)
	p = p.restart(t, syscall.SIGTERM)
	m.site = p.site
	m.fails("reset --cluster west --from-cluster east --all-groups", "--map-topic '*=east.*' --by-time")
	all := plan(over + "--all-groups --by-time --execute")
	Contains(t, m.said, "the last that history has", "60 offsets more on 3 partitions")
	checked := plan(over + "--group audit --use-checkpoints --execute")
	Contains(t, checked.Moves[1].Translation.Checkpoint.Unsafe, "offset 600, which is ahead of the commit, 100")
	Equal(t, "the target of the first partition", *checked.Moves[0].To, checked.Moves[0].Translation.Checkpoint.Offset)
	for _, moved := range []struct {
		service
		api.Plan
	}{{billing, all}, {audit, checked}} {
		again, bound := moved.drain(t, west, "east.orders"), boundOf(t, moved.Plan, moved.group)
		t.Logf("on west, %s read %d records again, of at most %d", moved.group, again, bound)
		Equal(t, "within the bound", again <= bound, true)
		Equal(t, "the records that "+moved.group+" has read", len(moved.seen), 3*(mirrored-first))
	}

	put(t, west, "east.orders", 2, 3000, 3001) // the service goes on, with producers that write to the copy
	billing.drain(t, west, "east.orders")
	Check(t, source.Revive(t.Context(), 1))
	Eventually(t, "both clusters to be read, with the groups stopped", func() bool {
		out, err := m.try(strings.Fields("reset --cluster east --from-cluster west --all-groups --map-topic east.*=* --by-time --json")...)
		return err == nil && decode[api.Plan](t, out).Summary.Reread.AtMost != nil
	})
	m.fails("reset --cluster east --from-cluster west --all-groups", "--map-topic 'east.*=*' --by-time")
	back := plan("reset --cluster east --from-cluster west --all-groups --map-topic east.*=* --by-time --execute")
	Equal(t, "billing's commits", east.Commits("billing", "orders"), "0:599 1:599 2:500")
	for _, s := range []service{billing, audit} {
		again, bound := s.drain(t, east, "orders"), boundOf(t, back, s.group)
		t.Logf("back on east, %s read %d records again, of at most %d", s.group, again, bound)
		Equal(t, "within the bound", again <= bound, true)
		for partition := range int32(3) {
			for n := int64(first); n < last; n++ {
				Equal(t, s.group+" has read "+Value(partition, n), s.seen[Value(partition, n)], true)
			}
		}
	}
}
