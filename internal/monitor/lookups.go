package monitor

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/health"
	"tidemark/offsets/overview"
)

const settingsMaxAge = 5 * time.Minute

// lookupState is the asking that would hold up the timed read, and so is done after it.
type lookupState struct {
	mu    sync.Mutex
	found overview.Lookups

	ownersMu sync.Mutex // so that an earlier load cannot end last

	settings        offsets.Settings
	settingsAt      time.Time         // when those of all topics were read
	topicIDs        map[string]string // of the topics whose settings were asked for
	readRequestedAt time.Time
	clocksAt        time.Time // when the expiry clocks were loaded
}

func (q *lookupState) take() overview.Lookups {
	q.mu.Lock()
	defer q.mu.Unlock()
	found := q.found
	q.found.Times, q.found.Probed = nil, nil
	return found
}

// runLookups finds out what a view leaves open.
func (m *Monitor) runLookups(ctx context.Context, view *overview.View) {
	if !view.Current() {
		return
	}
	q := &m.lookups
	m.loadCommitLog(ctx)
	m.ReloadOwners(ctx)
	var undated []offsets.Partition
	var urgent, others []health.Probe
	var unread []string
	for _, g := range view.Groups {
		if g.Missed == nil {
			mustKnow, mayAsk := g.PendingProbes(maxProbes - len(others))
			undated, urgent = append(undated, g.Undated(view.Timelines)...), append(urgent, mustKnow...)
			others, unread = append(others, mayAsk...), append(unread, g.UnreadTopics()...)
		}
	}
	lookups := m.lookUp(ctx, undated)
	settings := m.renewSettings(ctx, view, unread)
	q.mu.Lock()
	q.found.Times, q.found.Settings = lookups, settings
	q.mu.Unlock()
	changed := len(view.Settings.Topics) > 0 && !maps.Equal(settings.Topics, view.Settings.Topics)
	if (len(lookups) > 0 || changed) && time.Since(q.readRequestedAt) > m.interval {
		q.readRequestedAt = time.Now()
		m.RequestRead()
	}

	probed := m.prober.probe(ctx, append(urgent, others...))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.found.Probed = probed
}

// loadCommitLog asks the database what the leading process has learned from __consumer_offsets. If that fails, the last answer stays.
func (m *Monitor) loadCommitLog(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, min(m.interval, 2*time.Second))
	defer cancel()
	q, db := &m.lookups, m.archive.Store
	progress, err := db.CommitLogProgress(ctx, m.archive.Cluster)
	if err != nil {
		return
	}
	clocks := q.found.ExpiryClocks // which only this goroutine sets
	if !progress.Followed() || progress.Late(m.interval) {
		clocks, q.clocksAt = nil, time.Time{}
	} else if time.Since(q.clocksAt) > 3*m.interval || len(clocks) == 0 {
		if fresh, err := db.ExpiryClocks(ctx, m.archive.Cluster); err == nil {
			clocks, q.clocksAt = fresh, time.Now()
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.found.CommitLog, q.found.ExpiryClocks = *progress, clocks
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
		for p, found := range m.reader.Kafka.OffsetsForTime(ctx, partitions, at) {
			lookups[p] = append(lookups[p], health.Lookup{Asked: at, TimeOffset: found})
		}
	}
	maps.DeleteFunc(lookups, func(_ offsets.Partition, answers []health.Lookup) bool {
		return slices.ContainsFunc(answers, func(l health.Lookup) bool { return l.Err != nil })
	})
	return lookups
}

// renewSettings reads the settings of all topics every few minutes, and when the topics have changed. Those of topics with
// unread records it reads every time, since a cut in retention changes their headroom at once.
func (m *Monitor) renewSettings(ctx context.Context, view *overview.View, unread []string) offsets.Settings {
	q, ids := &m.lookups, make(map[string]string, len(view.Topics))
	for name, topic := range view.Topics {
		ids[name] = topic.ID
	}
	switch {
	case time.Since(q.settingsAt) >= settingsMaxAge || !maps.Equal(ids, q.topicIDs):
		if all, err := m.reader.Kafka.Settings(ctx, slices.Collect(maps.Keys(ids))); err == nil {
			q.settings, q.settingsAt, q.topicIDs = all, time.Now(), ids
		}
	case len(unread) > 0:
		slices.Sort(unread)
		if some, err := m.reader.Kafka.Settings(ctx, slices.Compact(unread)); err == nil {
			q.settings.Topics = maps.Clone(q.settings.Topics) // which views hold
			maps.Copy(q.settings.Topics, some.Topics)
		}
	}
	return q.settings
}
