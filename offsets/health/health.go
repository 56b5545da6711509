// Package health follows groups from read to read: how far behind they are in time, how fast they read, and their status.
// Like package offsets, it uses no network, database or clock.
package health

import (
	"slices"
	"strings"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
)

const (
	minStallTimeout    = 3 * time.Minute
	longestTransaction = 20 * time.Minute // brokers abort one after 15 minutes at most, by default
	rateWindow         = 5 * time.Minute
	fewOffsets         = 10 // a lag so small that it may be nothing but markers
)

// Health is one read of a group, with what the reads before it add. It does not change.
type Health struct {
	offsets.Group
	offsets.Totals
	Partitions []PartitionState // one for each position
	Began      time.Time        // the read
	ReadAt     time.Time

	Committing bool      // without members
	LastMember time.Time // when it was last seen with members
	AssignedAt time.Time // of the first read that found its present members, with their partitions
	Presence   Presence
	Abandoned  bool // nobody seems to use it, so it needs no attention
	Spark      Spark
	Rates      offsets.Maybe[Rates]

	Age            offsets.Maybe[time.Duration] // of the oldest unread record
	Estimated      bool
	Headroom       offsets.Maybe[time.Duration] // until retention may delete unread records
	Expires        time.Time                    // Kafka deletes its commits no sooner; zero if that cannot be known
	ExpiresExactly bool                         // Expires is from __consumer_offsets, and no estimate
	Status         Status
	Reason         string

	memberRemark     string       // the end of Reason, if that names a member
	memberThroughput []throughput // one for each member
	throughput       throughput
	drainedAt        Millis // when it had read the backlog that its present run began with
}

// Read is what one read brings, besides the groups.
type Read struct {
	Began, Ended time.Time
	Previous     time.Time     // when the last read that listed every group began; zero if there was none
	Interval     time.Duration // between timed reads
	Topics       map[string]*offsets.Topic
	Timelines    Timelines
	Probed       map[Probe]ProbeResult
	Settings     offsets.Settings
	ExpiryClocks map[string]time.Time // by group: from when Kafka counts towards deleting its commits
	Changes      *change.State        // up to this read, or else the last timed one
}

// Observe follows a group to its next read. Last is nil for a group that has not been read before.
func Observe(last *Health, g *offsets.Group, read *Read) Health {
	if last == nil {
		last = &Health{Began: read.Previous}
	}
	g = last.withAwaited(g, read.Topics)
	h := Health{
		Group: *g, Totals: g.Totals(), Partitions: make([]PartitionState, len(g.Positions)),
		Began: read.Began, ReadAt: read.Ended, LastMember: last.LastMember,
	}
	if g.HasMembers() {
		h.LastMember = read.Began
	}
	h.AssignedAt = read.Ended
	if !last.AssignedAt.IsZero() && g.SameAssignment(&last.Group) {
		h.AssignedAt = last.AssignedAt
	}
	account := read.Changes.Group(g.Name)
	h.Committing = account.QuietPeriod > 0 && !g.HasMembers()
	progress := h.updatePartitions(last, read)
	moved := account.MovedAt.After(last.ReadAt)
	if moved {
		progress.read = 0
	}
	// The rates of a group that could not read, or has been moved since, say nothing of how it does now.
	afresh := h.Running() && (moved || !last.Running()) || last.blockedByOpenTxn()
	h.throughput = last.throughput.next(progress, afresh, h.Running(), h.stallTimeout(), MillisOf(read.Ended))
	h.Rates, h.Spark = h.throughput.rates(), last.Spark.next(h.Lag, read.Ended)
	h.updateMemberRates(last, afresh, moved)
	h.measureAges(read)
	h.updatePresence(last, read)
	h.judge(read)
	return h
}

// RecomputeFromHistory fills in what can be told of a group from its positions and their states alone, as history has them.
func (h *Health) RecomputeFromHistory() {
	h.Totals = h.Group.Totals()
	h.measureAges(&Read{})
	h.Status, h.Reason = Unknown, "History keeps a group's offsets, and not its status."
}

// Narrow returns the group as it looks with only some of its topics. Its rates and sparkline would tell of the others.
func (h *Health) Narrow(keeps func(topic string) bool, read *Read) Health {
	n := Health{
		Group: h.Group, Began: h.Began, ReadAt: h.ReadAt,
		Committing: h.Committing, LastMember: h.LastMember, Presence: h.Presence, Abandoned: h.Abandoned,
	}
	n.Positions = nil
	for i, p := range h.Positions {
		if keeps(p.Log.Topic) {
			n.Positions, n.Partitions = append(n.Positions, p), append(n.Partitions, h.Partitions[i])
		}
	}
	n.Totals = n.Group.Totals()
	n.measureAges(read)
	n.judge(read)
	if rest, found := strings.CutPrefix(n.Reason, reasonTooEarly); found {
		n.Reason = "It is behind. Its rates count topics that you may not see." + rest
	}
	return n
}

// Running reports whether the group has members, or something commits for it.
func (h *Health) Running() bool { return h.HasMembers() || h.Committing }

// updatePartitions fills in Partitions, and counts the offsets that were read and written since the last read.
func (h *Health) updatePartitions(last *Health, read *Read) (progress counts) {
	running, since, now := h.Running(), MillisOf(last.Began), MillisOf(read.Ended)
	var topic string
	var timelines topicTimelines
	var unsubscribed bool
	// A group that commits nowhere keeps its offsets elsewhere, or needs none.
	commits := slices.ContainsFunc(h.Positions, func(p offsets.Position) bool { return p.Commit.Known })
	for pair := range offsets.Pairs(&last.Group, &h.Group) {
		if pair.Is.Log == nil {
			continue
		}
		if pair.Is.Log.Topic != topic {
			topic = pair.Is.Log.Topic
			timelines, unsubscribed = read.Timelines.topics[topic], h.Unsubscribed(topic)
		}
		partition := &h.Partitions[pair.IsIndex]
		if pair.Was.Log != nil && pair.Was.Log.TopicID == pair.Is.Log.TopicID {
			*partition = last.Partitions[pair.WasIndex]
			if !unsubscribed {
				progress.add(pair, running)
			}
		} else {
			pair.Was = &offsets.Position{}
		}
		*partition = partition.carryOver(pair, since)
		partition.unsubscribed = unsubscribed
		if commits && running {
			partition.awaitFirstCommit(pair.Is)
		}
		partition.update(pair.Is, running, timelines.of(pair.Is.Log), read.Probed, now)
	}
	return progress
}

// withAwaited adds to a later read of the group the partitions on which records were waiting for a first commit, and
// that have lost their owner since. A consumer that crashes on its first record leaves, and comes back to it.
func (h *Health) withAwaited(g *offsets.Group, topics map[string]*offsets.Topic) *offsets.Group {
	if !slices.ContainsFunc(h.Partitions, func(t PartitionState) bool { return t.awaitsFirstCommit && t.Unread }) {
		return g
	}
	wider, read := *g, g.Totals().Topics
	wider.Positions = nil
	for pair := range offsets.Pairs(&h.Group, g) {
		if pair.Is.Log != nil {
			wider.Positions = append(wider.Positions, *pair.Is)
			continue
		}
		partition, was := &h.Partitions[pair.WasIndex], pair.Was.Log
		log := (&offsets.ClusterState{Topics: topics}).Log(was.Partition)
		// A stable group has given an owner to every partition that it reads.
		awaited := partition.awaitsFirstCommit && partition.Unread && g.State != offsets.Stable && slices.Contains(read, was.Topic)
		if awaited && log.TopicID == was.TopicID {
			wider.Positions = append(wider.Positions, offsets.Position{Log: log})
		}
	}
	return &wider
}

// blockedByOpenTxn reports whether an open transaction has kept the group waiting for a while.
func (h *Health) blockedByOpenTxn() bool {
	now := MillisOf(h.ReadAt)
	return slices.ContainsFunc(h.Partitions, func(t PartitionState) bool { return t.behindOpenTxn && t.waited(now) > minStallTimeout/3 })
}

// stallTimeout is the longest that any of the group's partitions may stand still.
func (h *Health) stallTimeout() time.Duration {
	longest := minStallTimeout
	for i := range h.Partitions {
		longest = max(longest, h.Partitions[i].stallTimeout())
	}
	return longest
}

// AgeAt returns the age of the oldest unread record at the i-th position.
func (h *Health) AgeAt(i int) offsets.Maybe[time.Duration] {
	return h.Partitions[i].Age(&h.Positions[i], MillisOf(h.ReadAt))
}

// StalledAt reports whether the i-th position is stalled.
func (h *Health) StalledAt(i int) bool {
	return h.Partitions[i].Stalled(&h.Positions[i], MillisOf(h.ReadAt))
}

// measureAges works out the figures that are times. Topics that the group no longer reads count for nothing.
func (h *Health) measureAges(read *Read) {
	undated, now := false, MillisOf(h.ReadAt)
	var topic string
	var settings offsets.TopicSettings
	var deletes bool
	for i := range h.Partitions {
		partition, p := &h.Partitions[i], &h.Positions[i]
		age := partition.Age(p, now)
		if partition.unsubscribed || !age.Known {
			undated = undated || !partition.unsubscribed && partition.Unread && p.Commit.Known
			continue
		}
		if !h.Age.Known || age.Value > h.Age.Value {
			h.Age, h.Estimated = age, partition.Estimated()
		}
		if p.Log.Topic != topic {
			topic = p.Log.Topic
			settings = read.Settings.Topics[topic]
			deletes = settings.Deletes()
		}
		if partition.Unread && deletes {
			h.limitHeadroom(p, age.Value, settings, read.Timelines)
		}
	}
	if undated {
		h.Age, h.Estimated, h.Headroom = offsets.Maybe[time.Duration]{}, false, offsets.Maybe[time.Duration]{}
	}
	h.Expires, h.ExpiresExactly = h.expiry(read)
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
	if start := p.Log.Watermarks.Value.Start; settings.RetentionBytes.Known && start > 0 {
		if rate := timelines.Of(p.Log).Rate(h.ReadAt).Value; rate > 0 {
			limit(seconds(float64(p.Commit.Value.Offset-start) / rate))
		}
	}
}

func seconds(n float64) time.Duration {
	const century = 100 * 365 * 24 * time.Hour
	return time.Duration(min(n, century.Seconds()) * float64(time.Second))
}
