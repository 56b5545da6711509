package kafka

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"tidemark/offsets"
)

const offsetFetchKey = 9

// fetchCommits reads every commit of some groups.
func fetchCommits(b *conn, groups groupSet, requireStable bool) (failures, error) {
	failed, err := offsetFetch(b, groups, requireStable)
	if err != nil || !requireStable {
		return failed, err
	}
	// With require_stable, Kafka hides a commit that an open transaction is about to replace. It is asked for again without.
	pending := groupSet{}
	for name, g := range groups {
		if failed[name] == nil && g.PendingTxnCommit {
			pending[name] = g
		}
	}
	if len(pending) == 0 {
		return failed, nil
	}
	failedAgain, err := offsetFetch(b, pending, false)
	maps.Copy(failed, failedAgain)
	return failed, err
}

// offsetFetch sends one request if the broker is 3.0 or later, and otherwise one for each group.
func offsetFetch(b *conn, groups groupSet, requireStable bool) (failures, error) {
	var answers []sarama.OffsetFetchResponseGroup
	if version := b.versions[offsetFetchKey]; version >= 8 {
		request := &sarama.OffsetFetchRequest{Version: 8, RequireStable: requireStable}
		for name := range groups {
			request.Groups = append(request.Groups, sarama.OffsetFetchRequestGroup{GroupId: name})
		}
		response, err := b.FetchOffset(request)
		if err != nil {
			return nil, err
		}
		answers = response.Groups
	} else {
		for name := range groups {
			response, err := b.FetchOffset(&sarama.OffsetFetchRequest{Version: version, ConsumerGroup: name, RequireStable: requireStable && version == 7})
			if err != nil {
				return nil, err
			}
			answers = append(answers, sarama.OffsetFetchResponseGroup{GroupId: name, Blocks: response.Blocks, Err: response.Err})
		}
	}

	failed := make(failures, len(groups))
	for name := range groups {
		failed[name] = errNotInResponse
	}
	for _, answer := range answers {
		g := groups[answer.GroupId]
		if g == nil {
			continue
		}
		g.commits, failed[g.Name] = answer.Blocks, codeError(answer.Err)
		if requireStable && unstable(answer) {
			g.PendingTxnCommit, failed[g.Name] = true, nil
		}
		if answer.Err == sarama.ErrGroupIDNotFound {
			failed[g.Name] = nil
		}
	}
	return failed, nil
}

// unstable reports whether an open transaction holds a commit of the group.
func unstable(answer sarama.OffsetFetchResponseGroup) bool {
	for _, blocks := range answer.Blocks {
		for _, block := range blocks {
			if block.Err == sarama.ErrUnstableOffsetCommit {
				return true
			}
		}
	}
	return answer.Err == sarama.ErrUnstableOffsetCommit
}

// assemble joins the group's commits and owners with the reading's logs.
func (g *fetchedGroup) assemble(state *offsets.ClusterState) offsets.Group {
	slices.SortFunc(g.Members, func(a, b offsets.Member) int {
		return cmp.Or(strings.Compare(a.ClientID, b.ClientID), strings.Compare(a.ID, b.ID))
	})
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
	if len(owners) > 0 {
		for p, owner := range owners {
			g.Positions = append(g.Positions, offsets.Position{Log: state.Log(p), Owner: owner})
		}
		slices.SortFunc(g.Positions, func(a, b offsets.Position) int { return a.Log.Compare(b.Log.Partition) })
	}
	switch {
	case g.err != nil:
		g.Positions = nil
		if g.State == offsets.Dead {
			g.State = ""
		}
	case g.State == offsets.Dead && len(g.Positions) > 0: // created after it was listed
		g.State = offsets.Empty
	}
	return g.Group
}

// place adds the position for one commit, and takes its partition out of owners.
func (g *fetchedGroup) place(log *offsets.Log, block *sarama.OffsetFetchResponseBlock, owners map[offsets.Partition]*offsets.Member) {
	if block.Err != sarama.ErrNoError {
		g.fail(block.Err)
		return
	}
	position := offsets.Position{Log: log, Owner: owners[log.Partition], Negative: block.Offset < 0}
	if !position.Negative {
		position.Commit = offsets.Some(offsets.Commit{Offset: block.Offset, Metadata: block.Metadata, Epoch: block.LeaderEpoch})
	}
	g.Positions = append(g.Positions, position)
	delete(owners, log.Partition)
}
