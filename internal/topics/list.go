package topics

import (
	"cmp"
	"context"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/overview"
)

// Query chooses a page of topics.
type Query struct {
	overview.TopicFilter
	Unread bool // only those that no group reads; they come with their sizes
	Sizes  bool // with their sizes on disk, the largest first
}

// List lists topics as they were last read. It asks Kafka only for sizes.
func (s Service) List(ctx context.Context, q Query) overview.TopicList {
	whole := s.cluster.Monitor.View() // a topic that only hidden groups read is not unread
	seen := whole.Within(s.caller.Rights)
	matching := seen.MatchTopics(q.TopicFilter)
	list := overview.TopicList{Unread: q.Unread, Measured: q.Unread || q.Sizes}
	if q.Unread {
		read := whole.ReadTopics()
		// Kafka hides the commits on a topic that it denies us.
		matching = slices.DeleteFunc(matching, func(t *offsets.Topic) bool { return read[t.Name] || t.Err != nil })
		list.UnknownReaders = whole.UnknownReaders()
	}
	var usage map[string]offsets.DiskUsage
	if list.Measured && len(matching) > 0 {
		usage = s.cluster.Kafka.DiskUsage(ctx, whole.Topics)
		slices.SortStableFunc(matching, func(a, b *offsets.Topic) int {
			return cmp.Compare(usage[b.Name].Bytes.Value, usage[a.Name].Bytes.Value)
		})
		for _, t := range matching {
			list.AddUsage(usage[t.Name])
		}
	}
	list.Total = len(matching)
	for _, t := range q.Page(matching) {
		topic := seen.DescribeWithin(whole, t)
		topic.Disk = usage[t.Name]
		list.Topics = append(list.Topics, topic)
	}
	return list
}
