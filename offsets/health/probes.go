package health

import (
	"cmp"
	"slices"

	"tidemark/offsets"
)

// Undated lists the partitions whose unread records are older than their timelines, and have not been looked up.
func (h *Health) Undated(timelines Timelines) []offsets.Partition {
	var partitions []offsets.Partition
	for i := range h.Partitions {
		t, log := &h.Partitions[i], h.Positions[i].Log
		undated := t.Unread && t.Oldest == 0
		if undated && log.Watermarks.Known && !timelines.Of(log).lookedUp {
			partitions = append(partitions, log.Partition)
		}
	}
	return partitions
}

// UnreadFrom returns the offset of the oldest unread record on one of the partitions that Undated lists.
func (h *Health) UnreadFrom(p offsets.Partition) int64 {
	i, _ := slices.BinarySearchFunc(h.Positions, p, func(at offsets.Position, p offsets.Partition) int { return at.Log.Compare(p) })
	return h.Partitions[i].probe(&h.Positions[i]).Offset
}

// Probes lists what would make every age exact, oldest first.
func (h *Health) Probes() []Probe {
	var wanted []int
	for i := range h.Partitions {
		if t := &h.Partitions[i]; t.Unread && h.Positions[i].Lag().Known && (!t.Exact || t.behindOpenTxn) {
			wanted = append(wanted, i)
		}
	}
	slices.SortFunc(wanted, func(a, b int) int { return cmp.Compare(h.Partitions[a].Oldest, h.Partitions[b].Oldest) })
	probes := make([]Probe, len(wanted))
	for n, i := range wanted {
		probes[n] = h.Partitions[i].probe(&h.Positions[i])
	}
	return probes
}

// PendingProbes lists what is worth a probe although nobody is looking. The urgent ones decide whether the group is stalled.
// The others, up to a number, are small lags that stay, which may be only markers.
func (h *Health) PendingProbes(limit int) (urgent, others []Probe) {
	now := MillisOf(h.ReadAt)
	for i := range h.Partitions {
		t, p := &h.Partitions[i], &h.Positions[i]
		standsStill := t.Unread && t.commitUnchanged && !t.unsubscribed && t.follows(p)
		if !standsStill || t.Exact && !t.behindOpenTxn {
			continue
		}
		retryFailed := t.probeFailed && t.Waiting != 0
		mayBeMarkers := !t.probeFailed && t.unreadOffsets(p) <= fewOffsets
		switch {
		case t.waited(now) > t.stallTimeout()/2 && !t.probeFailed && !t.behindOpenTxn:
			urgent = append(urgent, t.probe(p))
		case len(others) == limit:
		case t.behindOpenTxn || retryFailed || mayBeMarkers:
			others = append(others, t.probe(p))
		}
	}
	return urgent, others
}

// UnreadTopics lists the topics on which retention could take records that the group has yet to read.
func (h *Health) UnreadTopics() (topics []string) {
	for i := range h.Partitions {
		topic := h.Positions[i].Log.Topic
		if h.Partitions[i].Unread && (len(topics) == 0 || topics[len(topics)-1] != topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}
