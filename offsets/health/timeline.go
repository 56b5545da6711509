package health

import (
	"slices"
	"sort"
	"time"

	"tidemark/offsets"
)

// Millis is a time in milliseconds since 1970, or 0 for none. There are several for each commit of a
// cluster, and a time.Time is three times the size.
type Millis int64

// MillisOf converts a time. The zero time gives 0.
func MillisOf(t time.Time) Millis {
	if t.IsZero() {
		return 0
	}
	return Millis(t.UnixMilli())
}

// Time undoes MillisOf.
func (m Millis) Time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(m))
}

// Sub returns the time since an earlier moment.
func (m Millis) Sub(earlier Millis) time.Duration { return time.Duration(m-earlier) * time.Millisecond }

// mark says that a log had reached an offset at a time.
type mark struct {
	offset int64
	at     Millis
}

// Timeline estimates when the records of one partition were written. Its marks come from the log ends
// that were read and, for older records, from timestamp lookups.
type Timeline struct {
	marks    []mark // rising in offset and in time
	lookedUp bool   // back to the log start; lookups in tiered storage stop at the oldest unread record
}

const maxMarks = 128

// extend adds a read of the log's watermarks. The result may share memory with its receiver, which stays
// valid, so a timeline must be extended only once.
func (t Timeline) extend(watermarks offsets.Range, previous, now Millis) Timeline {
	if n := len(t.marks); n > 0 {
		switch last := t.marks[n-1]; {
		case last.offset == watermarks.End:
			return t
		case last.offset > watermarks.End: // truncated
			t.marks = slices.Clone(t.marks[:t.after(watermarks.End)])
		case last.at < previous:
			t.marks = append(t.marks, mark{last.offset, previous})
		}
	}
	t.marks = append(t.marks, mark{watermarks.End, now})
	if len(t.marks) > maxMarks {
		t.marks = thinned(t.marks[max(t.after(watermarks.Start)-1, 0):], now)
	}
	return t
}

// thinned keeps enough marks that the time between two is at most a quarter of their age.
func thinned(marks []mark, now Millis) []mark {
	kept := []mark{marks[len(marks)-1]}
	for i := len(marks) - 2; i >= 0; i-- {
		if newer := kept[len(kept)-1].at; i == 0 || newer-marks[i-1].at > (now-newer)/4 {
			kept = append(kept, marks[i])
		}
	}
	slices.Reverse(kept)
	return kept
}

// after finds the first mark beyond an offset.
func (t Timeline) after(offset int64) int {
	return sort.Search(len(t.marks), func(i int) bool { return t.marks[i].offset > offset })
}

// date estimates when a record was written, in a log that has now reached end. It is 0 for one before the first mark.
func (t Timeline) date(offset, end int64, now Millis) Millis {
	i := t.after(offset)
	if i == 0 {
		return 0
	}
	from, to := t.marks[i-1], mark{end, now}
	if i < len(t.marks) {
		to = t.marks[i]
	}
	return from.at + Millis(float64(to.at-from.at)*float64(offset-from.offset)/float64(to.offset-from.offset))
}

// Rate returns how many offsets a second the log has grown by of late.
func (t Timeline) Rate(now time.Time) offsets.Maybe[float64] {
	at := MillisOf(now)
	if len(t.marks) == 0 || t.marks[0].at >= at {
		return offsets.Maybe[float64]{}
	}
	i := sort.Search(len(t.marks), func(i int) bool { return at.Sub(t.marks[i].at) <= rateWindow })
	if i == len(t.marks) {
		return offsets.Some(0.0)
	}
	from := t.marks[max(i-1, 0)]
	if at.Sub(from.at) > 2*rateWindow { // it was idle until the next mark
		from = mark{t.marks[i].offset, at - Millis(rateWindow.Milliseconds())}
	}
	return offsets.Some(float64(t.marks[len(t.marks)-1].offset-from.offset) / at.Sub(from.at).Seconds())
}

// LookupTimes lists the times at which to ask Kafka for offsets, oldest first. They date a log that was not watched.
func LookupTimes(now time.Time) []time.Time {
	times := []time.Time{time.UnixMilli(0)}
	for _, age := range []time.Duration{7 * 24 * time.Hour, 24 * time.Hour, 4 * time.Hour, 30 * time.Minute, 5 * time.Minute, time.Minute} {
		times = append(times, now.Add(-age))
	}
	return times
}

// Lookup is Kafka's answer for one partition at one of the LookupTimes.
type Lookup struct {
	Asked time.Time
	offsets.TimeOffset
}

// withLookups puts marks for the lookups before the timeline's own.
func (t Timeline) withLookups(lookups []Lookup) Timeline {
	if len(t.marks) == 0 {
		return t
	}
	var marks []mark
	add := func(m mark) {
		n := len(marks)
		rising := n == 0 || m.offset >= marks[n-1].offset && m.at > marks[n-1].at
		if rising && m.at > 0 && m.offset <= t.marks[0].offset {
			marks = append(marks, m)
		}
	}
	for _, l := range lookups {
		asked := MillisOf(l.Asked)
		if !l.Offset.Known {
			add(mark{t.marks[0].offset, asked})
			continue
		}
		found := mark{l.Offset.Value, MillisOf(l.Time)}
		if n := len(marks); n > 0 && found.offset > marks[n-1].offset {
			if spacing := (asked - marks[n-1].at) / Millis(found.offset-marks[n-1].offset); found.at-asked > 2*spacing {
				add(mark{found.offset, asked}) // the producer had paused
			}
		}
		add(found)
	}
	for i := range marks {
		marks[i].at = min(marks[i].at, t.marks[0].at) // a producer's clock may be ahead of ours
	}
	return Timeline{marks: append(marks, t.marks...), lookedUp: len(lookups) == 0 || lookups[0].Asked.UnixMilli() == 0}
}

// Timelines holds a timeline for each partition, by topic. It is not changed once it has been returned.
type Timelines struct {
	topics map[string]topicTimelines
	at     Millis
}

type topicTimelines struct {
	id         string
	partitions []Timeline
}

// Of returns the timeline of a log, which is empty if the log is not known.
func (t Timelines) Of(log *offsets.Log) Timeline { return t.topics[log.Topic].of(log) }

func (t topicTimelines) of(log *offsets.Log) Timeline {
	if t.id != log.TopicID || log.ID < 0 || int(log.ID) >= len(t.partitions) {
		return Timeline{}
	}
	return t.partitions[log.ID]
}

// Next returns the timelines after one more read, and with the lookups that have been made since the last.
func (t Timelines) Next(topics map[string]*offsets.Topic, lookups map[offsets.Partition][]Lookup, now time.Time) Timelines {
	next := Timelines{topics: make(map[string]topicTimelines, len(topics)), at: MillisOf(now)}
	for name, topic := range topics {
		last, lines := t.topics[name], make([]Timeline, len(topic.Logs))
		for i := range lines {
			log := &topic.Logs[i]
			lines[i] = last.of(log)
			if lookups[log.Partition] != nil && !lines[i].lookedUp {
				lines[i] = lines[i].withLookups(lookups[log.Partition])
			}
			if log.Watermarks.Known {
				lines[i] = lines[i].extend(log.Watermarks.Value, t.at, next.at)
			}
		}
		next.topics[name] = topicTimelines{topic.ID, lines}
	}
	return next
}
