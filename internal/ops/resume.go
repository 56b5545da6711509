package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

const (
	maxResumeReads   = 10_000  // distinct commits whose records are read; with more, anchors have to do
	maxResumeRecords = 200_000 // that those reads look at, together
	resumeTimeout    = 20 * time.Second
)

// readResumes fills in the resume times that a set lacks, from this cluster's logs, as far as those are the ones that it counts.
func (c *Cluster) readResumes(ctx context.Context, set snapshot.Set) {
	type place struct {
		offsets.Partition
		offset int64
	}
	wanted := map[place]*snapshot.Resume{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; !saved.Resume.Exact() {
			if wanted[place{saved.Partition, saved.Offset}] = new(snapshot.Resume); len(wanted) > maxResumeReads {
				return
			}
		}
	}
	if len(wanted) == 0 || !c.answers() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, resumeTimeout)
	defer cancel()
	_, topics := offsets.Names(set.Offsets)
	state, err := c.kafka.Read(ctx, kafka.Query{Topics: topics})
	if err != nil || state.ClusterID != set.ClusterID {
		return
	}
	var readers errgroup.Group
	readers.SetLimit(8)
	for at, resume := range wanted {
		if log := state.Log(at.Partition); log.Watermarks.Known && log.Watermarks.Value.Clamp(at.offset) == at.offset {
			readers.Go(func() error {
				*resume = logs.ResumeAt(ctx, c.kafka, log, at.offset, min(maxResumeRecords/len(wanted), 1000))
				resume.Partitions = int32(len(state.Topics[at.Topic].Logs))
				return nil
			})
		}
	}
	_ = readers.Wait() // a time that cannot be read stays unknown
	for i := range set.Offsets {
		saved := &set.Offsets[i]
		resume := wanted[place{saved.Partition, saved.Offset}]
		if resume != nil && resume.Partitions > 0 && state.Log(saved.Partition).TopicID == saved.TopicID && (resume.By != "" || saved.Offset == 0) {
			if saved.Resume = *resume; resume.By == "" {
				saved.Resume.By = snapshot.Earlier
			}
		}
	}
}

// boundResumes fills in the resume times that a set still lacks, with earlier ones from history.
func (c *Cluster) boundResumes(ctx context.Context, set snapshot.Set) error {
	ids := map[string]bool{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			ids[saved.TopicID] = true
		}
	}
	anchors, err := c.store.TimeIndexes(ctx, set.ClusterID, slices.Collect(maps.Keys(ids)))
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			saved.Resume = anchors[saved.TopicID].ResumeBefore(saved.ID, saved.Offset)
		}
	}
	return err
}

// land finds where saved commits lie in this cluster's logs, by their resume times.
func (d *Desk) land(ctx context.Context, inputs *reset.Inputs, state *offsets.ClusterState) error {
	// On the cluster itself, a log that needs this is no longer the one that the commits count.
	for _, peer := range d.peers {
		if id := inputs.Saved.ClusterID; id != state.ClusterID && id == peer.monitor.View().ClusterID && peer.As(d.Actor).Need(access.Viewer) == nil {
			peer.readResumes(ctx, inputs.Saved)
		}
	}
	if err := d.boundResumes(ctx, inputs.Saved); err != nil {
		return err
	}
	inputs.Saved, inputs.TimestampTargets = reset.SplitByTime(inputs.Saved, state)
	// Kafka takes one question for each partition in a request.
	asked, rounds := map[offsets.Partition]map[int64]int{}, []map[offsets.Partition]time.Time{}
	for _, l := range inputs.TimestampTargets {
		if asked[l.Partition] == nil {
			asked[l.Partition] = map[int64]int{}
		}
		if _, known := asked[l.Partition][l.Timestamp]; !known {
			round := len(asked[l.Partition])
			if asked[l.Partition][l.Timestamp] = round; round == len(rounds) {
				rounds = append(rounds, map[offsets.Partition]time.Time{})
			}
			rounds[round][l.Partition] = l.Time()
		}
	}
	answers := make([]map[offsets.Partition]offsets.TimeOffset, len(rounds))
	for i, times := range rounds {
		answers[i] = d.lookUp(ctx, times, state)
	}
	for i := range inputs.TimestampTargets {
		l := &inputs.TimestampTargets[i]
		l.Found = answers[asked[l.Partition][l.Timestamp]][l.Partition]
	}
	inputs.Notes = append(inputs.Notes, reset.TimestampTargetNotes(inputs.TimestampTargets)...)
	return nil
}

// lookUp finds the first record from a time on, on each of some partitions. The log ends were read first, so
// a partition with no such record goes to an end that no newer record lies before.
func (c *Cluster) lookUp(ctx context.Context, times map[offsets.Partition]time.Time, state *offsets.ClusterState) map[offsets.Partition]offsets.TimeOffset {
	found := c.kafka.OffsetsForTimes(ctx, slices.Collect(maps.Keys(times)), func(p offsets.Partition) time.Time { return times[p] })
	for p, at := range found {
		if watermarks := &state.Log(p).Watermarks; watermarks.Known && at.Offset.Known {
			watermarks.Value.End = max(watermarks.Value.End, at.Offset.Value+1) // the record came after the end was read
		}
	}
	return found
}
