package reset

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/offsets"
	"tidemark/offsets/mirror"
	"tidemark/offsets/snapshot"
)

// timestampTarget is a row that goes to a record time.
type timestampTarget struct {
	savedRow
	snapshot.Resume
	Spread   bool                // the partition counts differ, so it has the earliest time of its topic, and any of its saved commits
	Back     bool                // the commit was saved on a copy of this log
	Running  offsets.Maybe[bool] // whether the group goes on reading there, if that was seen just now
	Found    offsets.TimeOffset
	Original Original
	Surplus  bool // from the group's commit here up to Found, this log has more offsets than the copy that it fails back from

	ByTime     offsets.Maybe[int64] // where all that leads; unknown if nowhere
	Checkpoint *Checkpoint
}

// Copy is the first record here that is not older than a resume time, and the log that the time was read from.
type Copy struct {
	Origin  offsets.PartitionTime
	TopicID string // of that log
	Topic   string // here
	Offset  int64
	Compare bool // it matters whether the two records are the same, which takes reading them
}

// Original is the first record that is not older than a resume time, in the log that the time was read from.
type Original struct {
	Offset offsets.Maybe[int64]
	Same   offsets.Maybe[bool] // whether its copy has its timestamp, key and value; unknown unless both could be read
}

// targetsByTime finds where saved commits lie in this cluster's logs. Those whose numbers hold here keep them.
func (d *Draft) targetsByTime(ctx context.Context, commits Commits, origin Origin, rows []savedRow) ([]target, error) {
	numbered, foreign := splitByLog(commits.ClusterID, rows, d.State.ClusterState)
	timed, err := d.timestampTargets(ctx, commits, origin, foreign)
	if err != nil {
		return nil, err
	}
	// Going by time needs all partitions of a topic, so only now can some be left out.
	inScope := Scope{Topics: d.request.savedScope(commits.Set).Topics}.Matcher()
	leftOut := func(row savedRow) bool {
		return !inScope(offsets.GroupPartition{Topic: row.saved.Topic, ID: row.ID})
	}
	numbered = slices.DeleteFunc(numbered, leftOut)
	d.timed = slices.DeleteFunc(timed, func(row timestampTarget) bool { return leftOut(row.savedRow) })
	d.ByTimestamp = true

	d.lookUpTimes(ctx, d.timed)
	if err := d.findOriginals(ctx, commits.ClusterID, d.timed); err != nil {
		return nil, err
	}
	if err := d.holdBack(ctx, commits.ClusterID); err != nil {
		return nil, err
	}
	checkpointNotes, err := d.addCheckpoints(ctx, origin)
	if err != nil {
		return nil, err
	}
	targets := targetsByNumber(commits.ClusterID, numbered)
	for i := range d.timed {
		targets = append(targets, d.timed[i].target(d.State.ClusterState, d.request.Options))
	}
	slices.SortFunc(targets, func(a, b target) int { return a.Compare(b.GroupPartition) })
	d.Notes = slices.Concat(d.Notes, d.byTimeNotes(), d.shortfallNotes(commits), checkpointNotes)
	return targets, nil
}

// splitByLog splits rows into those whose saved numbers are known to hold in the state, and those that count another log.
func splitByLog(clusterID string, rows []savedRow, state *offsets.ClusterState) (numbered, foreign []savedRow) {
	for run := range offsets.ByGroupAndTopic(rows) {
		topic := state.Topics[run[0].Topic]
		unreadable := topic == nil || topic.Err != nil // which the rows then show
		if unreadable || clusterID == state.ClusterID && topic.ID != "" && topic.ID == run[0].saved.TopicID {
			numbered = append(numbered, run...)
		} else {
			foreign = append(foreign, run...)
		}
	}
	return numbered, foreign
}

// timestampTargets gives each of some rows its time. Where a topic has another number of partitions here, each of those gets a row.
func (d *Draft) timestampTargets(ctx context.Context, commits Commits, origin Origin, rows []savedRow) (timed []timestampTarget, _ error) {
	set := snapshot.Set{ClusterID: commits.ClusterID, Offsets: make([]snapshot.Saved, len(rows))}
	for i := range rows {
		set.Offsets[i] = *rows[i].saved
		rows[i].saved = &set.Offsets[i]
	}
	if err := d.loader.FillResumeTimes(ctx, set); err != nil {
		return nil, err
	}
	for run := range offsets.ByGroupAndTopic(rows) {
		first, logs := run[0], d.State.Topics[run[0].Topic].Logs
		_, prefixed := mirror.AliasOf(first.saved.Topic, first.Topic)
		row := timestampTarget{savedRow: first, Resume: earliestOf(run)}
		row.Back = prefixed || origin.Mirrors && first.saved.Topic == first.Topic
		row.Running.Value, row.Running.Known = commits.Running[first.saved.Group]
		row.Spread = row.Partitions != 0 && int(row.Partitions) != len(logs)
		if row.Spread {
			for i := range logs {
				row.Partition = logs[i].Partition
				timed = append(timed, row)
			}
			continue
		}
		for _, own := range run {
			row.savedRow, row.Resume = own, own.saved.Resume
			timed = append(timed, row)
		}
	}
	return timed, nil
}

// earliestOf returns a time before every unread record of a topic. It is unknown if that of any partition is.
func earliestOf(run []savedRow) snapshot.Resume {
	earliest := snapshot.Resume{By: snapshot.Earlier, Timestamp: run[0].saved.Resume.Timestamp}
	for _, row := range run {
		r := row.saved.Resume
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

// lookUpTimes fills in Found. The log ends were read first, so a row that finds no record goes to an end that no newer one lies before.
func (d *Draft) lookUpTimes(ctx context.Context, rows []timestampTarget) {
	questions := make([]offsets.PartitionTime, len(rows))
	for i := range rows {
		questions[i] = offsets.PartitionTime{Partition: rows[i].Partition, Timestamp: rows[i].Timestamp}
	}
	found := offsets.LookUpEach(questions, func(times map[offsets.Partition]time.Time) map[offsets.Partition]offsets.TimeOffset {
		return d.loader.OffsetsForTimes(ctx, times)
	})
	for i := range rows {
		row := &rows[i]
		row.Found = found[questions[i]]
		if log := d.State.Log(row.Partition); row.By != "" && row.Found.Err == nil && log.Watermarks.Known {
			row.ByTime = offsets.Some(log.Watermarks.Value.End)
		}
	}
	for i := range rows {
		if row := &rows[i]; row.ByTime.Known && row.Found.Offset.Known {
			row.ByTime = row.Found.Offset
			watermarks := &d.State.Log(row.Partition).Watermarks.Value
			watermarks.End = max(watermarks.End, row.ByTime.Value+1) // the record may have come after the end was read
		}
	}
}

// findOriginals fills in Original.
func (d *Draft) findOriginals(ctx context.Context, clusterID string, rows []timestampTarget) error {
	var copies []Copy
	for i := range rows {
		if c, found := rows[i].foundCopy(); found {
			copies = append(copies, c)
		}
	}
	originals, err := d.loader.Originals(ctx, clusterID, copies)
	for i := range rows {
		row := &rows[i]
		if c, found := row.foundCopy(); found {
			row.Original = originals[c]
		}
	}
	return err
}

func (row *timestampTarget) foundCopy() (c Copy, found bool) {
	origin := offsets.PartitionTime{Partition: row.saved.Partition, Timestamp: row.Timestamp}
	c = Copy{origin, row.saved.TopicID, row.Topic, row.Found.Offset.Value, row.Back || row.Running == offsets.Some(false)}
	return c, row.By != "" && row.Found.Offset.Known && !row.Spread
}

// foundItself reports whether the record that was found is the one that the resume time leads to on the origin, as far as can be told.
func (row *timestampTarget) foundItself() bool {
	if row.Original.Same.Known {
		return row.Original.Same.Value
	}
	return row.Found.Offset.Known && row.Found.Time.UnixMilli() == row.Timestamp && !row.Spread
}

// startsLate reports whether the log has no record as old as the resume time, so that it may lack unread ones.
func (row *timestampTarget) startsLate(state *offsets.ClusterState) bool {
	atStart := row.Found.Offset.Known && row.Found.Offset == state.Log(row.Partition).Start()
	return atStart && !row.Spread && row.Timestamp > 0 && !row.foundItself()
}

func (row *timestampTarget) target(state *offsets.ClusterState, options Options) target {
	t := target{GroupPartition: row.GroupPartition, to: offsets.At(row.ByTime.Value), relative: true, problem: human.Error(row.Found.Err)}
	when := time.UnixMilli(row.Timestamp).UTC().Format("2006-01-02 15:04:05.000 MST")
	switch lost := row.lostOnTheWayBack(state); {
	case options.UseCheckpoints && row.Checkpoint.usable():
		t.to, t.problem, t.note = offsets.At(row.Checkpoint.Offset), "", "from MirrorMaker's checkpoint"
	case row.By == "":
		t.problem = "the time at which the group would have resumed was not saved, and can no longer be learned"
	case lost && !row.ByTime.Known:
		t.problem = "the record of " + when + " on " + row.saved.Topic + " is not in this log, and the group has no commit here to stay at"
	case lost:
		t.note = "no further than its commit here: the record of " + when + " on " + row.saved.Topic + " is not in this log"
	case row.Surplus:
		t.note = "no further than its commit here: after that, this log has records that the copy lacks"
	case !row.Found.Offset.Known:
		t.note = "no record here is as new as " + when
	case row.Timestamp == 0:
		t.note = "from the start of the log"
	case row.Spread:
		t.note = "from " + when + ", the earliest of its topic"
	case row.startsLate(state):
		t.note = "from the start of the log, which is newer than " + when
	case row.By == snapshot.FirstUnread:
		t.note = "from " + when + ", the first unread record's time"
	case row.By == snapshot.LastRead:
		t.note = "from " + when + ", the last read record's time"
	default:
		t.note = "from " + when + ", an earlier bound"
	}
	return t
}
