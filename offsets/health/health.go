// Package health follows groups from read to read: how far behind they are in time, how fast they read, and their status.
// Like package offsets, it uses no network, database or clock.
package health

import (
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
)

const (
	leastPatience      = 3 * time.Minute
	longestTransaction = 20 * time.Minute // brokers abort one after 15 minutes at most, by default
	rateWindow         = 5 * time.Minute
	fewOffsets         = 10 // a lag so small that it may be nothing but markers
)

// Health is one read of a group, with what the reads before it add. It does not change.
type Health struct {
	offsets.Group
	offsets.Totals
	Tracks []Track   // one for each position
	Began  time.Time // the read
	ReadAt time.Time

	Committing bool      // without members
	LastMember time.Time // when it was last seen with members
	Spark      Spark
	Rates      offsets.Maybe[Rates]

	Age       offsets.Maybe[time.Duration] // of the oldest unread record
	Estimated bool
	Headroom  offsets.Maybe[time.Duration] // until retention may delete unread records
	Expires   time.Time                    // Kafka deletes its commits no sooner; zero if that cannot be known
	Status    Status
	Reason    string

	flow flow
}

// Read is what one read brings, besides the groups.
type Read struct {
	Began, Ended time.Time
	Previous     time.Time // when the last read that listed every group began; zero if there was none
	Topics       map[string]*offsets.Topic
	Timelines    Timelines
	Checks       map[Probe]Check
	Settings     offsets.Settings
	Changes      *change.Ledger // up to this read, or else the last timed one
}

// Observe follows a group to its next read. Last is nil for a group that has not been read before.
func Observe(last *Health, g *offsets.Group, read *Read) Health {
	if last == nil {
		last = &Health{Began: read.Previous}
	}
	g = last.withAwaited(g, read.Topics)
	h := Health{Group: *g, Totals: g.Totals(), Tracks: make([]Track, len(g.Positions)), Began: read.Began, ReadAt: read.Ended, LastMember: last.LastMember}
	if g.HasMembers() {
		h.LastMember = read.Began
	}
	account := read.Changes.Account(g.Name)
	h.Committing = account.Quiet > 0 && !g.HasMembers()
	progress := h.follow(last, read)
	moved := account.MovedAt.After(last.ReadAt)
	if moved {
		progress.read = 0
	}
	// The rates of a group that could not read, or has been moved since, say nothing of how it does now.
	afresh := h.Running() && (moved || !last.Running()) || last.heldUp()
	h.flow = last.flow.next(progress, afresh, h.Running(), h.patience(), MillisOf(read.Ended))
	h.Rates, h.Spark = h.flow.rates(), last.Spark.next(h.Lag, read.Ended)
	h.measure(read)
	h.Status, h.Reason = h.judge()
	return h
}

// Remember fills in what can be told of a group from its positions and tracks alone, as history has them.
func (h *Health) Remember() {
	h.Totals = h.Group.Totals()
	h.measure(&Read{})
	h.Status, h.Reason = Unknown, "History keeps a group's offsets, and not its status."
}

// Narrow returns the group as it looks with only some of its topics. Its rates and sparkline would tell of the others.
func (h *Health) Narrow(keeps func(topic string) bool, read *Read) Health {
	n := Health{Group: h.Group, Began: h.Began, ReadAt: h.ReadAt, Committing: h.Committing, LastMember: h.LastMember}
	n.Positions = nil
	for i, p := range h.Positions {
		if keeps(p.Log.Topic) {
			n.Positions, n.Tracks = append(n.Positions, p), append(n.Tracks, h.Tracks[i])
		}
	}
	n.Totals = n.Group.Totals()
	n.measure(read)
	if n.Status, n.Reason = n.judge(); n.Reason == unwatched {
		n.Reason = "It is behind. Its rates count topics that you may not see."
	}
	return n
}

// Running reports whether the group has members, or something commits for it.
func (h *Health) Running() bool { return h.HasMembers() || h.Committing }

// follow fills in the tracks, and counts the offsets that were read and written since the last read.
func (h *Health) follow(last *Health, read *Read) (progress counts) {
	running, since, now := h.Running(), MillisOf(last.Began), MillisOf(read.Ended)
	var topic string
	var timelines topicTimelines
	var abandoned bool
	// A group that commits nowhere keeps its offsets elsewhere, or needs none.
	commits := slices.ContainsFunc(h.Positions, func(p offsets.Position) bool { return p.Commit.Known })
	for pair := range offsets.Pairs(&last.Group, &h.Group) {
		if pair.Is.Log == nil {
			continue
		}
		if pair.Is.Log.Topic != topic {
			topic = pair.Is.Log.Topic
			timelines, abandoned = read.Timelines.topics[topic], h.Abandoned(topic)
		}
		track := &h.Tracks[pair.IsIndex]
		if pair.Was.Log != nil && pair.Was.Log.TopicID == pair.Is.Log.TopicID {
			if *track = last.Tracks[pair.WasIndex]; !abandoned {
				progress.add(pair, running)
			}
		} else {
			pair.Was = &offsets.Position{}
		}
		*track = track.follow(pair, since)
		track.abandoned = abandoned
		if commits && running {
			track.awaitFirstCommit(pair.Is)
		}
		track.look(pair.Is, running, timelines.of(pair.Is.Log), read.Checks, now)
	}
	return progress
}

// withAwaited adds to a later read of the group the partitions on which records were waiting for a first commit, and
// that have lost their owner since. A consumer that crashes on its first record leaves, and comes back to it.
func (h *Health) withAwaited(g *offsets.Group, topics map[string]*offsets.Topic) *offsets.Group {
	if !slices.ContainsFunc(h.Tracks, func(t Track) bool { return t.counting && t.Unread }) {
		return g
	}
	wider, read := *g, g.Totals().Topics
	wider.Positions = nil
	for pair := range offsets.Pairs(&h.Group, g) {
		if pair.Is.Log != nil {
			wider.Positions = append(wider.Positions, *pair.Is)
			continue
		}
		track, was := &h.Tracks[pair.WasIndex], pair.Was.Log
		log := (&offsets.Reading{Topics: topics}).Log(was.Partition)
		// A stable group has given an owner to every partition that it reads.
		awaited := track.counting && track.Unread && g.State != offsets.Stable && slices.Contains(read, was.Topic)
		if awaited && log.TopicID == was.TopicID {
			wider.Positions = append(wider.Positions, offsets.Position{Log: log})
		}
	}
	return &wider
}

// heldUp reports whether an open transaction has kept the group waiting for a while.
func (h *Health) heldUp() bool {
	now := MillisOf(h.ReadAt)
	return slices.ContainsFunc(h.Tracks, func(t Track) bool { return t.held && t.waited(now) > leastPatience/3 })
}

// patience is the longest that any of the group's partitions may stand still.
func (h *Health) patience() time.Duration {
	patience := leastPatience
	for i := range h.Tracks {
		patience = max(patience, h.Tracks[i].patience())
	}
	return patience
}

// AgeAt returns the age of the oldest unread record at the i-th position.
func (h *Health) AgeAt(i int) offsets.Maybe[time.Duration] {
	return h.Tracks[i].Age(&h.Positions[i], MillisOf(h.ReadAt))
}

// StalledAt reports whether the i-th position is stalled.
func (h *Health) StalledAt(i int) bool {
	return h.Tracks[i].Stalled(&h.Positions[i], MillisOf(h.ReadAt))
}

// measure works out the figures that are times. Topics that the group has abandoned count for nothing.
func (h *Health) measure(read *Read) {
	undated, now := false, MillisOf(h.ReadAt)
	var topic string
	var settings offsets.TopicSettings
	var deletes bool
	for i := range h.Tracks {
		track, p := &h.Tracks[i], &h.Positions[i]
		age := track.Age(p, now)
		if track.abandoned || !age.Known {
			undated = undated || !track.abandoned && track.Unread && p.Commit.Known
			continue
		}
		if !h.Age.Known || age.Value > h.Age.Value {
			h.Age, h.Estimated = age, track.Estimated()
		}
		if p.Log.Topic != topic {
			topic = p.Log.Topic
			settings = read.Settings.Topics[topic]
			deletes = settings.Deletes()
		}
		if track.Unread && deletes {
			h.limitHeadroom(p, age.Value, settings, read.Timelines)
		}
	}
	if undated {
		h.Age, h.Estimated, h.Headroom = offsets.Maybe[time.Duration]{}, false, offsets.Maybe[time.Duration]{}
	}
	h.Expires = h.expiry(read.Settings.OffsetsRetention)
}

func (h *Health) limitHeadroom(p *offsets.Position, age time.Duration, settings offsets.TopicSettings, timelines Timelines) {
	limit := func(left time.Duration) {
		if !h.Headroom.Known || left < h.Headroom.Value {
			h.Headroom = offsets.Some(max(left, 0))
		}
	}
	if settings.Retention.Known {
		limit(settings.Retention.Value - age)
	}
	// A log that has reached its size limit loses records as fast as it gains them.
	if start := p.Log.Span.Value.Start; settings.RetentionBytes.Known && start > 0 {
		if rate := timelines.Of(p.Log).Rate(h.ReadAt).Value; rate > 0 {
			limit(seconds(float64(p.Commit.Value.Offset-start) / rate))
		}
	}
}

func seconds(n float64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Seconds()) * float64(time.Second))
}

// CatchUp returns how long the group needs to read its lag at its present rates. It is unknown if it is not gaining.
func (h *Health) CatchUp() offsets.Maybe[time.Duration] {
	if rates := h.Rates.Value; h.Age.Value > 0 && h.Running() && rates.gaining() {
		return offsets.Some(seconds(float64(h.Lag.Value) / (rates.Read - rates.Write)))
	}
	return offsets.Maybe[time.Duration]{}
}
