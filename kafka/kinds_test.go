package kafka

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

func TestOnlyShareGroupsAddRequestsToARead(t *testing.T) {
	fake, client, moves := planOnFake(t, 23)
	var mu sync.Mutex
	sent, askedFor := map[string]int{}, map[string]bool{}
	fake.Control(func(r kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		sent[kmsg.NameForKey(r.Key())]++
		if request, ok := r.(*kmsg.DescribeShareGroupOffsetsRequest); ok {
			askedFor[request.Groups[0].GroupID] = true
		}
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
		sent["DescribeShareGroupOffsets"] = len(askedFor)                                     // a slow answer is asked for again
		return fmt.Sprint(sent)
	}
	const others = "ListGroups:1 ListOffsets:2 Metadata:1 OffsetFetch:1"
	if got := write(moves[:20], offsets.Classic); got != "map[DescribeShareGroupOffsets:0 "+others+"]" {
		t.Errorf("without share groups, a read sends %s", got)
	}
	if got := write(moves[20:], offsets.Share); got != "map[DescribeShareGroupOffsets:3 "+others+" ShareGroupDescribe:1]" {
		t.Errorf("with them, it sends %s", got)
	}
}

func TestStartOffsetsThatAreHeldBackAreAskedForAgainAndHarmNoOtherGroup(t *testing.T) {
	t.Parallel()
	for silences, want := range map[int32]error{1: nil, math.MaxInt32: errNoShareState} {
		t.Run(fmt.Sprint(silences), func(t *testing.T) {
			t.Parallel()
			fake, client, moves := planOnFake(t, 2)
			consumer, share := moves[0].Group, moves[1].Group
			client.Write(t.Context(), moves, &offsets.ClusterState{Groups: []offsets.Group{{Name: share, Type: offsets.Share}}})
			var asked atomic.Int32
			fake.ControlKey(kmsg.DescribeShareGroupOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
				fake.KeepControl()
				return nil, nil, asked.Add(1) <= silences // handled, with no answer
			})
			state, err := client.Read(t.Context(), offsets.Query{Groups: []string{consumer, share}})
			if err != nil {
				t.Fatal(err)
			}
			if g := state.Group(consumer); !g.Totals().Lag.Known || !errors.Is(state.Group(share).Err, want) || asked.Load() > shareTries {
				t.Errorf("after %d requests, the share group has %v, and the other is %+v", asked.Load(), state.Group(share).Err, g)
			}
		})
	}
}
