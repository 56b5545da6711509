package reset

import (
	"fmt"

	"tidemark/internal/human"
	"tidemark/offsets"
)

// noteOnTimed words a note with the number of rows by time that it is about, unless there are none.
func (d *Draft) noteOnTimed(about func(*timestampTarget) bool, format string) []string {
	count := 0
	for i := range d.timed {
		if about(&d.timed[i]) {
			count++
		}
	}
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf(format, human.Count(count, "partition"))}
}

// byTimeNotes says what going by time does and does not guarantee.
func (d *Draft) byTimeNotes() (notes []string) {
	state := d.State.ClusterState
	add := func(about func(*timestampTarget) bool, format string) {
		notes = append(notes, d.noteOnTimed(func(row *timestampTarget) bool {
			byCheckpoint := d.request.Options.UseCheckpoints && row.Checkpoint.usable()
			return row.ByTime.Known && !byCheckpoint && about(row)
		}, format)...)
	}
	add(func(*timestampTarget) bool { return true },
		"On %s the target is found by record time. "+
			"If this log is a copy, with each record in the same partition and order, and no earlier timestamp, "+
			"then none is skipped. Records with the same time, or out of order, are read again. "+
			"Tidemark cannot check that it is such a copy.")
	add(func(row *timestampTarget) bool { return row.Spread },
		"The partition counts differ, so on %s the target is the earliest time of the whole topic, and more is read again. "+
			"An unread record that is older still, and that Tidemark did not see, can be skipped.")
	add(func(row *timestampTarget) bool { return !row.Spread && !row.Exact() && row.Timestamp > 0 },
		"On %s the exact time is not known, so an earlier one is used, and more is read again.")
	add(func(row *timestampTarget) bool { return row.behind() },
		"On %s every record is older than that time, so the target is the log end. "+
			"If a copy is still catching up, the group reads what arrives, also what it has read before.")
	add(func(row *timestampTarget) bool { return row.lostOnTheWayBack(state) },
		"On %s the group stands at a record of the copy that is not in this log, as when producers have written to the copy. "+
			"It goes no further than its commit here, so that it reads the records which never reached the copy. "+
			"Records that only the copy has are not read here.")
	add(func(row *timestampTarget) bool { return row.Surplus && !row.lostOnTheWayBack(state) },
		"On %s this log has more offsets than the copy, between the group's commit here and its commit there. "+
			"It goes no further than its commit here, so that it reads the records which never reached the copy.")
	add(func(row *timestampTarget) bool { return row.mayBeMirroredBack() && !row.heldBack(state) },
		"On %s the group fails back to a topic of the same name, and no records were seen that the copy lacks. "+
			"They can go unseen if the group has no commit here, if the copy does not answer, or if it was written to in transactions.")
	return append(notes, d.noteOnTimed(func(row *timestampTarget) bool { return row.ByTime.Known && row.startsLate(state) },
		"On %s this log begins after the time to resume from. If it lacks unread records before that, the group never reads them.")...)
}

// behind reports whether the row's log is a copy that has yet to get the record of its resume time.
func (row *timestampTarget) behind() bool {
	return !row.Found.Offset.Known && row.Timestamp > 0 && !row.Back
}

// shortfallNotes tells of the records that a cluster which no longer answers may not have passed on.
func (d *Draft) shortfallNotes(commits Commits) []string {
	if commits.Ends == nil || len(d.timed) == 0 {
		return nil
	}
	short := map[offsets.Partition]int64{}
	for i := range d.timed {
		row := &d.timed[i]
		end, known := commits.Ends[row.saved.Partition]
		if !known || !row.Original.Offset.Known || !row.foundItself() {
			continue
		}
		there, here := end-row.Original.Offset.Value, d.State.Log(row.Partition).End().Value-row.Found.Offset.Value
		if there > here {
			short[row.Partition] = max(short[row.Partition], there-here)
		}
	}
	note := "Records that have not been copied from cluster " + commits.Cluster +
		" are read only if the copying goes on, or after failing back."
	if len(short) == 0 {
		return []string{note + " Tidemark cannot tell how many there are."}
	}
	var total int64
	for _, n := range short {
		total += n
	}
	return []string{fmt.Sprintf("%s When it was last read, it had %s more on %s than are here. Transaction markers count as such.",
		note, human.Count(total, "offset"), human.Count(len(short), "partition"))}
}
