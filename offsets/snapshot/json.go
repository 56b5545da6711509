package snapshot

import "tidemark/internal/jsonline"

// AppendJSON appends what encoding/json makes of the commit, several times faster.
func (s *Saved) AppendJSON(b []byte) []byte {
	row := jsonline.Begin(b).Text("group", s.Group).Text("topic", s.Topic).Int("partition", int64(s.ID))
	row = row.Int("offset", s.Offset).TextIfAny("metadata", s.Metadata).Int("leader_epoch", int64(s.Epoch))
	return s.Resume.AddTo(row.TextIfAny("topic_id", s.TopicID)).Flag("share", s.Share).End()
}

// AddTo adds the resume time to a row, if there is one.
func (r Resume) AddTo(row jsonline.Object) jsonline.Object {
	if r == (Resume{}) {
		return row
	}
	resume := jsonline.Begin(row.Key("resume")).Text("by", string(r.By)).Int("timestamp", r.Timestamp)
	return resume.IntIfAny("disorder_ms", r.Disorder).Int("partitions", int64(r.Partitions)).End()
}
