package kafka

import (
	"cmp"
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
	for _, commits := range g.commits {
		count += len(commits.Partitions)
	}
	g.Positions = make([]offsets.Position, 0, count)
	slices.SortFunc(g.commits, func(a, b topicCommits) int { return strings.Compare(a.Topic, b.Topic) })
	for _, commits := range g.commits {
		g.placeTopic(state, commits, owners)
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
	case g.State == offsets.Dead && len(g.Positions) > 0: // created after it was listed, or stopped on Event Hubs
		g.State = offsets.Empty
	}
	return g.Group
}

func (g *fetchedGroup) sortMembers() {
	slices.SortFunc(g.Members, func(a, b offsets.Member) int {
		return cmp.Or(strings.Compare(a.ClientID, b.ClientID), strings.Compare(a.ID, b.ID))
	})
}

func (g *fetchedGroup) placeTopic(state *offsets.ClusterState, commits topicCommits, owners map[offsets.Partition]*offsets.Member) {
	var logs []offsets.Log
	if topic := state.Topics[commits.Topic]; topic != nil {
		logs = topic.Logs
	}
	slices.SortFunc(commits.Partitions, func(a, b partitionCommit) int { return cmp.Compare(a.Partition, b.Partition) })
	for i := range commits.Partitions {
		commit := &commits.Partitions[i]
		if id := commit.Partition; id >= 0 && int(id) < len(logs) {
			g.place(&logs[id], commit, owners)
		} else {
			g.place(state.Log(offsets.Partition{Topic: commits.Topic, ID: id}), commit, owners)
		}
	}
}

// place adds the position for one commit, and takes its partition out of owners.
func (g *fetchedGroup) place(log *offsets.Log, commit *partitionCommit, owners map[offsets.Partition]*offsets.Member) {
	if err := codeError(sarama.KError(commit.ErrorCode)); err != nil {
		g.fail(err)
		return
	}
	position := offsets.Position{Log: log, Owner: owners[log.Partition], Negative: commit.Offset < 0 && g.Type != offsets.Share}
	if commit.Offset >= 0 {
		position.Commit = offsets.Some(offsets.Commit{Offset: commit.Offset, Metadata: metadataOf(commit), Epoch: commit.LeaderEpoch})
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
