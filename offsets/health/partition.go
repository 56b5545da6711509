package health

import (
	"cmp"
	"time"

	"tidemark/offsets"
)

// PartitionState is what the reads so far have shown of one position.
type PartitionState struct {
	Moved          Millis        // the commit last changed no sooner than this
	Waiting        Millis        // since when a record has been unread, with the group running and the commit standing still
	Oldest         Millis        // when the oldest unread record was written
	ScannedTo      int64         // the commit is followed by nothing but markers and aborted records up to this offset
	Delivered      int32         // the position's, without the records that happened to be written during a read
	CommitInterval time.Duration // how long it has lately waited between commits, if that is long

	Unread bool // some record may be left
	Losing bool // retention deleted records that the group had yet to read
	Exact  bool // Oldest was read from the record

	commitUnchanged   bool   // the commit is where the last read found it
	unsubscribed      bool   // the group runs, but no longer reads the topic
	behindOpenTxn     bool   // an open transaction holds the oldest unread record back
	probeFailed       bool   // the log could not be read
	awaitsFirstCommit bool   // the position has no commit, and ScannedTo started at the log end
	paused            Millis // how long it had waited when the group stopped
	probedAt          int64  // the offset that the flags from a probe hold for
}

// Age returns how old the oldest unread record is: 0 if there is none.
func (t *PartitionState) Age(p *offsets.Position, now Millis) offsets.Maybe[time.Duration] {
	switch {
	case !p.Lag().Known || t.Unread && t.Oldest == 0:
		return offsets.Maybe[time.Duration]{}
	case !t.Unread:
		return offsets.Some[time.Duration](0)
	}
	return offsets.Some(max(now.Sub(t.Oldest), time.Millisecond)) // a producer's clock may be ahead of ours
}

// Estimated reports whether the age comes from a timeline, and not from the record. A share group's may be too low even then:
// Kafka tells how many records past the start offset are done, but not which, and the first ones are taken for those.
func (t *PartitionState) Estimated() bool {
	return t.Unread && t.Oldest != 0 && (!t.Exact || t.Delivered > 0)
}

// stallTimeout is how long a record may wait before the partition counts as stalled.
func (t *PartitionState) stallTimeout() time.Duration {
	return max(minStallTimeout, 3*t.CommitInterval)
}

// waited returns how long a record has waited with the commit standing still.
func (t *PartitionState) waited(now Millis) time.Duration {
	if t.Waiting == 0 {
		return 0
	}
	return now.Sub(t.Waiting)
}

// carryOver carries a state over to the next read of its position, which came after the time since.
func (t PartitionState) carryOver(pair offsets.Pair, since Millis) PartitionState {
	if pair.Was.Log != nil && offsets.OffsetOf(pair.Was.Commit) == offsets.OffsetOf(pair.Is.Commit) {
		t.commitUnchanged = true
		t.followDelivered(pair)
		return t
	}
	next := PartitionState{Moved: since, Delivered: pair.Is.Delivered}
	if gap := max(t.waited(since), t.CommitInterval/2); gap > minStallTimeout/3 {
		next.CommitInterval = gap.Truncate(time.Second)
	}
	return next
}

// followDelivered takes a read in which a share group's start offset has stood still. Position.Delivered then jitters on a busy topic,
// and a probe of one offset would never confirm a stall. So it is believed to have risen only if the broker's lag shows progress.
func (t *PartitionState) followDelivered(pair offsets.Pair) {
	delivered := pair.Is.Delivered
	if delivered == t.Delivered || !pair.Is.Lag().Known {
		return
	}
	switch lag := pair.Is.Lag().Value; {
	case delivered < t.Delivered:
		t.Delivered, t.ScannedTo = delivered, 0
	case lag == 0 || lag < pair.Was.Lag().Value:
		t.Delivered = delivered
	}
}

// unreadFrom is the offset before which no record is unread.
func (t *PartitionState) unreadFrom(p *offsets.Position) int64 {
	return max(p.Commit.Value.Offset+int64(t.Delivered), t.ScannedTo)
}

// Probe asks for the first record from an offset on.
type Probe struct {
	offsets.Partition
	TopicID string
	Offset  int64
}

// ProbeResult answers a probe. Aborted records count for nothing, since a consumer may never commit past them.
type ProbeResult struct {
	Found     bool      // there is a record, at Offset
	Offset    int64     // or else, where the search ended
	Time      time.Time // of the record; zero if it has none
	InOpenTxn bool      // the record starts a transaction that is still open
	Failed    bool
}

// probe returns where the position's first unread record is to be looked for.
func (t *PartitionState) probe(p *offsets.Position) Probe {
	return Probe{p.Log.Partition, p.Log.TopicID, p.Log.Watermarks.Value.Clamp(t.unreadFrom(p))}
}

// follows reports whether it is known from where the position's records are unread.
func (t *PartitionState) follows(p *offsets.Position) bool {
	return p.Log.Watermarks.Known && (p.Commit.Known || t.awaitsFirstCommit)
}

// unreadOffsets is the lag or, before the first commit, what has arrived since the wait for one began.
func (t *PartitionState) unreadOffsets(p *offsets.Position) int64 {
	if p.Commit.Known {
		return p.Lag().Value
	}
	return p.Log.Watermarks.Value.End - t.probe(p).Offset
}

// awaitFirstCommit starts counting the records of a position that has no commit. Those that arrive from now on are unread
// whatever the consumer's reset policy is.
func (t *PartitionState) awaitFirstCommit(p *offsets.Position) {
	if !p.Commit.Known && p.Log.Watermarks.Known && !t.awaitsFirstCommit {
		t.awaitsFirstCommit, t.ScannedTo = true, p.Log.Watermarks.Value.End
	}
}

// update brings the state up to date with its log, and with the result of a probe if there is one for it.
func (t *PartitionState) update(p *offsets.Position, running bool, timeline Timeline, probed map[Probe]ProbeResult, now Millis) {
	if !t.follows(p) {
		return
	}
	watermarks, probe := p.Log.Watermarks.Value, t.probe(p)
	overtaken := watermarks.Start > t.unreadFrom(p)
	// A running group may have committed after its commits were read, and then purged the log, as Streams does.
	t.Losing = overtaken && p.Commit.Known && !t.unsubscribed && (t.commitUnchanged || !running)
	if t.probedAt != probe.Offset {
		t.Exact, t.behindOpenTxn, t.probeFailed = false, false, false
	}
	if result, found := probed[probe]; found {
		if t.behindOpenTxn && !result.InOpenTxn {
			t.Waiting = 0
		}
		if !result.Failed && !overtaken {
			t.ScannedTo = result.Offset
			probe = t.probe(p)
		}
		t.probedAt, t.behindOpenTxn, t.probeFailed = probe.Offset, result.InOpenTxn, result.Failed
		t.Exact = result.Found
		if t.Exact {
			t.Oldest = MillisOf(result.Time)
		}
	}
	t.Unread = probe.Offset < watermarks.End
	switch {
	case !t.Unread:
		t.Oldest = 0
	case t.Exact:
	case overtaken:
		t.Oldest = timeline.date(probe.Offset, watermarks.End, now)
	default: // history may remember a date that the timeline does not reach back to
		t.Oldest = cmp.Or(timeline.date(probe.Offset, watermarks.End, now), t.Oldest)
	}
	switch {
	case !t.Unread || t.unsubscribed:
		t.Waiting, t.paused = 0, 0
	case !running && t.Waiting != 0: // a consumer that crashes on a record leaves, and comes back to it
		t.Waiting, t.paused = 0, now-t.Waiting
	case running && t.Waiting == 0:
		t.Waiting, t.paused = now-min(t.paused, Millis((t.stallTimeout()-minStallTimeout/6).Milliseconds())), 0
	}
}

// Stalled reports whether a record has waited too long, which takes a probe: what is left may be only markers.
func (t *PartitionState) Stalled(p *offsets.Position, now Millis) bool {
	switch waited := t.waited(now); {
	case waited < t.stallTimeout():
		return false
	case t.behindOpenTxn:
		return waited > longestTransaction
	}
	return t.Exact || t.probeFailed && t.unreadOffsets(p) > fewOffsets
}
