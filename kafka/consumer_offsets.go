package kafka

import (
	"maps"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets"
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

// batchedOffsetFetch is the version of OffsetFetch, from Kafka 3.0 on, that takes many groups.
const batchedOffsetFetch = 8

func offsetFetch(b *conn, groups groupSet, requireStable bool) (failures, error) {
	send := fetchAllAtOnce
	if b.versions[kmsg.OffsetFetch.Int16()] < batchedOffsetFetch {
		send = fetchOneByOne
	}
	answers, err := send(b, groups, requireStable)
	if err != nil {
		return nil, err
	}
	failed := make(failures, len(groups))
	for name := range groups {
		failed[name] = errNotInResponse
	}
	for _, answer := range answers {
		g, code := groups[answer.Group], sarama.KError(answer.ErrorCode)
		if g == nil {
			continue
		}
		g.commits, failed[g.Name] = answer.Topics, codeError(code)
		if code == sarama.ErrNoError || code == sarama.ErrGroupIDNotFound {
			g.answer, failed[g.Name] = sizeOf(answer.Topics), nil
		}
		if requireStable && unstable(answer) {
			g.PendingTxnCommit, failed[g.Name] = true, nil
		}
	}
	return failed, nil
}

func fetchAllAtOnce(b *conn, groups groupSet, requireStable bool) ([]kmsg.OffsetFetchResponseGroup, error) {
	request := &kmsg.OffsetFetchRequest{
		Version: batchedOffsetFetch, RequireStable: requireStable, Groups: make([]kmsg.OffsetFetchRequestGroup, 0, len(groups)),
	}
	for name := range groups {
		request.Groups = append(request.Groups, kmsg.OffsetFetchRequestGroup{Group: name})
	}
	var response kmsg.OffsetFetchResponse
	err := b.send(request, &response)
	return response.Groups, err
}

func fetchOneByOne(b *conn, groups groupSet, requireStable bool) (answers []kmsg.OffsetFetchResponseGroup, err error) {
	for name := range groups {
		var response kmsg.OffsetFetchResponse
		request := &kmsg.OffsetFetchRequest{Version: batchedOffsetFetch - 1, Group: name, RequireStable: requireStable}
		if err := b.send(request, &response); err != nil {
			return nil, err
		}
		answer := kmsg.OffsetFetchResponseGroup{Group: name, ErrorCode: response.ErrorCode}
		for _, topic := range response.Topics {
			commits := topicCommits{Topic: topic.Topic}
			for _, p := range topic.Partitions {
				commits.Partitions = append(commits.Partitions, partitionCommit(p))
			}
			answer.Topics = append(answer.Topics, commits)
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// sizeOf estimates the bytes that a group's commits take in an answer.
func sizeOf(topics []topicCommits) (size answerSize) {
	const perCommit = 20
	for _, topic := range topics {
		size.bytes += len(topic.Topic)
		for i := range topic.Partitions {
			size.bytes += perCommit + len(metadataOf(&topic.Partitions[i]))
		}
	}
	return size
}

func metadataOf(commit *partitionCommit) string {
	if commit.Metadata == nil {
		return ""
	}
	return *commit.Metadata
}

// unstable reports whether an open transaction holds a commit of the group.
func unstable(answer kmsg.OffsetFetchResponseGroup) bool {
	for _, topic := range answer.Topics {
		for i := range topic.Partitions {
			if sarama.KError(topic.Partitions[i].ErrorCode) == sarama.ErrUnstableOffsetCommit {
				return true
			}
		}
	}
	return sarama.KError(answer.ErrorCode) == sarama.ErrUnstableOffsetCommit
}

func (consumerOffsets) commit(b *conn, rows []*reset.Move) (codes, error) {
	var response kmsg.OffsetCommitResponse
	if err := b.send(commitRequest(rows), &response); err != nil {
		return codes{}, err
	}
	return commitCodes(&response), nil
}

// commitRequest commits from outside the group, which Kafka allows only while that is empty.
func commitRequest(rows []*reset.Move) *kmsg.OffsetCommitRequest {
	request := &kmsg.OffsetCommitRequest{Version: 8, Group: rows[0].Group, Generation: -1, RetentionTimeMillis: -1}
	for run := range offsets.Runs(rows, topicOfRow) {
		topic := kmsg.OffsetCommitRequestTopic{Topic: run[0].Topic, Partitions: make([]kmsg.OffsetCommitRequestTopicPartition, len(run))}
		for i, m := range run {
			to := &m.To.Value
			topic.Partitions[i] = kmsg.OffsetCommitRequestTopicPartition{
				Partition: m.ID, Offset: to.Offset, LeaderEpoch: to.Epoch, Metadata: &to.Metadata, Timestamp: -1,
			}
		}
		request.Topics = append(request.Topics, topic)
	}
	return request
}

func commitCodes(response *kmsg.OffsetCommitResponse) (answer codes) {
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			answer.set(topic.Topic, p.Partition, p.ErrorCode)
		}
	}
	return answer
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
