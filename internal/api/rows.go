package api

import (
	"bytes"

	"tidemark/internal/jsonline"
)

// Each method here appends what encoding/json makes of its type, several times faster. A test holds them to that, field by field.

// AppendJSON appends the row.
func (m *Move) AppendJSON(b []byte) []byte {
	row := jsonline.Begin(b).Text("group", m.Group).Text("topic", m.Topic).Int("partition", int64(m.ID))
	row = row.IntOrNull("from", m.From).IntOrNull("to", m.To).IntOrNull("after", m.After).IntOrNull("change", m.Change)
	row = row.Flag("share", m.Share).IntIfAny("delivered", int64(m.Delivered)).Flag("delete", m.Delete)
	row = row.Bool("chosen", m.Chosen).Flag("clamped", m.Clamped).TextIfAny("note", m.Note)
	row = row.TextIfAny("obstacle", string(m.Obstacle)).TextIfAny("result", string(m.Result)).TextIfAny("cause", m.Cause)
	if m.FirstRecord != nil {
		row = row.Any("first_record", *m.FirstRecord)
	}
	if m.Translation != nil {
		row = row.Any("translation", *m.Translation)
	}
	return row.End()
}

// AppendJSON appends the position.
func (p *Position) AppendJSON(b []byte) []byte {
	row := jsonline.Begin(b).Text("topic", p.Topic).Int("partition", int64(p.Partition)).IntOrNull("committed", p.Committed)
	row = row.IntOrNull("log_start", p.LogStart).IntOrNull("log_end", p.LogEnd).IntOrNull("lag", p.Lag).IntOrNull("lost", p.Lost)
	row = row.FloatOrNull("lag_seconds", p.LagSeconds).Bool("lag_seconds_estimated", p.Estimated)
	if p.CommittedAt != nil {
		row = row.Any("committed_at", *p.CommittedAt)
	}
	row = row.Flag("stalled", p.Stalled).Flag("negative_commit", p.NegativeCommit).TextIfAny("owner", p.Owner)
	row = row.TextIfAny("owner_host", p.OwnerHost).TextIfAny("owner_instance_id", p.OwnerInstanceID)
	row = row.TextIfAny("owner_member_id", p.OwnerMemberID)
	if len(p.Owners) > 0 {
		row = row.Any("owners", p.Owners)
	}
	return row.TextIfAny("internal_topic", p.InternalTopic).TextIfAny("problem", p.Problem).End()
}

// AppendJSON appends the group.
func (g *Group) AppendJSON(b []byte) []byte {
	if len(g.Partitions) == 0 {
		return jsonline.Append(b, g)
	}
	head := *g
	head.Partitions = []Position{}
	before, after := CutAtList(head, "partitions")
	b = g.Partitions[0].AppendJSON(append(b, before...))
	for i := 1; i < len(g.Partitions); i++ {
		b = g.Partitions[i].AppendJSON(append(b, ','))
	}
	return append(b, after...)
}

// CutAtList returns the JSON of a value in two parts, between which belong the items of its empty list with some key.
func CutAtList(value any, key string) (before, after []byte) {
	encoded, opening := jsonline.Append(nil, value), `"`+key+`":[`
	// The quotes within a string are escaped, so no text of a user's can look like this.
	at := bytes.Index(encoded, []byte(opening+"]"))
	if at < 0 {
		panic("no empty list has the key " + key)
	}
	return encoded[:at+len(opening)], encoded[at+len(opening):]
}
