package commitlog

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
)

// group is what the log's records so far say of one group.
type group struct {
	topics     map[string][]entry // by partition
	commits    int                // how many of those entries have one
	classic    []offsets.Member
	members    map[string]offsets.Member // of the newer protocols, by id
	hadMembers bool
	emptySince time.Time // zero unless it is a classic group whose members have all left
}

// entry is the latest commit on one partition.
type entry struct {
	commit      offsets.Maybe[offsets.Commit]
	logOffset   int64
	committedAt int64 // in Unix milliseconds; 0 if there has been no record
	changedAt   int64 // when the offset last became another
	fromOutside bool  // and the group had no members then
}

func (g *group) entry(p offsets.Partition) *entry {
	entries := g.topics[p.Topic]
	if missing := int(p.ID) + 1 - len(entries); missing > 0 {
		entries = append(entries, make([]entry, missing)...)
		g.topics[p.Topic] = entries
	}
	return &entries[p.ID]
}

func (g *group) setCommit(e *entry, commit offsets.Maybe[offsets.Commit]) {
	switch {
	case commit.Known && !e.commit.Known:
		g.commits++
	case !commit.Known && e.commit.Known:
		g.commits--
	}
	e.commit = commit
}

func (g *group) size() int { return len(g.classic) + len(g.members) }

func (g *group) allMembers() []offsets.Member {
	all := slices.AppendSeq(slices.Clone(g.classic), maps.Values(g.members))
	slices.SortFunc(all, func(a, b offsets.Member) int { return cmp.Compare(a.ID, b.ID) })
	return all
}

// expiryClock returns from when Kafka counts towards deleting a commit of the stopped group.
func (g *group) expiryClock(e *entry) time.Time {
	return cmp.Or(g.emptySince, time.UnixMilli(e.committedAt))
}

// CommitTimes is when a group last committed.
type CommitTimes struct {
	Group       string
	Topics      map[string][]int64 // by partition, in Unix milliseconds; 0 where it has no commit. It is empty for a group that has none.
	ExpiryClock time.Time          // from when Kafka counts towards deleting its first commit; zero while it has members
}

// Activity is what the log tells of one group, beside its events.
type Activity struct {
	Times CommitTimes
	Churn string // warns of a group that keeps rebalancing
}

// On returns when the group last committed on a partition, or the zero time.
func (t CommitTimes) On(p offsets.Partition) time.Time {
	if times := t.Topics[p.Topic]; p.ID >= 0 && int(p.ID) < len(times) && times[p.ID] != 0 {
		return time.UnixMilli(times[p.ID])
	}
	return time.Time{}
}

func (g *group) commitTimes(name string) CommitTimes {
	t := CommitTimes{Group: name, Topics: map[string][]int64{}}
	for topic, entries := range g.topics {
		for id := range entries {
			e := &entries[id]
			if !e.commit.Known {
				continue
			}
			if t.Topics[topic] == nil {
				t.Topics[topic] = make([]int64, len(entries))
			}
			t.Topics[topic][id] = e.committedAt
			if clock := g.expiryClock(e); g.size() == 0 && (t.ExpiryClock.IsZero() || clock.Before(t.ExpiryClock)) {
				t.ExpiryClock = clock
			}
		}
	}
	return t
}
