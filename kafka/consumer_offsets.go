package kafka

import (
	"maps"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets/reset"
)

// consumerOffsets is the offsetAPI of the groups that commit to __consumer_offsets: OffsetFetch, OffsetCommit and OffsetDelete.
type consumerOffsets struct{}

func (consumerOffsets) fetch(b *conn, groups groupSet, requireStable bool) (failures, error) {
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
	if version := b.versions[kmsg.OffsetFetch.Int16()]; version >= 8 {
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
			response, err := b.FetchOffset(&sarama.OffsetFetchRequest{
				Version: version, ConsumerGroup: name, RequireStable: requireStable && version == 7,
			})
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

func (consumerOffsets) commit(b *conn, rows []*reset.Move) (codes, error) {
	request := &sarama.OffsetCommitRequest{
		Version: 8, ConsumerGroup: rows[0].Group, ConsumerGroupGeneration: sarama.GroupGenerationUndefined, RetentionTime: -1,
	}
	for _, m := range rows {
		request.AddBlockWithLeaderEpoch(m.Topic, m.ID, m.To.Value.Offset, m.To.Value.Epoch, 0, m.To.Value.Metadata)
	}
	response, err := b.CommitOffset(request)
	if err != nil {
		return codes{}, err
	}
	return codes{partitions: response.Errors}, nil
}

func (consumerOffsets) delete(b *conn, rows []*reset.Move) (codes, error) {
	request := &sarama.DeleteOffsetsRequest{Group: rows[0].Group}
	for _, m := range rows {
		request.AddPartition(m.Topic, m.ID)
	}
	response, err := b.DeleteOffsets(request)
	if err != nil {
		return codes{}, err
	}
	return codes{whole: response.ErrorCode, partitions: response.Errors}, nil
}
