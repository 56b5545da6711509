package kafka

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
	"tidemark/offsets/reset"
)

var errNoShareState = errors.New("its start offsets did not come in time")

// A request for start offsets is given up after firstShareWait, which leaves a page time for another. Each later try waits twice as long.
const (
	firstShareWait = 500 * time.Millisecond
	shareTries     = 4
)

// noStartOffset is the start offset of a partition on which no record has been acknowledged yet.
const noStartOffset = -1

// shareOffsets is the offsetAPI of share groups, whose start offsets live in __share_group_state:
// DescribeShareGroupOffsets, AlterShareGroupOffsets and DeleteShareGroupOffsets.
type shareOffsets struct{}

// fetch asks for one group at a time. To work out a group's lag the broker asks the partitions' leaders, and where two such questions
// meet, Kafka 4.4 holds one back for seconds. It has no use for requireStable, since no transaction can hold a start offset.
func (shareOffsets) fetch(b *conn, groups groupSet, _ bool) (failures, error) {
	failed := make(failures, len(groups))
	for name := range groups {
		failed[name] = errNoShareState
	}
	for name, g := range groups {
		request := &kmsg.DescribeShareGroupOffsetsRequest{Version: 1, Groups: []kmsg.DescribeShareGroupOffsetsRequestGroup{{GroupID: name}}}
		var response kmsg.DescribeShareGroupOffsetsResponse
		switch err := b.sendWithin(firstShareWait<<g.heldBack, request, &response); {
		case timedOut(err): // it waits for other brokers, so this must not count as its own time-out, which fails all its groups
			b.close()
			return failed, nil
		case err != nil:
			return nil, err
		case len(response.Groups) != 1:
			failed[name] = errNotInResponse
		default:
			failed[name] = g.takeStartOffsets(response.Groups[0])
		}
	}
	return failed, nil
}

// takeStartOffsets fills in the group's commits, and the lags that the broker has worked out.
func (g *fetchedGroup) takeStartOffsets(answer kmsg.DescribeShareGroupOffsetsResponseGroup) error {
	g.commits, g.lags = nil, map[offsets.Partition]int64{}
	for _, topic := range answer.Topics {
		commits := topicCommits{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			if err := codeError(sarama.KError(p.ErrorCode)); err != nil {
				return err
			}
			// The leader epoch in the answer is that of the partition's leader, not of the offset, and cannot be written.
			commit := partitionCommit{Partition: p.Partition, Offset: p.StartOffset, LeaderEpoch: offsets.NoEpoch}
			commits.Partitions = append(commits.Partitions, commit)
			if p.Lag >= 0 {
				g.lags[offsets.Partition{Topic: topic.Topic, ID: p.Partition}] = p.Lag
			}
		}
		g.commits = append(g.commits, commits)
	}
	return codeError(sarama.KError(answer.ErrorCode))
}

// applyLags makes the lag of a share group's positions the broker's, once the log ends are known.
func (g *fetchedGroup) applyLags() {
	if len(g.lags) == 0 {
		return
	}
	for i := range g.Positions {
		p := &g.Positions[i]
		if lag, given := g.lags[p.Log.Partition]; given && p.Lag().Known {
			p.Delivered = int32(min(max(p.Log.End().Value-p.Commit.Value.Offset-lag, 0), math.MaxInt32))
		}
	}
}

// commit sets each row's target, or clears its start offset if it is to be deleted.
func (shareOffsets) commit(b *conn, rows []*reset.Move) (codes, error) {
	request := &kmsg.AlterShareGroupOffsetsRequest{GroupID: rows[0].Group}
	for run := range offsets.Runs(rows, topicOfRow) {
		topic := kmsg.AlterShareGroupOffsetsRequestTopic{Topic: run[0].Topic}
		for _, m := range run {
			partition := kmsg.AlterShareGroupOffsetsRequestTopicPartition{Partition: m.ID, StartOffset: m.To.Value.Offset}
			if m.Delete {
				partition.StartOffset = noStartOffset
			}
			topic.Partitions = append(topic.Partitions, partition)
		}
		request.Topics = append(request.Topics, topic)
	}
	var response kmsg.AlterShareGroupOffsetsResponse
	if err := b.send(request, &response); err != nil {
		return codes{}, err
	}
	answer := codes{whole: sarama.KError(response.ErrorCode)}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			answer.set(topic.Topic, p.Partition, p.ErrorCode)
		}
	}
	return answer, nil
}

// delete takes no partition but those of the rows. DeleteShareGroupOffsets works on whole topics, so it serves only if the group
// lists no other partition of theirs. Otherwise the start offsets are cleared one by one, and the partitions stay listed.
func (api shareOffsets) delete(b *conn, rows []*reset.Move) (codes, error) {
	g := &fetchedGroup{Name: rows[0].Group, heldBack: shareTries - 1} // the writer retries, so each try is a last one
	failed, err := api.fetch(b, groupSet{g.Name: g}, true)
	if err = cmp.Or(err, failed[g.Name]); err != nil {
		return codes{}, unsentError{err}
	}
	request := &kmsg.DeleteShareGroupOffsetsRequest{GroupID: g.Name}
	for run := range offsets.Runs(rows, topicOfRow) {
		if g.listsOthersThan(run) {
			return api.commit(b, rows)
		}
		request.Topics = append(request.Topics, kmsg.DeleteShareGroupOffsetsRequestTopic{Topic: run[0].Topic})
	}
	var response kmsg.DeleteShareGroupOffsetsResponse
	if err := b.send(request, &response); err != nil {
		return codes{}, err
	}
	answer := codes{whole: sarama.KError(response.ErrorCode), topics: map[string]sarama.KError{}}
	for _, topic := range response.Topics {
		answer.topics[topic.Topic] = sarama.KError(topic.ErrorCode)
	}
	return answer, nil
}

// listsOthersThan reports whether the group lists a partition of a topic besides those of some rows on it.
func (g *fetchedGroup) listsOthersThan(rows []*reset.Move) bool {
	inRows := make(map[int32]bool, len(rows))
	for _, m := range rows {
		inRows[m.ID] = true
	}
	other := func(commit partitionCommit) bool { return !inRows[commit.Partition] }
	return slices.ContainsFunc(g.commits, func(commits topicCommits) bool {
		return commits.Topic == rows[0].Topic && slices.ContainsFunc(commits.Partitions, other)
	})
}

func topicOfRow(m **reset.Move) string { return (*m).Topic }
