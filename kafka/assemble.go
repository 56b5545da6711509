package kafka

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

// assemble joins the group's commits and owners with the state's logs.
func (g *fetchedGroup) assemble(state *offsets.ClusterState) offsets.Group {
	g.sortMembers()
	if g.Type == offsets.Streams {
		g.disownAbsent(state)
	}
	owners, count := g.owners(), 0
	for _, blocks := range g.commits {
		count += len(blocks)
	}
	g.Positions = make([]offsets.Position, 0, count)
	for _, name := range slices.Sorted(maps.Keys(g.commits)) {
		blocks, next := g.commits[name], 0
		if topic := state.Topics[name]; topic != nil { // most groups have every partition, and need no sorting
			for ; next < min(len(topic.Logs), len(blocks)) && blocks[int32(next)] != nil; next++ {
				g.place(&topic.Logs[next], blocks[int32(next)], owners)
			}
		}
		if next < len(blocks) {
			for _, id := range slices.Sorted(maps.Keys(blocks))[next:] {
				g.place(state.Log(offsets.Partition{Topic: name, ID: id}), blocks[id], owners)
			}
		}
	}
	g.commits = nil // so that a read does not hold every commit twice
	if len(owners) > 0 {
		for p, owner := range owners {
			g.Positions = append(g.Positions, offsets.Position{Log: state.Log(p), Owner: owner})
		}
		slices.SortFunc(g.Positions, func(a, b offsets.Position) int { return a.Log.Compare(b.Log.Partition) })
	}
	switch {
	case g.Err != nil:
		g.Positions = nil
		if g.State == offsets.Dead {
			g.State = ""
		}
	case g.State == offsets.Dead && len(g.Positions) > 0: // created after it was listed
		g.State = offsets.Empty
	}
	return g.Group
}

func (g *fetchedGroup) sortMembers() {
	slices.SortFunc(g.Members, func(a, b offsets.Member) int {
		return cmp.Or(strings.Compare(a.ClientID, b.ClientID), strings.Compare(a.ID, b.ID))
	})
}

// place adds the position for one commit, and takes its partition out of owners.
func (g *fetchedGroup) place(log *offsets.Log, block *sarama.OffsetFetchResponseBlock, owners map[offsets.Partition]*offsets.Member) {
	if block.Err != sarama.ErrNoError {
		g.fail(block.Err)
		return
	}
	position := offsets.Position{Log: log, Owner: owners[log.Partition], Negative: block.Offset < 0 && g.Type != offsets.Share}
	if block.Offset >= 0 {
		position.Commit = offsets.Some(offsets.Commit{Offset: block.Offset, Metadata: block.Metadata, Epoch: block.LeaderEpoch})
	}
	g.Positions = append(g.Positions, position)
	delete(owners, log.Partition)
}

// owners gives a partition that several members share to the first of them.
func (g *fetchedGroup) owners() map[offsets.Partition]*offsets.Member {
	if len(g.Members) == 0 {
		return nil
	}
	owners := map[offsets.Partition]*offsets.Member{}
	for i := range slices.Backward(g.Members) {
		for _, p := range g.Members[i].Owns {
			owners[p] = &g.Members[i]
		}
	}
	return owners
}
