package commitlog

import (
	"maps"
	"slices"
	"time"
)

const (
	// maxEmptied is how many groups with nothing left a partition's log remembers between two calls of TakeTimes. One of them
	// may come back, and its commits must not be taken for ones whose earlier records were compacted.
	maxEmptied = 500
	// deletedTopicLife is how long a group's deleted commits on a topic are remembered, for the plan that may have deleted them.
	deletedTopicLife = 24 * time.Hour
)

// empty reports whether Kafka keeps nothing of the group.
func (g *group) empty() bool { return g.commits == 0 && g.size() == 0 && !g.hadMembers }

// noteIfEmptied is called after each tombstone. It keeps the memory of a long replay to that of the groups which exist at one time.
func (l *Log) noteIfEmptied(name string) {
	if !l.groups[name].empty() {
		return
	}
	if l.emptied = append(l.emptied, name); len(l.emptied) <= maxEmptied {
		return
	}
	oldest := l.emptied[0]
	l.emptied = l.emptied[1:]
	if g := l.groups[oldest]; g != nil && g.empty() {
		delete(l.groups, oldest)
		if !l.timesTaken { // so nobody has to be told that it has gone
			delete(l.touched, oldest)
		}
	}
}

// forgetDeletedTopics keeps a group that lasts from growing with every topic that it has ever read.
func (g *group) forgetDeletedTopics(now time.Time) {
	matters := func(e entry) bool { return e.commit.Known || now.Sub(time.UnixMilli(e.committedAt)) < deletedTopicLife }
	maps.DeleteFunc(g.topics, func(_ string, entries []entry) bool { return !slices.ContainsFunc(entries, matters) })
}
