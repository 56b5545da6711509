package health

import (
	"cmp"
	"slices"

	"tidemark/offsets"
)

// Undated lists the partitions whose unread records are older than their timelines, and have not been looked up.
func (h *Health) Undated(timelines Timelines) []offsets.Partition {
	var partitions []offsets.Partition
	for i := range h.Tracks {
		if t, log := &h.Tracks[i], h.Positions[i].Log; t.Unread && t.Oldest == 0 && log.Span.Known && !timelines.Of(log).lookedUp {
			partitions = append(partitions, log.Partition)
		}
	}
	return partitions
}

// Probes lists what would make every age exact, oldest first.
func (h *Health) Probes() []Probe {
	var wanted []int
	for i := range h.Tracks {
		if t := &h.Tracks[i]; t.Unread && h.Positions[i].Lag().Known && (!t.Exact || t.held) {
			wanted = append(wanted, i)
		}
	}
	slices.SortFunc(wanted, func(a, b int) int { return cmp.Compare(h.Tracks[a].Oldest, h.Tracks[b].Oldest) })
	probes := make([]Probe, len(wanted))
	for n, i := range wanted {
		probes[n] = h.Tracks[i].probe(&h.Positions[i])
	}
	return probes
}

// Doubts lists what is worth a probe although nobody is looking. The urgent ones decide whether the group is stalled.
// The others, up to a number, are small lags that stay, which may be only markers.
func (h *Health) Doubts(most int) (urgent, others []Probe) {
	now := MillisOf(h.ReadAt)
	for i := range h.Tracks {
		switch t, p := &h.Tracks[i], &h.Positions[i]; {
		case !t.Unread || !t.still || t.abandoned || !t.follows(p) || t.Exact && !t.held:
		case t.waited(now) > t.patience()/2 && !t.unchecked && !t.held:
			urgent = append(urgent, t.probe(p))
		case len(others) == most:
		case t.held || t.Waiting != 0 && t.unchecked || t.unreadOffsets(p) <= fewOffsets && !t.unchecked:
			others = append(others, t.probe(p))
		}
	}
	return urgent, others
}

// UnreadTopics lists the topics on which retention could take records that the group has yet to read.
func (h *Health) UnreadTopics() (topics []string) {
	for i := range h.Tracks {
		topic := h.Positions[i].Log.Topic
		if h.Tracks[i].Unread && (len(topics) == 0 || topics[len(topics)-1] != topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}
