package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
)

// BenchmarkFollowCommits takes half a second of a busy cluster through the decoder, the log and the classifier:
// 200 groups without members, which commit 50 partitions each.
func BenchmarkFollowCommits(b *testing.B) {
	const groups, commits = 200, 50
	var keys, values [][]byte
	now := time.Now()
	for n := range groups * commits {
		topic := n / (commits / 2)
		key := kmsg.OffsetCommitKey{
			Version: 1, Group: fmt.Sprint("group-", n/commits), Topic: fmt.Sprint("topic-", topic), Partition: int32(n % 25),
		}
		value := kmsg.OffsetCommitValue{Version: 4, Offset: 7, CommitTimestamp: now.UnixMilli(), TopicID: [16]byte{1, byte(topic)}}
		keys, values = append(keys, key.AppendTo(nil)), append(values, value.AppendTo(nil))
	}
	logs, classifier := make([]*commitlog.Log, 50), change.NewLogClassifier(10*time.Second, nil)
	for i := range logs {
		logs[i] = commitlog.NewLog(0, 0, false)
	}
	var r commitlog.Record
	b.ReportAllocs()
	for b.Loop() {
		var pending []commitlog.Change
		for i, log := range logs {
			share := len(keys) / len(logs)
			for n := i * share; n < (i+1)*share; n++ {
				r = commitlog.Record{Offset: log.Next, Batch: log.Next - int64(n%commits)}
				decodeCoordinatorRecord(keys[n], values[n], &r)
				log.Apply(&r)
			}
			pending = append(pending, log.TakeNews().Changes...)
		}
		for i := range pending {
			classifier.Needs(&pending[i])
		}
		classifier.Classify(pending, &change.Evidence{}, now)
	}
}
