package testenv

import (
	"context"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CommitLog reads __consumer_offsets from its start.
type CommitLog struct {
	cluster *Cluster
	reader  *kgo.Client
}

// LoggedCommit is one record of it.
type LoggedCommit struct {
	Partition int32
	Offset    int64
	Time      time.Time // the coordinator's
}

// CommitLog returns a reader of the cluster's commits.
func (c *Cluster) CommitLog() *CommitLog {
	return &CommitLog{c, c.NewClient(kgo.ConsumeTopics("__consumer_offsets"), kgo.FetchMaxWait(500*time.Millisecond))}
}

// Of yields a group's commits in order, and passes over all others. It fails the test if a minute goes by.
func (l *CommitLog) Of(group string) iter.Seq[LoggedCommit] {
	return func(yield func(LoggedCommit) bool) {
		ctx, cancel := context.WithTimeout(l.cluster.t.Context(), time.Minute)
		defer cancel()
		for {
			fetches := l.reader.PollFetches(ctx)
			Check(l.cluster.t, fetches.Err())
			for record := range fetches.RecordsAll() {
				var key kmsg.OffsetCommitKey
				var value kmsg.OffsetCommitValue
				isCommit := key.ReadFrom(record.Key) == nil && key.Version <= 1 && value.ReadFrom(record.Value) == nil
				commit := LoggedCommit{key.Partition, value.Offset, time.UnixMilli(value.CommitTimestamp)}
				if isCommit && key.Group == group && !yield(commit) {
					return
				}
			}
		}
	}
}
