package commitlog

import (
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// Progress is how far a cluster's log has been taken into the audit log. It is stored as JSON. Its zero value says that it is not known.
type Progress struct {
	ClusterID  string     `json:"cluster_id"`
	TopicID    string     `json:"topic_id"`
	Since      time.Time  `json:"since"` // events from then on rest on the log, up to ReadAt
	Partitions []Position `json:"partitions"`
	Behind     int64      `json:"behind"`  // offsets
	Unknown    int64      `json:"unknown"` // records that were passed over
	Trouble    string     `json:"trouble"` // why the last round failed, which is tried again
	Problem    string     `json:"problem"` // why the log is not followed at all

	Revision int64     `json:"-"` // rises with each save, so that two processes cannot both go on from one
	AsOf     time.Time `json:"-"` // when it was loaded
}

// Position is how far one partition has been followed.
type Position struct {
	Place  int64     `json:"place"`
	ReadAt time.Time `json:"read_at"` // all that it held then lies before Place
}

// Begin returns the progress of a log that is followed from its present end on, so that its old records make no events.
func Begin(clusterID string, topic *offsets.Topic, at time.Time, revision int64) *Progress {
	p := &Progress{ClusterID: clusterID, TopicID: topic.ID, Since: at, Revision: revision}
	for _, log := range topic.Logs {
		p.Partitions = append(p.Partitions, Position{Place: log.Watermarks.Value.End, ReadAt: at})
	}
	return p
}

// Followed reports whether events rest on the log, though perhaps late.
func (p *Progress) Followed() bool { return p.Problem == "" && len(p.Partitions) > 0 }

// ReadAt returns the time up to which the whole log has been taken in.
func (p *Progress) ReadAt() time.Time {
	if len(p.Partitions) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(p.Partitions, func(a, b Position) int { return a.ReadAt.Compare(b.ReadAt) }).ReadAt
}

// Delay returns how far a followed log was behind when the progress was loaded. That is saved only at every interval.
func (p *Progress) Delay() time.Duration { return max(p.AsOf.Sub(p.ReadAt()), 0) }

// Late reports whether that is more than usual.
func (p *Progress) Late(interval time.Duration) bool {
	return p.Followed() && p.Delay() > 3*interval+time.Second
}

// Lateness says how far behind a log is that is Late.
func (p *Progress) Lateness() string {
	sentence := "Tidemark is " + human.Duration(p.Delay()) + " behind on " + Topic
	if p.Behind > 0 {
		sentence += ", with " + human.Count(p.Behind, "record") + " to go"
	}
	sentence += ". Moves made elsewhere reach the audit log late."
	if p.Trouble != "" {
		sentence += " " + p.Trouble
	}
	return sentence
}
