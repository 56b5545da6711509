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

const (
	settingsMaxAge = 5 * time.Minute
	probesTimeout  = 10 * time.Second // after which the answers so far go to the next read
)

// lookupState is the asking that would hold up the timed read, and so is done after it.
type lookupState struct {
	mu              sync.Mutex
	found           overview.Lookups
	readRequestedAt time.Time

	ownersMu sync.Mutex // so that an earlier load cannot end last

	dating    sync.Mutex // held while logs are dated, which can take minutes in tiered storage
	undatable respites[offsets.Partition]

	settings   offsets.Settings
	settingsAt time.Time         // when those of all topics were read
	topicIDs   map[string]string // of the topics whose settings were asked for
	clocksAt   time.Time         // when the expiry clocks were loaded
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
	undated := map[offsets.Partition]int64{} // with the oldest offset that any group has yet to read
	var urgent, others []health.Probe
	var unread []string
	for _, g := range view.Groups {
		if g.Missed == nil {
			mustKnow, mayAsk := g.PendingProbes(maxProbes - len(others))
			urgent, others, unread = append(urgent, mustKnow...), append(others, mayAsk...), append(unread, g.UnreadTopics()...)
			for _, p := range g.Undated(view.Timelines) {
				if oldest, listed := undated[p]; !listed || g.UnreadFrom(p) < oldest {
					undated[p] = g.UnreadFrom(p)
				}
			}
		}
	}
	settings := m.renewSettings(ctx, view, unread)
	q.mu.Lock()
	q.found.Settings = settings
	q.mu.Unlock()
	if len(view.Settings.Topics) > 0 && !maps.Equal(settings.Topics, view.Settings.Topics) {
		m.requestEarlyRead()
	}
	if len(undated) > 0 && q.dating.TryLock() {
		go func() {
			defer q.dating.Unlock()
			m.date(ctx, view, undated)
		}()
	}

	probing, cancel := context.WithTimeout(ctx, max(m.interval, probesTimeout))
	defer cancel()
	probed := m.prober.probe(probing, append(urgent, others...))
	q.mu.Lock()
	defer q.mu.Unlock()
	q.found.Probed = probed
}

// requestEarlyRead asks for a read that takes up what has been found, at most once in an interval.
func (m *Monitor) requestEarlyRead() {
	q := &m.lookups
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.readRequestedAt) > m.interval {
		q.readRequestedAt = time.Now()
		m.RequestRead()
	}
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

// date dates partitions, given the oldest unread offset of each. Those in tiered storage come last, a few at a time.
func (m *Monitor) date(ctx context.Context, view *overview.View, unread map[offsets.Partition]int64) {
	q := &m.lookups
	if q.undatable.failures == nil {
		q.undatable = newRespites[offsets.Partition]()
	}
	q.mu.Lock()
	partitions := slices.DeleteFunc(slices.Collect(maps.Keys(unread)), func(p offsets.Partition) bool {
		return q.undatable.holds(p) || q.found.Times[p] != nil // which the next read takes up
	})
	q.mu.Unlock()
	local, tiered := splitTiered(ctx, m.reader.Kafka, view, partitions)
	m.keepDates(m.lookUp(ctx, local, nil))
	for some := range slices.Chunk(tiered, maxRemoteReads) {
		m.keepDates(m.lookUp(ctx, some, unread))
	}
}

func (m *Monitor) keepDates(lookups map[offsets.Partition][]health.Lookup) {
	if len(lookups) == 0 {
		return
	}
	q := &m.lookups
	q.mu.Lock()
	maps.Copy(lookups, q.found.Times)
	q.found.Times = lookups
	q.mu.Unlock()
	m.requestEarlyRead()
}

// lookUp asks for each of a few times, the latest first, with one request to each broker. On a partition that
// has an offset in farEnough, it goes back only until that is dated.
func (m *Monitor) lookUp(
	ctx context.Context, partitions []offsets.Partition, farEnough map[offsets.Partition]int64,
) map[offsets.Partition][]health.Lookup {
	lookups := make(map[offsets.Partition][]health.Lookup, len(partitions))
	for _, at := range slices.Backward(health.LookupTimes(time.Now())) {
		answers := m.reader.Kafka.OffsetsForTime(ctx, partitions, at)
		partitions = nil
		for p, found := range answers {
			if found.Err != nil {
				m.lookups.undatable.note(p, found.Err)
				delete(lookups, p)
				continue
			}
			lookups[p] = slices.Insert(lookups[p], 0, health.Lookup{Asked: at, TimeOffset: found})
			if offset, limited := farEnough[p]; !limited || !found.Offset.Known || found.Offset.Value > offset {
				partitions = append(partitions, p)
			}
		}
	}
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
