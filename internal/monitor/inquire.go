package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
)

const settingsLife = 5 * time.Minute

// findings is what was learned between two reads, for the next view to take in.
type findings struct {
	settings offsets.Settings
	lookups  map[offsets.Partition][]health.Lookup
	checks   map[health.Probe]health.Check
}

// inquiries is the asking that would hold up the timed read, and so is done after it.
type inquiries struct {
	mu    sync.Mutex
	found findings

	settingsAt time.Time
	topicIDs   map[string]string // of the topics whose settings were asked for
	nudgedAt   time.Time
}

func (q *inquiries) take() findings {
	q.mu.Lock()
	defer q.mu.Unlock()
	found := q.found
	q.found.lookups, q.found.checks = nil, nil
	return found
}

// inquire finds out what a view leaves open.
func (m *Monitor) inquire(ctx context.Context, view *View) {
	if view.ReadAt.IsZero() || view.Problem != "" {
		return
	}
	q := &m.inquiries
	var undated []offsets.Partition
	var urgent, others []health.Probe
	for _, g := range view.Groups {
		if g.Missed == "" {
			mustKnow, mayAsk := g.Doubts(mostProbes - len(others))
			undated, urgent = append(undated, g.Undated(view.Timelines)...), append(urgent, mustKnow...)
			others = append(others, mayAsk...)
		}
	}
	lookups := m.lookUp(ctx, undated)
	settings, renewed := m.renewSettings(ctx, view)
	q.mu.Lock()
	if q.found.lookups = lookups; renewed {
		q.found.settings = settings
	}
	q.mu.Unlock()
	if len(lookups) > 0 && time.Since(q.nudgedAt) > m.interval {
		q.nudgedAt = time.Now()
		m.Nudge()
	}

	checks := m.checker.check(ctx, append(urgent, others...))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.found.checks = checks
}

// lookUp dates partitions, with one request to each broker for each of a few times.
func (m *Monitor) lookUp(ctx context.Context, partitions []offsets.Partition) map[offsets.Partition][]health.Lookup {
	if len(partitions) == 0 {
		return nil
	}
	slices.SortFunc(partitions, offsets.Partition.Compare)
	partitions = slices.Compact(partitions)
	lookups := make(map[offsets.Partition][]health.Lookup, len(partitions))
	for _, at := range health.LookupTimes(time.Now()) {
		for p, found := range m.reader.Kafka.OffsetsAt(ctx, partitions, at) {
			lookups[p] = append(lookups[p], health.Lookup{Asked: at, TimeOffset: found})
		}
	}
	maps.DeleteFunc(lookups, func(_ offsets.Partition, answers []health.Lookup) bool {
		return slices.ContainsFunc(answers, func(l health.Lookup) bool { return l.Problem != "" })
	})
	return lookups
}

// renewSettings reads the settings every few minutes, and when the topics have changed.
func (m *Monitor) renewSettings(ctx context.Context, view *View) (settings offsets.Settings, renewed bool) {
	q, ids := &m.inquiries, make(map[string]string, len(view.Topics))
	for name, topic := range view.Topics {
		ids[name] = topic.ID
	}
	if time.Since(q.settingsAt) < settingsLife && maps.Equal(ids, q.topicIDs) {
		return settings, false
	}
	settings, err := m.reader.Kafka.Settings(ctx, slices.Collect(maps.Keys(ids)))
	if err == nil {
		q.settingsAt, q.topicIDs = time.Now(), ids
	}
	return settings, err == nil
}
