package history

import (
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
)

// Read is one read of a cluster.
type Read struct {
	offsets.Window
	ClusterID string
	Interval  time.Duration
	Topics    map[string]*offsets.Topic
	Groups    []*health.Health // one that the read missed is from an earlier read, or has a Problem
	Partial   bool             // groups may be missing
	Changes   *change.State    // up to this read
}

// WriteBatch is what one read adds to the history.
type WriteBatch struct {
	Samples []Packed
	Kept    []Packed       // on either side of each move
	Events  []change.Event // of topics and logs
}

// ChangeDetector compares each read with the last, and writes down what has changed.
type ChangeDetector struct {
	clusterID  string
	at         time.Time
	topics     map[string]*offsets.Topic
	goneTopics map[string]time.Time // since when they are known to be
	groups     map[string]*groupState
	points     []Point // reused
}

// groupState is a group as it was last seen.
type groupState struct {
	*health.Health
	missed     bool            // and that has been written down
	memberless bool            // it is known to commit without members
	cut        bool            // it is from history, which lacks its metadata
	unwritten  map[string]bool // topics for which its last read made no sample
}

// NewChangeDetector goes on from a past state, which may be empty. GoneTopics names the topics that were deleted before it.
func NewChangeDetector(m *PastState, goneTopics []string) *ChangeDetector {
	d := &ChangeDetector{
		clusterID: m.ClusterID, at: m.At, topics: m.Topics, goneTopics: map[string]time.Time{}, groups: map[string]*groupState{},
	}
	for _, name := range goneTopics {
		d.goneTopics[name] = m.At
	}
	for _, g := range m.Groups {
		d.groups[g.Name] = &groupState{
			Health: g, missed: g.ReadAt.Before(m.At), memberless: m.Memberless[g.Name], cut: m.MetadataCut[g.Name],
		}
	}
	return d
}

// At returns the time of the last read that was written down.
func (d *ChangeDetector) At() time.Time { return d.at }

func index(read *Read) map[string]*health.Health {
	groups := make(map[string]*health.Health, len(read.Groups))
	for _, g := range read.Groups {
		groups[g.Name] = g
	}
	return groups
}

// seen returns a group as the read found it, empty if it is gone, or nil if the read missed it.
func seen(name string, groups map[string]*health.Health, read *Read) *health.Health {
	switch g := groups[name]; {
	case g == nil && !read.Partial:
		return &health.Health{Group: offsets.NewGroup(name, offsets.Dead), Began: read.From, ReadAt: read.To}
	case g == nil || g.Err != nil || g.ReadAt.Before(read.To):
		return nil
	default:
		return g
	}
}

// Detect takes the next read. With everything set, it makes a sample of each series, changed or not.
func (d *ChangeDetector) Detect(read *Read, everything bool) *WriteBatch {
	batch := &WriteBatch{}
	if d.clusterID != read.ClusterID && !d.at.IsZero() {
		d.changeCluster(batch, read)
	}
	d.clusterID = read.ClusterID
	tick := Sample{At: health.MillisOf(read.To)}
	if !d.at.IsZero() && change.Late(d.at, read.From, read.Interval) {
		tick.Gap = read.To.Sub(d.at)
	}
	batch.Samples = append(batch.Samples, pack(Series{Kind: Reads, ClusterID: d.clusterID}, &tick))
	batch.Events = append(batch.Events, d.topicEvents(read)...)
	d.writeTopics(batch, read, everything)

	current := index(read)
	for name, g := range current {
		if d.groups[name] == nil && len(g.Positions) > 0 && offsets.CheckGroupName(name) == nil {
			d.groups[name] = &groupState{Health: &health.Health{Group: offsets.NewGroup(name, offsets.Dead)}}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		s, g := d.groups[name], seen(name, current, read)
		if g == nil || !read.Changes.Group(name).SettledBy(read.To) {
			d.writeMissed(batch, s, read.To, everything)
			continue
		}
		d.writeGroup(batch, s, g, read, everything)
		if g.Missing() {
			delete(d.groups, name)
		}
	}
	d.at = read.To
	return batch
}

// changeCluster ends every series, since no offset of another cluster means anything here.
func (d *ChangeDetector) changeCluster(batch *WriteBatch, read *Read) {
	for _, s := range d.groups {
		for series, run := range d.runs(s.Health) {
			batch.Kept = append(batch.Kept, pack(series, d.sample(s, s.Health, run)))
			batch.end(series, read.To)
		}
	}
	for _, topic := range d.topics {
		batch.end(d.seriesOf(topic), read.To)
	}
	batch.Events = append(batch.Events, change.Event{Kind: change.OtherCluster, Window: offsets.Window{From: d.at, To: read.To}})
	d.topics, d.goneTopics, d.groups = nil, map[string]time.Time{}, map[string]*groupState{}
}

func (p *WriteBatch) end(series Series, at time.Time) {
	p.Samples = append(p.Samples, pack(series, &Sample{At: health.MillisOf(at)}))
}

func (d *ChangeDetector) seriesOf(topic *offsets.Topic) Series {
	return Series{Kind: Logs, ClusterID: d.clusterID, Topic: topic.Name, TopicID: topic.ID}
}

func (d *ChangeDetector) writeTopics(batch *WriteBatch, read *Read, everything bool) {
	topics := make(map[string]*offsets.Topic, len(read.Topics))
	for name, topic := range read.Topics {
		last := d.topics[name]
		if topic.Internal || topic.Err != nil && last == nil {
			continue
		}
		if topic.Err != nil {
			topic = &offsets.Topic{Name: name, ID: last.ID, Logs: make([]offsets.Log, len(last.Logs))}
		}
		topics[name] = topic
		if everything || topicDiffers(last, topic) {
			s := Sample{At: health.MillisOf(read.To), Points: d.points[:0]}
			for i := range topic.Logs {
				s.Points = append(s.Points, Point{ID: int32(i), Watermarks: topic.Logs[i].Watermarks})
			}
			batch.Samples, d.points = append(batch.Samples, pack(d.seriesOf(topic), &s)), s.Points
		}
	}
	for name, last := range d.topics {
		if topic := topics[name]; topic == nil || topic.ID != last.ID {
			batch.end(d.seriesOf(last), read.To)
		}
	}
	d.topics = topics
}

func topicDiffers(last, topic *offsets.Topic) bool {
	sameWatermarks := func(a, b offsets.Log) bool { return a.Watermarks == b.Watermarks }
	return last == nil || last.ID != topic.ID || !slices.EqualFunc(last.Logs, topic.Logs, sameWatermarks)
}
