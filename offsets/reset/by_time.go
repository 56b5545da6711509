package reset

import (
	"context"
	"fmt"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/snapshot"
)

// timestampTarget is a row that goes to a record time.
type timestampTarget struct {
	offsets.GroupPartition
	snapshot.Resume
	Spread bool // the partition counts differ, so it has the earliest time of its whole topic
	Found  offsets.TimeOffset
}

// Time is the time to look up.
func (row *timestampTarget) Time() time.Time { return time.UnixMilli(row.Timestamp) }

// splitByTime splits saved commits into those whose numbers are known to hold in the state, and the rows that go by time.
func splitByTime(s snapshot.Set, state *offsets.ClusterState) (numbered snapshot.Set, timed []timestampTarget) {
	numbered.ClusterID = s.ClusterID
	for run := range offsets.ByGroupAndTopic(s.Offsets) {
		topic := state.Topics[run[0].Topic]
		unreadable := topic == nil || topic.Err != nil // which the rows then show
		sameLog := !unreadable && s.ClusterID == state.ClusterID && topic.ID != "" && topic.ID == run[0].TopicID
		if unreadable || sameLog {
			numbered.Offsets = append(numbered.Offsets, run...)
			continue
		}
		earliest := earliestOf(run)
		if earliest.Partitions == 0 || int(earliest.Partitions) == len(topic.Logs) {
			for _, saved := range run {
				timed = append(timed, timestampTarget{GroupPartition: saved.GroupPartition, Resume: saved.Resume})
			}
			continue
		}
		for i := range topic.Logs {
			timed = append(timed, timestampTarget{
				GroupPartition: offsets.GroupPartition{Group: run[0].Group, Partition: topic.Logs[i].Partition},
				Resume:         earliest, Spread: true,
			})
		}
	}
	return numbered, timed
}

// earliestOf returns a time before every unread record of a topic. It is unknown if that of any partition is.
func earliestOf(run []snapshot.Saved) snapshot.Resume {
	earliest := snapshot.Resume{By: snapshot.Earlier, Timestamp: run[0].Resume.Timestamp}
	for _, saved := range run {
		r := saved.Resume
		earliest.Timestamp, earliest.Partitions = min(earliest.Timestamp, r.Timestamp-r.Disorder), max(earliest.Partitions, r.Partitions)
		if r.By == "" {
			earliest.By = ""
		}
	}
	if len(run) < int(earliest.Partitions) { // a partition with no commit is unread from its start
		earliest.Timestamp = 0
	}
	return earliest
}

func (row *timestampTarget) target(state *offsets.ClusterState) target {
	t := target{
		GroupPartition: row.GroupPartition, to: offsets.At(row.Found.Offset.Value), relative: true, problem: human.Error(row.Found.Err),
	}
	when := row.Time().UTC().Format("2006-01-02 15:04:05.000 MST")
	switch {
	case row.By == "":
		t.problem = "the time at which the group would have resumed was not saved, and can no longer be learned"
	case !row.Found.Offset.Known:
		t.to, t.note = offsets.At(state.Log(row.Partition).Watermarks.Value.End), "no record here is as new as "+when
	case row.Timestamp == 0:
		t.note = "from the start of the log"
	case row.Spread:
		t.note = "from " + when + ", the earliest of its topic"
	case row.By == snapshot.FirstUnread:
		t.note = "from " + when + ", the first unread record's time"
	case row.By == snapshot.LastRead:
		t.note = "from " + when + ", the last read record's time"
	default:
		t.note = "from " + when + ", an earlier bound"
	}
	return t
}

// timestampTargetNotes says what going by time does and does not guarantee.
func timestampTargetNotes(timed []timestampTarget) []string {
	var all, spread, bounded, ahead int
	for i := range timed {
		row := &timed[i]
		if row.By == "" || row.Found.Err != nil {
			continue
		}
		all++
		if !row.Found.Offset.Known {
			ahead++
		}
		if row.Spread {
			spread++
		} else if !row.Exact() {
			bounded++
		}
	}
	var notes []string
	add := func(count int, format string) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf(format, human.Count(count, "partition")))
		}
	}
	add(all, "On %s the target is found by record time. "+
		"If this log is a copy, with each record in the same partition and order, and no earlier timestamp, "+
		"then none is skipped. Records with the same time, or out of order, are read again. Tidemark cannot check that it is such a copy.")
	add(spread, "The partition counts differ, so on %s the target is the earliest time of the whole topic, and more is read again. "+
		"An unread record that is older still, and that Tidemark did not see, can be skipped.")
	add(bounded, "On %s the exact time is not known, so an earlier one is used, and more is read again.")
	add(
		ahead,
		"On %s every record is older than that time, so the target is the log end. "+
			"If a copy is still catching up, the group reads what arrives, also what it has read before.",
	)
	return notes
}

// targetsByTime finds where saved commits lie in this cluster's logs. Those whose numbers hold here keep them.
func (d *Draft) targetsByTime(ctx context.Context, set snapshot.Set) ([]target, error) {
	if err := d.loader.FillResumeTimes(ctx, set, d.State.ClusterID); err != nil {
		return nil, err
	}
	numbered, timed := splitByTime(set, d.State.ClusterState)
	d.lookUpEach(ctx, timed)
	d.Notes = append(d.Notes, timestampTargetNotes(timed)...)
	d.ByTimestamp = true

	targets := targetsByNumber(numbered)
	for i := range timed {
		targets = append(targets, timed[i].target(d.State.ClusterState))
	}
	// Going by time needs all partitions of a topic, so only now can some be left out.
	inScope := Scope{Topics: d.request.Topics}.Matcher()
	targets = slices.DeleteFunc(targets, func(t target) bool { return !inScope(t.GroupPartition) })
	slices.SortFunc(targets, func(a, b target) int { return a.Compare(b.GroupPartition) })
	return targets, nil
}

// lookUpEach fills in Found. A ListOffsets request takes one time for each partition,
// so a partition that several groups resume at different times takes several rounds.
func (d *Draft) lookUpEach(ctx context.Context, rows []timestampTarget) {
	type question struct {
		offsets.Partition
		timestamp int64
	}
	var rounds []map[offsets.Partition]time.Time
	roundOf, timesOf := map[question]int{}, map[offsets.Partition]int{}
	for i := range rows {
		q := question{rows[i].Partition, rows[i].Timestamp}
		if _, asked := roundOf[q]; asked {
			continue
		}
		round := timesOf[q.Partition]
		if round == len(rounds) {
			rounds = append(rounds, map[offsets.Partition]time.Time{})
		}
		rounds[round][q.Partition] = rows[i].Time()
		roundOf[q] = round
		timesOf[q.Partition]++
	}
	answers := make([]map[offsets.Partition]offsets.TimeOffset, len(rounds))
	for i, times := range rounds {
		answers[i] = d.lookUp(ctx, times)
	}
	for i := range rows {
		row := &rows[i]
		row.Found = answers[roundOf[question{row.Partition, row.Timestamp}]][row.Partition]
	}
}
