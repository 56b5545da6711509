package reset

import (
	"fmt"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// TimestampTarget is a row that goes to a record time.
type TimestampTarget struct {
	offsets.GroupPartition
	snapshot.Resume
	Spread bool // the partition counts differ, so it has the earliest time of its whole topic
	Found  offsets.TimeOffset
}

// Time is the time to look up.
func (l *TimestampTarget) Time() time.Time { return time.UnixMilli(l.Timestamp) }

// SplitByTime splits saved commits into those whose numbers are known to hold in the reading, and the rows that go by time.
func SplitByTime(s snapshot.Set, state *offsets.ClusterState) (numbered snapshot.Set, landings []TimestampTarget) {
	numbered.ClusterID = s.ClusterID
	for run := range offsets.Runs(s.Offsets, func(saved *snapshot.Saved) [2]string { return [2]string{saved.Group, saved.Topic} }) {
		topic := state.Topics[run[0].Topic]
		if topic == nil || topic.Err != nil || s.ClusterID == state.ClusterID && topic.ID != "" && topic.ID == run[0].TopicID {
			numbered.Offsets = append(numbered.Offsets, run...)
			continue
		}
		earliest := earliestOf(run)
		if earliest.Partitions == 0 || int(earliest.Partitions) == len(topic.Logs) {
			for _, saved := range run {
				landings = append(landings, TimestampTarget{GroupPartition: saved.GroupPartition, Resume: saved.Resume})
			}
			continue
		}
		for i := range topic.Logs {
			landings = append(landings, TimestampTarget{GroupPartition: offsets.GroupPartition{run[0].Group, topic.Logs[i].Partition}, Resume: earliest, Spread: true})
		}
	}
	return numbered, landings
}

// earliestOf returns a time before every unread record of a topic. It is unknown if that of any partition is.
func earliestOf(run []snapshot.Saved) snapshot.Resume {
	earliest := snapshot.Resume{By: snapshot.Earlier, Timestamp: run[0].Resume.Timestamp}
	for _, saved := range run {
		r := saved.Resume
		if earliest.Timestamp, earliest.Partitions = min(earliest.Timestamp, r.Timestamp-r.Disorder), max(earliest.Partitions, r.Partitions); r.By == "" {
			earliest.By = ""
		}
	}
	if len(run) < int(earliest.Partitions) { // a partition with no commit is unread from its start
		earliest.Timestamp = 0
	}
	return earliest
}

func (l *TimestampTarget) target(state *offsets.ClusterState) target {
	t := target{GroupPartition: l.GroupPartition, to: offsets.At(l.Found.Offset.Value), relative: true, problem: human.Error(l.Found.Err)}
	when := l.Time().UTC().Format("2006-01-02 15:04:05.000 MST")
	switch {
	case l.By == "":
		t.problem = "the time at which the group would have resumed was not saved, and can no longer be learned"
	case !l.Found.Offset.Known:
		t.to, t.note = offsets.At(state.Log(l.Partition).Watermarks.Value.End), "no record here is as new as "+when
	case l.Timestamp == 0:
		t.note = "from the start of the log"
	case l.Spread:
		t.note = "from " + when + ", the earliest of its topic"
	case l.By == snapshot.FirstUnread:
		t.note = "from " + when + ", the first unread record's time"
	case l.By == snapshot.LastRead:
		t.note = "from " + when + ", the last read record's time"
	default:
		t.note = "from " + when + ", an earlier bound"
	}
	return t
}

// TimestampTargetNotes says what going by time does and does not guarantee.
func TimestampTargetNotes(landings []TimestampTarget) []string {
	var all, spread, bounded, ahead int
	for i := range landings {
		l := &landings[i]
		if l.By == "" || l.Found.Err != nil {
			continue
		}
		if all++; !l.Found.Offset.Known {
			ahead++
		}
		if l.Spread {
			spread++
		} else if !l.Exact() {
			bounded++
		}
	}
	var notes []string
	add := func(count int, format string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, human.Count(count, "partition")))
		}
	}
	add(all, "On %s the target is found by record time. If this log is a copy, with each record in the same partition and order, and no earlier timestamp, "+
		"then none is skipped. Records with the same time, or out of order, are read again. Tidemark cannot check that it is such a copy.")
	add(spread, "The partition counts differ, so on %s the target is the earliest time of the whole topic, and more is read again. "+
		"An unread record that is older still, and that Tidemark did not see, can be skipped.")
	add(bounded, "On %s the exact time is not known, so an earlier one is used, and more is read again.")
	add(ahead, "On %s every record is older than that time, so the target is the log end. If a copy is still catching up, the group reads what arrives, also what it has read before.")
	return notes
}
