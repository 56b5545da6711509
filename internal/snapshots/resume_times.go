package snapshots

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/backend"
	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

const (
	maxResumeReads   = 10_000  // distinct commits whose records are read; with more, the time index has to do
	maxResumeRecords = 200_000 // that those reads look at, together
	resumeTimeout    = 20 * time.Second
)

// FillResumeTimes fills in the resume times that a set lacks, from the cluster that it came from or else from the time index.
func (s Service) FillResumeTimes(ctx context.Context, set snapshot.Set) error {
	if origin := s.reachable(set.ClusterID); origin != nil {
		readResumeTimes(ctx, origin, set)
	}
	return estimateResumeTimes(ctx, s.cluster.Store, set)
}

// reachable finds the cluster with an id, if it is worth asking and the actor may see it. Otherwise it returns nil.
func (s Service) reachable(clusterID string) *backend.Cluster {
	for _, peer := range s.cluster.Peers {
		if clusterID != "" && peer.Monitor.View().ClusterID == clusterID && peer.Reachable() &&
			s.caller.Actor.On(peer.Name).Need(access.Viewer) == nil {
			return peer
		}
	}
	return nil
}

// logOffset is a place in a log, which several groups may have committed.
type logOffset struct {
	offsets.Partition
	offset int64
}

// readResumeTimes fills in the resume times that a set lacks from a cluster's logs, as far as those are the ones that it counts.
func readResumeTimes(ctx context.Context, cluster *backend.Cluster, set snapshot.Set) {
	wanted := map[logOffset]*snapshot.Resume{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; !saved.Resume.Exact() {
			wanted[logOffset{saved.Partition, saved.Offset}] = new(snapshot.Resume)
		}
		if len(wanted) > maxResumeReads {
			return
		}
	}
	if len(wanted) == 0 || !cluster.Reachable() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, resumeTimeout)
	defer cancel()
	_, topics := offsets.Names(set.Offsets)
	state, err := cluster.Kafka.Read(ctx, offsets.Query{Topics: topics})
	if err != nil || state.ClusterID != set.ClusterID {
		return
	}
	readEach(ctx, cluster.Kafka, state, wanted)
	for i := range set.Offsets {
		saved := &set.Offsets[i]
		resume := wanted[logOffset{saved.Partition, saved.Offset}]
		switch {
		case resume == nil || resume.Partitions == 0: // it was not read
		case state.Log(saved.Partition).TopicID != saved.TopicID:
		case resume.By != "":
			saved.Resume = *resume
		case saved.Offset == 0: // no record has a time, but none lies before the commit either
			saved.Resume = snapshot.Resume{By: snapshot.Earlier, Partitions: resume.Partitions}
		}
	}
}

// readEach reads the resume time of each place that lies within its log. One that cannot be read stays unknown.
func readEach(ctx context.Context, client *kafka.Client, state *offsets.ClusterState, wanted map[logOffset]*snapshot.Resume) {
	limit := min(maxResumeRecords/len(wanted), 1000)
	within := slices.DeleteFunc(slices.Collect(maps.Keys(wanted)), func(at logOffset) bool {
		watermarks := state.Log(at.Partition).Watermarks
		return !watermarks.Known || watermarks.Value.Clamp(at.offset) != at.offset
	})
	readByPartition(within, func(p offsets.Partition, commits []int64) {
		for i, resume := range logs.ResumesAt(ctx, client, state.Log(p), commits, limit) {
			resume.Partitions = int32(len(state.Topics[p.Topic].Logs))
			*wanted[logOffset{p, commits[i]}] = resume
		}
	})
}

// readByPartition calls read with the distinct offsets of each partition, in order, for several partitions at once.
func readByPartition(places []logOffset, read func(offsets.Partition, []int64)) {
	byPartition := map[offsets.Partition][]int64{}
	for _, at := range places {
		byPartition[at.Partition] = append(byPartition[at.Partition], at.offset)
	}
	var readers errgroup.Group
	readers.SetLimit(8)
	for p, all := range byPartition {
		readers.Go(func() error {
			slices.Sort(all)
			read(p, slices.Compact(all))
			return nil
		})
	}
	_ = readers.Wait()
}

// estimateResumeTimes fills in the resume times that a set still lacks, with earlier ones from the time index.
func estimateResumeTimes(ctx context.Context, db *store.Store, set snapshot.Set) error {
	topicIDs := map[string]bool{}
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			topicIDs[saved.TopicID] = true
		}
	}
	indexes, err := db.TimeIndexes(ctx, set.ClusterID, slices.Collect(maps.Keys(topicIDs)))
	for i := range set.Offsets {
		if saved := &set.Offsets[i]; saved.Resume.By == "" {
			saved.Resume = indexes[saved.TopicID].ResumeBefore(saved.ID, saved.Offset)
		}
	}
	return err
}
