package kafka

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

func TestOnlyShareGroupsAddRequestsToARead(t *testing.T) {
	fake, client, moves := planOnFake(t, 20+shareGroupsPerRequest+1)
	var mu sync.Mutex
	sent := map[string]int{}
	fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		sent[kmsg.NameForKey(r.Key())]++
		return nil, nil, false
	})
	// write gives some groups a type and an offset, and returns the requests of the next read.
	write := func(moves []reset.Move, groupType offsets.GroupType) string {
		state := &offsets.ClusterState{}
		for _, m := range moves {
			state.Groups = append(state.Groups, offsets.Group{Name: m.Group, Type: groupType})
		}
		client.Write(t.Context(), moves, state)
		for range 2 { // the first read finds the brokers
			mu.Lock()
			clear(sent)
			mu.Unlock()
			read, err := client.Read(t.Context(), offsets.Query{AllGroups: true, AllowStale: true})
			if err != nil {
				t.Fatal(err)
			}
			if g := read.Group(moves[0].Group); g.Type != groupType || !g.HasCommits() {
				t.Fatalf("a %s group is read as %+v", groupType, g)
			}
		}
		mu.Lock()
		defer mu.Unlock()
		maps.DeleteFunc(sent, func(name string, _ int) bool { return name == "ApiVersions" }) // one for each new connection
		return fmt.Sprint(sent)
	}
	const others = "ListGroups:1 ListOffsets:2 Metadata:1 OffsetFetch:1"
	if got := write(moves[:20], offsets.Classic); got != "map["+others+"]" {
		t.Errorf("without share groups, a read sends %s", got)
	}
	if got := write(moves[20:], offsets.Share); got != "map[DescribeShareGroupOffsets:2 "+others+" ShareGroupDescribe:1]" {
		t.Errorf("with them, it sends %s", got)
	}
}

func TestASilentShareCoordinatorHarmsOnlyShareGroups(t *testing.T) {
	t.Parallel()
	fake, client, moves := planOnFake(t, 2)
	consumer, share := moves[0].Group, moves[1].Group
	client.Write(t.Context(), moves, &offsets.ClusterState{Groups: []offsets.Group{{Name: share, Type: offsets.Share}}})
	fake.ControlKey(kmsg.DescribeShareGroupOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		return nil, nil, true // no answer
	})
	state, err := client.Read(t.Context(), offsets.Query{Groups: []string{consumer, share}})
	if err != nil {
		t.Fatal(err)
	}
	if g := state.Group(consumer); !g.Totals().Lag.Known || !errors.Is(state.Group(share).Err, errNoShareState) {
		t.Errorf("the consumer group is read as %+v, and the share group fails with %v", g, state.Group(share).Err)
	}
}
