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

// fetchCommits reads every commit of some groups: in one request, if the broker is 3.0 or later.
func fetchCommits(b *conn, groups batch, strict bool) (failures, error) {
	var answers []sarama.OffsetFetchResponseGroup
	if version := b.versions[offsetFetchKey]; version >= 8 {
		request := &sarama.OffsetFetchRequest{Version: 8, RequireStable: strict}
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
			response, err := b.FetchOffset(&sarama.OffsetFetchRequest{Version: version, ConsumerGroup: name, RequireStable: strict && version == 7})
			if err != nil {
				return nil, err
			}
			answers = append(answers, sarama.OffsetFetchResponseGroup{GroupId: name, Blocks: response.Blocks, Err: response.Err})
		}
	}

	failed := make(failures, len(groups))
	for name := range groups {
		failed[name] = errLeftOut
	}
	for _, answer := range answers {
		g := groups[answer.GroupId]
		if g == nil {
			continue
		}
		g.commits, g.Pending = answer.Blocks, answer.Err == sarama.ErrUnstableOffsetCommit
		if failed[g.Name] = codeError(answer.Err); g.Pending || answer.Err == sarama.ErrGroupIDNotFound {
			failed[g.Name] = nil
		}
	}
	return failed, nil
}

// assemble joins the group's commits and owners with the reading's logs.
func (g *fetchedGroup) assemble(reading *offsets.Reading) offsets.Group {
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
		if topic := reading.Topics[name]; topic != nil { // most groups have every partition, and need no sorting
			for ; next < min(len(topic.Logs), len(blocks)) && blocks[int32(next)] != nil; next++ {
				g.place(&topic.Logs[next], blocks[int32(next)], owners)
			}
		}
		if next < len(blocks) {
			for _, id := range slices.Sorted(maps.Keys(blocks))[next:] {
				g.place(reading.Log(offsets.Partition{Topic: name, ID: id}), blocks[id], owners)
			}
		}
	}
	if len(owners) > 0 {
		for p, owner := range owners {
			g.Positions = append(g.Positions, offsets.Position{Log: reading.Log(p), Owner: owner})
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
	switch {
	case block.Err == sarama.ErrUnstableOffsetCommit:
		g.Pending = true
	case block.Err != sarama.ErrNoError:
		g.fail(block.Err)
	case block.Offset >= 0:
		commit := offsets.Commit{Offset: block.Offset, Metadata: block.Metadata, Epoch: block.LeaderEpoch}
		g.Positions = append(g.Positions, offsets.Position{Log: log, Commit: offsets.Some(commit), Owner: owners[log.Partition]})
		delete(owners, log.Partition)
	}
}
