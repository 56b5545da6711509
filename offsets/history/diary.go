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
	Changes   *change.Ledger   // up to this read
}

// Page is what one read adds to the history.
type Page struct {
	Rows   []Row
	Kept   []Row          // on either side of each move
	Ended  []Series       // among those of Rows
	Events []change.Event // of topics and logs
}

// Diary compares each read with the last, and writes down what has changed.
type Diary struct {
	clusterID  string
	at         time.Time
	topics     map[string]*offsets.Topic
	goneTopics map[string]bool
	groups     map[string]*subject
	points     []Point // reused
}

// subject is a group as it was last seen.
type subject struct {
	*health.Health
	missed     bool            // and that has been written down
	memberless bool            // it is known to commit without members
	unwritten  map[string]bool // topics for which its last read made no sample
}

// NewDiary goes on from a moment, which may be empty. GoneTopics names the topics that were deleted before it.
func NewDiary(m *Moment, goneTopics []string) *Diary {
	d := &Diary{clusterID: m.ClusterID, at: m.At, topics: m.Topics, goneTopics: map[string]bool{}, groups: map[string]*subject{}}
	for _, name := range goneTopics {
		d.goneTopics[name] = true
	}
	for _, g := range m.Groups {
		d.groups[g.Name] = &subject{Health: g, missed: g.ReadAt.Before(m.At), memberless: m.Memberless[g.Name]}
	}
	return d
}

// At returns the time of the last read that was written down.
func (d *Diary) At() time.Time { return d.at }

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
		return &health.Health{Group: offsets.Group{Name: name, State: offsets.Dead}, Began: read.From, ReadAt: read.To}
	case g == nil || g.Problem != "" || g.ReadAt.Before(read.To):
		return nil
	default:
		return g
	}
}

// Write takes the next read. With everything set, it makes a sample of each series, changed or not.
func (d *Diary) Write(read *Read, everything bool) *Page {
	page := &Page{}
	if d.clusterID != read.ClusterID && !d.at.IsZero() {
		d.changeCluster(page, read)
	}
	d.clusterID = read.ClusterID
	tick := Sample{At: health.MillisOf(read.To)}
	if !d.at.IsZero() && change.Late(d.at, read.From, read.Interval) {
		tick.Gap = read.To.Sub(d.at)
	}
	page.Rows = append(page.Rows, rowOf(Series{Kind: Reads, ClusterID: d.clusterID}, &tick))
	page.Events = append(page.Events, d.topicEvents(read)...)
	d.writeTopics(page, read, everything)

	current := index(read)
	for name, g := range current {
		if d.groups[name] == nil && len(g.Positions) > 0 && offsets.CheckGroupName(name) == nil {
			d.groups[name] = &subject{Health: &health.Health{Group: offsets.Group{Name: name, State: offsets.Dead}}}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.groups)) {
		s, g := d.groups[name], seen(name, current, read)
		if g == nil || !read.Changes.Account(name).SettledBy(read.To) {
			d.writeMissed(page, s, read.To, everything)
			continue
		}
		d.writeGroup(page, s, g, read, everything)
		if g.Missing() {
			delete(d.groups, name)
		}
	}
	d.at = read.To
	return page
}

// changeCluster ends every series, since no offset of another cluster means anything here.
func (d *Diary) changeCluster(page *Page, read *Read) {
	for _, s := range d.groups {
		for series, run := range d.runs(s.Health) {
			page.Kept = append(page.Kept, rowOf(series, d.sample(s, s.Health, run)))
			page.end(series, read.To)
		}
	}
	for _, topic := range d.topics {
		page.end(d.seriesOf(topic), read.To)
	}
	page.Events = append(page.Events, change.Event{Kind: change.OtherCluster, Window: offsets.Window{From: d.at, To: read.To}})
	d.topics, d.goneTopics, d.groups = nil, map[string]bool{}, map[string]*subject{}
}

func (p *Page) end(series Series, at time.Time) {
	p.Rows, p.Ended = append(p.Rows, rowOf(series, &Sample{At: health.MillisOf(at)})), append(p.Ended, series)
}

func (d *Diary) seriesOf(topic *offsets.Topic) Series {
	return Series{Kind: Logs, ClusterID: d.clusterID, Topic: topic.Name, TopicID: topic.ID}
}

func (d *Diary) writeTopics(page *Page, read *Read, everything bool) {
	topics := make(map[string]*offsets.Topic, len(read.Topics))
	for name, topic := range read.Topics {
		last := d.topics[name]
		if topic.Internal || topic.Problem != "" && last == nil {
			continue
		}
		if topic.Problem != "" {
			topic = &offsets.Topic{Name: name, ID: last.ID, Logs: make([]offsets.Log, len(last.Logs))}
		}
		topics[name] = topic
		if everything || last == nil || last.ID != topic.ID || !slices.EqualFunc(last.Logs, topic.Logs, func(a, b offsets.Log) bool { return a.Span == b.Span }) {
			s := Sample{At: health.MillisOf(read.To), Points: d.points[:0]}
			for i := range topic.Logs {
				s.Points = append(s.Points, Point{ID: int32(i), Span: topic.Logs[i].Span})
			}
			page.Rows, d.points = append(page.Rows, rowOf(d.seriesOf(topic), &s)), s.Points
		}
	}
	for name, last := range d.topics {
		if topic := topics[name]; topic == nil || topic.ID != last.ID {
			page.end(d.seriesOf(last), read.To)
		}
	}
	d.topics = topics
}
