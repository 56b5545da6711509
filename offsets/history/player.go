package history

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/health"
)

var (
	errLogUnread   = errors.New("the log could not be read at the time")
	errMetadataCut = errors.New("history did not keep its commit metadata, which took more than its share of --history-size")
)

// Player plays samples back, oldest first.
type Player struct {
	samples   map[Series]*Sample
	clusterID string
	read      health.Millis // the last one
}

// NewPlayer returns a player that has seen nothing.
func NewPlayer() *Player { return &Player{samples: map[Series]*Sample{}} }

// Play takes a series' next sample, and returns it. That is valid until the series' next.
func (p *Player) Play(d Decoded) (*Sample, error) {
	s := p.samples[d.Series]
	if s == nil {
		s = &Sample{}
		p.samples[d.Series] = s
	}
	if d.Series.Kind == Reads && d.state.at >= p.read {
		p.clusterID, p.read = d.Series.ClusterID, d.state.at
	}
	return s, d.state.sample(s)
}

// watermarksOf returns where a point's log stood: as last recorded for the topic, or with the commits if those are newer.
func watermarksOf(point *Point, commits, logs *Sample) offsets.Maybe[offsets.Range] {
	if logs == nil || logs.find(point.ID) == nil {
		return point.Watermarks
	}
	watermarks := logs.find(point.ID).Watermarks
	if commits.At > logs.At && point.Watermarks.Known {
		watermarks.Value.End, watermarks.Known = point.Watermarks.Value.End, true
		if point.Watermarks.Value.Start > point.Commit.Offset {
			watermarks.Value.Start = point.Watermarks.Value.Start
		}
	}
	return watermarks
}

func (p *Player) logsOf(commits Series) *Sample { return p.samples[commits.logs()] }

// PastState is a cluster as history remembers it. It knows whether a group had members, but not who they were.
type PastState struct {
	ClusterID  string
	At         time.Time
	Topics     map[string]*offsets.Topic
	Groups     []*health.Health // in name order; each has the time of its own sample
	Memberless map[string]bool

	MetadataCut map[string]bool // the groups whose offsets are known, but not the metadata that was committed with them
}

// State returns the state that has been played up to.
func (p *Player) State() *PastState {
	m := &PastState{
		ClusterID: p.clusterID, At: p.read.Time(), Topics: map[string]*offsets.Topic{},
		Memberless: map[string]bool{}, MetadataCut: map[string]bool{},
	}
	order := func(a, b Series) int { return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Topic, b.Topic)) }
	all := slices.DeleteFunc(slices.SortedFunc(maps.Keys(p.samples), order), func(s Series) bool {
		return len(p.samples[s].Points) == 0 || s.ClusterID != p.clusterID
	})
	for _, series := range all {
		if series.Kind == Logs {
			m.Topics[series.Topic] = topicOf(series, p.samples[series])
		}
	}
	all = slices.DeleteFunc(all, func(s Series) bool { return s.Kind != Commits })
	for run := range offsets.Runs(all, func(s *Series) string { return s.Group }) {
		m.Groups = append(m.Groups, p.group(run, m.Topics))
		m.Memberless[run[0].Group] = p.samples[run[0]].Memberless
		if slices.ContainsFunc(run, func(s Series) bool { return p.samples[s].MetadataCut }) {
			m.MetadataCut[run[0].Group] = true
		}
	}
	return m
}

func topicOf(series Series, s *Sample) *offsets.Topic {
	topic := &offsets.Topic{Name: series.Topic, ID: series.TopicID, Logs: make([]offsets.Log, len(s.Points))}
	for i := range s.Points {
		topic.Logs[i] = logOf(series, int32(i), s.Points[i].Watermarks)
	}
	return topic
}

func logOf(series Series, id int32, watermarks offsets.Maybe[offsets.Range]) offsets.Log {
	log := offsets.Log{Topic: series.Topic, ID: id, TopicID: series.TopicID, Watermarks: watermarks}
	if !watermarks.Known {
		log.Err = errLogUnread
	}
	return log
}

func (p *Player) group(run []Series, topics map[string]*offsets.Topic) *health.Health {
	h := &health.Health{Group: offsets.NewGroup(run[0].Group, offsets.Empty)}
	newest, points := p.samples[run[0]], 0
	for _, series := range run {
		points += len(p.samples[series].Points)
	}
	h.Positions, h.Partitions = make([]offsets.Position, 0, points), make([]health.PartitionState, 0, points)
	for _, series := range run {
		s, logs, topic := p.samples[series], p.logsOf(series), topics[series.Topic]
		if s.At > newest.At {
			newest = s
		}
		for i := range s.Points {
			point := &s.Points[i]
			position, at := offsets.Position{Commit: offsets.Some(point.Commit), Delivered: point.Delivered}, watermarksOf(point, s, logs)
			if topic != nil && int(point.ID) < len(topic.Logs) && topic.Logs[point.ID].Watermarks == at {
				position.Log = &topic.Logs[point.ID]
			} else {
				position.Log = new(logOf(series, point.ID, at))
			}
			state := point.State
			state.Delivered = point.Delivered
			h.Positions, h.Partitions = append(h.Positions, position), append(h.Partitions, state)
		}
	}
	h.ReadAt = cmp.Or(newest.Seen, max(newest.At, p.read)).Time()
	h.Began, h.LastMember, h.Presence = h.ReadAt, newest.LastMember.Time(), newest.Presence
	if newest.Share {
		h.Type = offsets.Share
	}
	if newest.Running {
		h.State, h.LastMember = offsets.Stable, h.ReadAt
	}
	h.RecomputeFromHistory()
	return h
}

// ClusterState returns the past state as a cluster state. Its commits may be saved or written back,
// so a group whose metadata was cut has an error in their place.
func (m *PastState) ClusterState() *offsets.ClusterState {
	state := m.Offsets()
	for i := range state.Groups {
		if g := &state.Groups[i]; m.MetadataCut[g.Name] {
			g.Positions, g.Err = nil, errMetadataCut
		}
	}
	return state
}

// GroupsCut names the groups whose metadata was cut, in order.
func (m *PastState) GroupsCut() []string { return slices.Sorted(maps.Keys(m.MetadataCut)) }

// Offsets is ClusterState with the commits of every group, of which some may lack their metadata.
func (m *PastState) Offsets() *offsets.ClusterState {
	state := &offsets.ClusterState{ClusterID: m.ClusterID, Topics: m.Topics, Groups: make([]offsets.Group, len(m.Groups))}
	for i, g := range m.Groups {
		state.Groups[i] = g.Group
	}
	return state
}

// Checkpoint returns the past state, and the jumps that were held back then, for the classifier to go on from.
func (m *PastState) Checkpoint(held []change.Event) *change.Checkpoint {
	checkpoint := &change.Checkpoint{ClusterID: m.ClusterID, At: m.At, Held: held, Groups: make([]change.Recorded, len(m.Groups))}
	for i, g := range m.Groups {
		checkpoint.Groups[i] = change.Recorded{Group: &g.Group, At: g.ReadAt, Memberless: m.Memberless[g.Name]}
	}
	return checkpoint
}
