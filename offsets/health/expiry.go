package health

import (
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// sweepEvery is how often a coordinator looks for expired commits, by default.
const sweepEvery = 10 * time.Minute

// countsFromLastMember reports whether Kafka times the expiry of the group's commits from when its last member
// left. For any other stopped group, it times each commit from when that was made.
func countsFromLastMember(g *offsets.Group) bool {
	return g.Type == offsets.Classic && g.Protocol != ""
}

// expiry returns when Kafka may delete commits of the group. Only __consumer_offsets tells exactly. Without it, this is
// the earliest that it can be, and is known only if the start of that clock was seen. Start offsets do not expire.
func (h *Health) expiry(read *Read) (expires time.Time, exact bool) {
	retention := read.Settings.OffsetsRetention
	if h.Running() || !retention.Known || len(h.Partitions) == 0 || !h.InKafka() || h.Type == offsets.Share {
		return time.Time{}, false
	}
	since := MillisOf(h.LastMember)
	if !countsFromLastMember(&h.Group) {
		since = h.Partitions[0].Moved
		for i := range h.Partitions {
			since = min(since, h.Partitions[i].Moved)
		}
	}
	// A clock that starts well before what the reads have seen is from before the group last ran.
	if clock, logged := read.ExpiryClocks[h.Name]; logged && MillisOf(clock.Add(offsets.ClockSkew)) >= since {
		since, exact = MillisOf(clock), true
	}
	// Commits that outlive their time were renewed unseen, by committing the same offset again.
	if expires := since.Time().Add(retention.Value); since != 0 && h.ReadAt.Sub(expires) < 2*sweepEvery {
		return expires, exact
	}
	return time.Time{}, false
}

// ExpiryNotes warns of stopped groups whose commits expire on a clock that a move does not restart.
func ExpiryNotes(groups []*Health, retention offsets.Maybe[time.Duration]) []string {
	var names []string
	var first time.Time
	for _, g := range groups {
		if g.Running() || !countsFromLastMember(&g.Group) {
			continue
		}
		names = append(names, g.Name)
		if !g.Expires.IsZero() && (first.IsZero() || g.Expires.Before(first)) {
			first = g.Expires
		}
	}
	if len(names) == 0 {
		return nil
	}
	after, when := "some time", "Tidemark does not know when that will be."
	if retention.Known {
		after = human.Duration(retention.Value)
	}
	if !first.IsZero() {
		when = "Start the consumers before " + human.Time(first) + "."
	}
	return []string{fmt.Sprintf("Kafka deletes the offsets of %s %s after the last member left, and a move does not restart that clock. %s",
		human.List(names, len(names)), after, when)}
}
