package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

const (
	mostResumeReads   = 10_000  // distinct commits whose records are read; with more, anchors have to do
	mostResumeRecords = 200_000 // that those reads look at, together
	resumeTime        = 20 * time.Second
)

// readResumes fills in the resume times that a set lacks, from this cluster's logs, as far as those are the ones that it counts.
func (c *Cluster) readResumes(ctx context.Context, set offsets.SavedSet) {
	type place struct {
		offsets.Partition
		offset int64
	}
	wanted := map[place]*offsets.Resume{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; !saved.Resume.Exact() {
			if wanted[place{saved.Partition, saved.Offset}] = new(offsets.Resume); len(wanted) > mostResumeReads {
				return
			}
		}
	}
	if len(wanted) == 0 || !c.answers() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, resumeTime)
	defer cancel()
	_, topics := offsets.Names(set.Offsets)
	reading, err := c.kafka.Read(ctx, kafka.Query{Topics: topics})
	if err != nil || reading.ClusterID != set.ClusterID {
		return
	}
	var readers errgroup.Group
	readers.SetLimit(8)
	for at, resume := range wanted {
		if log := reading.Log(at.Partition); log.Span.Known && log.Span.Value.Clamp(at.offset) == at.offset {
			readers.Go(func() error {
				*resume = records.ResumeAt(ctx, c.kafka, log, at.offset, min(mostResumeRecords/len(wanted), 1000))
				resume.Partitions = int32(len(reading.Topics[at.Topic].Logs))
				return nil
			})
		}
	}
	_ = readers.Wait() // a time that cannot be read stays unknown
	for i := range set.Offsets {
		saved := &set.Offsets[i]
		resume := wanted[place{saved.Partition, saved.Offset}]
		if resume != nil && resume.Partitions > 0 && reading.Log(saved.Partition).TopicID == saved.TopicID && (resume.By != "" || saved.Offset == 0) {
			if saved.Resume = *resume; resume.By == "" {
				saved.Resume.By = offsets.Earlier
			}
		}
	}
}

// boundResumes fills in the resume times that a set still lacks, with earlier ones from history.
func (c *Cluster) boundResumes(ctx context.Context, set offsets.SavedSet) error {
	ids := map[string]bool{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			ids[saved.TopicID] = true
		}
	}
	anchors, err := c.store.Anchors(ctx, set.ClusterID, slices.Collect(maps.Keys(ids)))
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			saved.Resume = anchors[saved.TopicID].Bound(saved.ID, saved.Offset)
		}
	}
	return err
}

// land finds where saved commits lie in this cluster's logs, by their resume times.
func (d *Desk) land(ctx context.Context, inputs *offsets.Inputs, reading *offsets.Reading) error {
	// On the cluster itself, a log that needs this is no longer the one that the commits count.
	for _, peer := range d.peers {
		if id := inputs.Saved.ClusterID; id != reading.ClusterID && id == peer.monitor.View().ClusterID && peer.As(d.Actor).Need(access.Viewer) == nil {
			peer.readResumes(ctx, inputs.Saved)
		}
	}
	if err := d.boundResumes(ctx, inputs.Saved); err != nil {
		return err
	}
	inputs.Saved, inputs.Landings = inputs.Saved.Land(reading)
	// Kafka takes one question for each partition in a request.
	asked, rounds := map[offsets.Partition]map[int64]int{}, []map[offsets.Partition]time.Time{}
	for _, l := range inputs.Landings {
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
		answers[i] = d.lookUp(ctx, times, reading)
	}
	for i := range inputs.Landings {
		l := &inputs.Landings[i]
		l.Found = answers[asked[l.Partition][l.Timestamp]][l.Partition]
	}
	inputs.Notes = append(inputs.Notes, offsets.LandingNotes(inputs.Landings)...)
	return nil
}

// lookUp finds the first record from a time on, on each of some partitions. The log ends were read first, so
// a partition with no such record goes to an end that no newer record lies before.
func (c *Cluster) lookUp(ctx context.Context, times map[offsets.Partition]time.Time, reading *offsets.Reading) map[offsets.Partition]offsets.TimeOffset {
	found := c.kafka.OffsetsAtEach(ctx, slices.Collect(maps.Keys(times)), func(p offsets.Partition) time.Time { return times[p] })
	for p, at := range found {
		if span := &reading.Log(p).Span; span.Known && at.Offset.Known {
			span.Value.End = max(span.Value.End, at.Offset.Value+1) // the record came after the end was read
		}
	}
	return found
}
