package commitlog

import (
	"slices"
	"time"

	"tidemark/offsets"
)

// maxPartitionID bounds the memory that one record can claim. No topic has that many partitions.
const maxPartitionID = 1 << 20

// maxReusedSteps keeps a partition from holding on to the memory that a replay took.
const maxReusedSteps = 1024

// Log replays one partition of the log. It must be given every record from the log start on, since a record holds only what
// came after it. Those before the place from which it is followed merely bring it up to date.
type Log struct {
	Next int64 // the offset that is to be read next

	followFrom int64
	resuming   bool // it goes on from an earlier run, and has not caught up yet
	compacted  bool // records are missing from what it has yet to catch up with
	groups     map[string]*group
	txns       map[int64][]Record // the commits of open transactions, by producer
	touched    map[string]bool    // the groups whose times have not been taken since they changed
	timesTaken bool
	emptied    []string  // the groups that were last left with nothing, oldest first
	latest     time.Time // of the last commit

	news         News
	steps        []Step // of all its changes; reused, since a consumer without membership makes one for each commit
	changeBatch  int64  // that the last change came from, while the next record may belong to it too; or else -1
	changedFirst int64  // the offset of the first record that this change took in
	memberBatch  int64  // the same for the last rebalance
}

// News is what some records brought.
type News struct {
	Changes    []Change    // but not members' ordinary progress
	Rebalances []Rebalance // only from the place on
	Unknown    int         // records from the place on
	Compacted  bool        // some from the place on are missing
}

// NewLog returns a log that is read from its start, and followed from an offset on.
func NewLog(start, followFrom int64, resuming bool) *Log {
	l := &Log{
		Next: min(start, followFrom), followFrom: followFrom, resuming: resuming, changeBatch: -1, memberBatch: -1,
		groups: map[string]*group{}, txns: map[int64][]Record{}, touched: map[string]bool{},
	}
	l.SkipTo(start)
	return l
}

// Place returns the offset from which a later run is to follow the log.
func (l *Log) Place() int64 { return max(l.Next, l.followFrom) }

// SkipTo notes that the log has no record between the last one and an offset.
func (l *Log) SkipTo(offset int64) {
	if offset > l.Place() {
		l.compacted, l.news.Compacted = true, true
	}
	l.Next = max(l.Next, offset)
}

// CaughtUp notes that the log's end has been reached.
func (l *Log) CaughtUp() { l.resuming, l.compacted = false, false }

// TakeNews returns what the records since the last call have brought. The steps of its changes are valid until the next Apply.
func (l *Log) TakeNews() News {
	news := l.news
	l.news, l.changeBatch, l.memberBatch = News{}, -1, -1
	l.steps = l.steps[:0]
	if cap(l.steps) > maxReusedSteps {
		l.steps = nil
	}
	return news
}

// Apply takes in the next record.
func (l *Log) Apply(r *Record) {
	l.SkipTo(r.Offset)
	l.Next = r.Offset + 1
	switch r.Kind {
	case Unknown:
		if r.Offset >= l.followFrom {
			l.news.Unknown++
		}
	case Irrelevant:
	case Commit:
		if r.Producer.Known {
			l.txns[r.Producer.Value] = append(l.txns[r.Producer.Value], *r)
		} else {
			l.commit(r, r)
		}
	case TxnCommitted:
		for i := range l.txns[r.Producer.Value] {
			l.commit(&l.txns[r.Producer.Value][i], r)
		}
		delete(l.txns, r.Producer.Value)
	case TxnAborted:
		delete(l.txns, r.Producer.Value)
	case Generation, Member, Epoch:
		l.changeBatch = -1
		l.changeMembers(r)
	}
	if r.Tombstone && l.groups[r.Group] != nil {
		l.noteIfEmptied(r.Group)
	}
}

func (l *Log) group(name string) *group {
	g := l.groups[name]
	if g == nil {
		g = &group{topics: map[string][]entry{}}
		l.groups[name] = g
	}
	l.touched[name] = true
	return g
}

// commit makes a commit count at a record: its own, or the marker of its transaction.
func (l *Log) commit(r, at *Record) {
	if r.Partition.ID < 0 || r.Partition.ID > maxPartitionID {
		return
	}
	g := l.group(r.Group)
	e := g.entry(r.Partition)
	if e.logOffset > r.Offset { // a commit that came while the transaction was open beats it
		return
	}
	step := Step{
		Partition: r.Partition, TopicID: r.TopicID, From: e.commit, FromTime: time.UnixMilli(e.changedAt), FromOutside: e.fromOutside,
		NeverSeen: e.committedAt == 0 && l.resuming && at.Offset >= l.followFrom,
	}
	if r.Tombstone {
		step.ExpiryClock = g.expiryClock(e)
	} else if r.Commit.Offset >= 0 { // consumers take a negative one for none
		step.To = offsets.Some(r.Commit)
	}
	outside := g.size() == 0 && !r.Producer.Known
	remarkable := step.Backward() || !step.To.Known || step.FromOutside || step.NeverSeen
	if outside && !r.Tombstone || remarkable && (step.Moved() || r.Tombstone && step.NeverSeen) {
		l.addStep(g, e, step, r, at)
	}
	g.setCommit(e, step.To)
	e.logOffset, e.committedAt, l.latest = r.Offset, max(at.Time.UnixMilli(), 1), at.Time
	if step.Moved() {
		e.changedAt, e.fromOutside = e.committedAt, outside
	}
}

func (l *Log) addStep(g *group, e *entry, step Step, r, at *Record) {
	l.steps = append(l.steps, step)
	lastSteps := func(n int) []Step { return slices.Clip(l.steps[len(l.steps)-n:]) }
	if n := len(l.news.Changes) - 1; n >= 0 && l.changeBatch == at.Batch {
		// A batch can hold several requests. Each has one time for all its commits, and names a partition once.
		last := &l.news.Changes[n]
		sameTime := r.Tombstone || last.Time.Equal(at.Time)
		sameWay := last.Steps[0].ExpiryClock.IsZero() != r.Tombstone
		if last.Group == r.Group && sameTime && sameWay && (e.committedAt == 0 || e.logOffset < l.changedFirst) {
			last.Steps = lastSteps(len(last.Steps) + 1)
			return
		}
	}
	l.changeBatch, l.changedFirst = at.Batch, r.Offset
	l.news.Changes = append(l.news.Changes, Change{
		Group: r.Group, Time: at.Time, LogOffset: r.Offset, Steps: lastSteps(1),
		Members: g.allMembers(), HadMembers: g.hadMembers, Transactional: r.Producer.Known,
		Recorded: at.Offset < l.followFrom, Compacted: l.compacted,
	})
}

// TakeTimes returns the times of the groups that have changed since the last call. It forgets those that have nothing left.
func (l *Log) TakeTimes() []CommitTimes {
	all := make([]CommitTimes, 0, len(l.touched))
	for name := range l.touched {
		g := l.groups[name]
		if g == nil || g.empty() {
			delete(l.groups, name)
			all = append(all, CommitTimes{Group: name})
			continue
		}
		g.forgetDeletedTopics(l.latest)
		all = append(all, g.commitTimes(name))
	}
	l.touched, l.timesTaken, l.emptied = map[string]bool{}, true, nil
	return all
}
