package health

import (
	"cmp"
	"time"

	"tidemark/offsets"
)

// Track is what the reads so far have shown of one position.
type Track struct {
	Moved   Millis        // the commit last changed no sooner than this
	Waiting Millis        // since when a record has been unread, with the group running and the commit standing still
	Oldest  Millis        // when the oldest unread record was written
	Clear   int64         // the commit is followed by nothing but markers and aborted records up to this offset
	Gap     time.Duration // how long it has lately waited between commits, if that is long

	Unread bool // some record may be left
	Losing bool // retention deleted records that the group had yet to read
	Exact  bool // Oldest was read from the record

	still     bool   // the commit is where the last read found it
	abandoned bool   // the group runs, but no longer reads the topic
	held      bool   // an open transaction holds the oldest unread record back
	unchecked bool   // the log could not be read
	counting  bool   // the position has no commit, and Clear started at the log end
	paused    Millis // how long it had waited when the group stopped
	checkedAt int64  // the offset that the flags of a check hold for
}

// Age returns how old the oldest unread record is: 0 if there is none.
func (t *Track) Age(p *offsets.Position, now Millis) offsets.Maybe[time.Duration] {
	switch {
	case !p.Lag().Known || t.Unread && t.Oldest == 0:
		return offsets.Maybe[time.Duration]{}
	case !t.Unread:
		return offsets.Some[time.Duration](0)
	}
	return offsets.Some(max(now.Sub(t.Oldest), time.Millisecond)) // a producer's clock may be ahead of ours
}

// Estimated reports whether the age comes from a timeline, and not from the record.
func (t *Track) Estimated() bool { return t.Unread && t.Oldest != 0 && !t.Exact }

// patience is how long a record may wait before the partition counts as stalled.
func (t *Track) patience() time.Duration { return max(leastPatience, 3*t.Gap) }

// waited returns how long a record has waited with the commit standing still.
func (t *Track) waited(now Millis) time.Duration {
	if t.Waiting == 0 {
		return 0
	}
	return now.Sub(t.Waiting)
}

// follow carries a track over to the next read of its position, which came after the time since.
func (t Track) follow(pair offsets.Pair, since Millis) Track {
	if pair.Was.Log != nil && offsets.OffsetOf(pair.Was.Commit) == offsets.OffsetOf(pair.Is.Commit) {
		t.still = true
		return t
	}
	next := Track{Moved: since}
	if gap := max(t.waited(since), t.Gap/2); gap > leastPatience/3 {
		next.Gap = gap.Truncate(time.Second)
	}
	return next
}

// Probe asks for the first record from an offset on.
type Probe struct {
	offsets.Partition
	TopicID string
	Offset  int64
}

// Check answers a probe. Aborted records count for nothing, since a consumer may never commit past them.
type Check struct {
	Found  bool      // there is a record, at Offset
	Offset int64     // or else, where the search ended
	Time   time.Time // of the record; zero if it has none
	Held   bool      // the record starts a transaction that is still open
	Failed bool
}

// probe returns where the position's first unread record is to be looked for.
func (t *Track) probe(p *offsets.Position) Probe {
	return Probe{p.Log.Partition, p.Log.TopicID, p.Log.Span.Value.Clamp(max(p.Commit.Value.Offset, t.Clear))}
}

// follows reports whether the track knows from where the position's records are unread.
func (t *Track) follows(p *offsets.Position) bool {
	return p.Log.Span.Known && (p.Commit.Known || t.counting)
}

// unreadOffsets is the lag or, before the first commit, what has arrived since the track began to count.
func (t *Track) unreadOffsets(p *offsets.Position) int64 {
	if p.Commit.Known {
		return p.Lag().Value
	}
	return p.Log.Span.Value.End - t.probe(p).Offset
}

// awaitFirstCommit starts counting the records of a position that has no commit. Those that arrive from now on are unread
// whatever the consumer's reset policy is.
func (t *Track) awaitFirstCommit(p *offsets.Position) {
	if !p.Commit.Known && p.Log.Span.Known && !t.counting {
		t.counting, t.Clear = true, p.Log.Span.Value.End
	}
}

// look brings a track up to date with its log, and with a check if there is one for it.
func (t *Track) look(p *offsets.Position, running bool, timeline Timeline, checks map[Probe]Check, now Millis) {
	if !t.follows(p) {
		return
	}
	span, probe := p.Log.Span.Value, t.probe(p)
	overtaken := span.Start > max(p.Commit.Value.Offset, t.Clear)
	// A running group may have committed after its commits were read, and then purged the log, as Streams does.
	t.Losing = overtaken && p.Commit.Known && !t.abandoned && (t.still || !running)
	if t.checkedAt != probe.Offset {
		t.Exact, t.held, t.unchecked = false, false, false
	}
	if check, found := checks[probe]; found {
		if t.held && !check.Held {
			t.Waiting = 0
		}
		if !check.Failed && !overtaken {
			t.Clear = check.Offset
			probe = t.probe(p)
		}
		t.checkedAt, t.held, t.unchecked = probe.Offset, check.Held, check.Failed
		t.Exact = check.Found
		if t.Exact {
			t.Oldest = MillisOf(check.Time)
		}
	}
	t.Unread = probe.Offset < span.End
	switch {
	case !t.Unread:
		t.Oldest = 0
	case t.Exact:
	case overtaken:
		t.Oldest = timeline.date(probe.Offset, span.End, now)
	default: // history may remember a date that the timeline does not reach back to
		t.Oldest = cmp.Or(timeline.date(probe.Offset, span.End, now), t.Oldest)
	}
	switch {
	case !t.Unread || t.abandoned:
		t.Waiting, t.paused = 0, 0
	case !running && t.Waiting != 0: // a consumer that crashes on a record leaves, and comes back to it
		t.Waiting, t.paused = 0, now-t.Waiting
	case running && t.Waiting == 0:
		t.Waiting, t.paused = now-min(t.paused, Millis((t.patience()-leastPatience/6).Milliseconds())), 0
	}
}

// Stalled reports whether a record has waited too long, which takes a check: what is left may be only markers.
func (t *Track) Stalled(p *offsets.Position, now Millis) bool {
	switch waited := t.waited(now); {
	case waited < t.patience():
		return false
	case t.held:
		return waited > longestTransaction
	}
	return t.Exact || t.unchecked && t.unreadOffsets(p) > fewOffsets
}
