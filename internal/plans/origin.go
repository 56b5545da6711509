package plans

import (
	"cmp"
	"context"
	"slices"
	"time"

	"tidemark/internal/backend"
	"tidemark/internal/groups"
	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/mirror"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// What the loader reads of the cluster that saved commits come from.

// CommitsOn asks the other cluster's brokers. If they do not give the whole answer, its history does.
func (l loader) CommitsOn(ctx context.Context, name string, names []string) (reset.Commits, []string, error) {
	cluster, caller := l.on(name)
	if err := caller.NeedOnGroups(access.Viewer, names...); err != nil {
		return reset.Commits{}, nil, err
	}
	state := readWhole(ctx, cluster, names)
	if state == nil {
		return lastCommits(ctx, cluster, caller, names)
	}
	commits := reset.Commits{Set: caller.Within(access.Viewer, snapshot.Of(state)), Cluster: name, Running: map[string]bool{}}
	copied, _ := offsets.Names(commits.Offsets)
	recent := groups.New(cluster, caller).Running(slices.Clone(copied)) // by the timed read, which sees commits without members too
	for _, group := range copied {
		_, ran := slices.BinarySearch(recent, group)
		commits.Running[group] = ran || state.Group(group).HasMembers()
	}
	return commits, reset.CopyNotes(slices.DeleteFunc(copied, func(group string) bool { return !commits.Running[group] })), nil
}

// readWhole reads the commits of some groups, or of all. It returns nil unless Kafka answers for each.
func readWhole(ctx context.Context, cluster *backend.Cluster, names []string) *offsets.ClusterState {
	if !cluster.Reachable() {
		return nil
	}
	state, err := cluster.Reader.Read(ctx, offsets.Query{AllGroups: len(names) == 0, Groups: names, SkipWatermarks: true})
	if err != nil || len(state.Gaps) > 0 || state.AnyGroupFailed() {
		return nil
	}
	return state
}

// lastCommits returns the last commits that history has of some groups, or of all.
func lastCommits(ctx context.Context, cluster *backend.Cluster, caller *access.Caller, names []string) (reset.Commits, []string, error) {
	now, service := time.Now(), groups.New(cluster, caller)
	past, err := service.OffsetsAt(ctx, names, now)
	if err != nil {
		return reset.Commits{}, nil, usererr.InField(
			"cluster", usererr.Unavailable.Errorf("Cluster %s does not give these offsets now. %s", cluster.Name, err),
		)
	}
	commits := reset.Commits{
		Set: caller.Within(access.Viewer, snapshot.Of(past.Offsets())), Cluster: cluster.Name, Ends: map[offsets.Partition]int64{},
	}
	for _, g := range past.Groups {
		for _, p := range g.Positions {
			commits.Ends[p.Log.Partition] = max(commits.Ends[p.Log.Partition], p.Log.End().Value)
		}
	}
	note := "Cluster " + cluster.Name + " does not give these offsets now, so they are the last that history has. " +
		groups.DescribeSample(past, now) + " A group that has read on since then reads that again."
	if cut := past.GroupsCut(); len(cut) > 0 {
		note += " History did not keep the commit metadata of " + human.List(cut, len(cut)) + "."
	}
	return commits, []string{note}, nil
}

// Origin takes a cluster's name in the settings for its likeliest alias in MirrorMaker. Checkpoint topics give the others.
func (l loader) Origin(ctx context.Context, clusterID, name string) (origin reset.Origin, err error) {
	if name == "" && clusterID != "" {
		if name, err = l.nameOf(ctx, clusterID); err != nil {
			return origin, err
		}
	}
	// Of the aliases in a cluster's checkpoint topics, those that name a cluster in the settings are that one's.
	unclaimed := func(aliases []string) []string {
		return slices.DeleteFunc(aliases, func(alias string) bool {
			return name != "" && slices.ContainsFunc(l.cluster.Peers, func(peer *backend.Cluster) bool { return peer.Name == alias })
		})
	}
	origin.Name = name
	origin.Aliases = mirror.Pair{From: unclaimed(mirror.Aliases(l.cluster.Monitor.View().Topics)), To: []string{l.cluster.Name}}
	if name != "" {
		mirrored := mirror.Aliases(l.cluster.Peer(name).Monitor.View().Topics)
		origin.Mirrors = name != l.cluster.Name && slices.Contains(mirrored, l.cluster.Name)
		origin.Aliases.From = slices.Insert(origin.Aliases.From, 0, name)
		origin.Aliases.To = append(origin.Aliases.To, unclaimed(mirrored)...)
	}
	return origin, nil
}

// nameOf finds the name of the cluster with an id. History knows that of one which has not answered since Tidemark started.
func (l loader) nameOf(ctx context.Context, clusterID string) (string, error) {
	for _, peer := range slices.Concat([]*backend.Cluster{l.cluster}, l.cluster.Peers) {
		if peer.Monitor.View().ClusterID == clusterID {
			return peer.Name, nil
		}
	}
	names, err := l.cluster.Store.ClusterNames(ctx, clusterID)
	return cmp.Or(names...), err
}

func (l loader) ExistingTopics(ctx context.Context, names []string) (map[string]bool, error) {
	if len(names) == 0 {
		return nil, nil
	}
	state, err := l.cluster.Kafka.Read(ctx, offsets.Query{Topics: names, SkipWatermarks: true})
	if err != nil {
		return nil, err
	}
	existing := map[string]bool{}
	for name, topic := range state.Topics {
		existing[name] = topic.Err == nil
	}
	return existing, nil
}

func (l loader) FillResumeTimes(ctx context.Context, set snapshot.Set) error {
	return l.snapshots().FillResumeTimes(ctx, set)
}

func (l loader) Originals(ctx context.Context, clusterID string, copies []reset.Copy) (map[reset.Copy]reset.Original, error) {
	return l.snapshots().Originals(ctx, clusterID, copies)
}
