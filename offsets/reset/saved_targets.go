package reset

import (
	"context"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
)

// The strategies that bring their own rows, as saved commits, share what follows. The request's scope only narrows those.

// Commits is saved commits, under the names that they were saved with, and what else is known of them.
type Commits struct {
	snapshot.Set
	Cluster string // the name of the cluster that they were read from, if the strategy knows it

	Running map[string]bool             // for each group that was read just now, whether it goes on reading
	Ends    map[offsets.Partition]int64 // where the logs ended when they were last read, if the cluster no longer answers

	mayBeMistyped bool // they may have come from a file, so nothing vouches for the names of their groups
}

// savedRow is a row of a plan, with the commit that it goes to. That may be of another group and topic.
type savedRow struct {
	offsets.GroupPartition
	saved *snapshot.Saved
}

// narrow keeps the commits within the scope. It reuses the set's memory.
func (d *Draft) narrow(set snapshot.Set) (narrowed snapshot.Set, leftOut int, err error) {
	if d.request.AllGroups {
		set = set.InKafka()
	}
	scope := d.request.savedScope(set)
	if d.request.Options.translates() {
		scope = scope.WholeTopics()
	}
	narrowed, err = scope.Narrow(set)
	return narrowed, len(set.Offsets) - len(narrowed.Offsets), err
}

// savedTargets narrows some commits, and returns a target for each.
func (d *Draft) savedTargets(ctx context.Context, commits Commits) (_ []target, err error) {
	if commits.Set, _, err = d.narrow(commits.Set); err != nil {
		return nil, err
	}
	return d.narrowedTargets(ctx, commits)
}

func (d *Draft) narrowedTargets(ctx context.Context, commits Commits) ([]target, error) {
	rows, err := d.request.renamedRows(commits.Offsets)
	if err != nil {
		return nil, err
	}
	if err := readRows(ctx, d, rows); err != nil {
		return nil, err
	}
	for _, row := range rows {
		if row.saved.Share {
			d.State.expectShareGroup(row.Group)
		}
	}
	if err := d.allowOwnGroups(ctx, commits); err != nil {
		return nil, err
	}
	origin, err := d.traceOrigin(ctx, commits, rows)
	if err != nil {
		return nil, err
	}
	if d.request.Options.translates() {
		return d.targetsByTime(ctx, commits, origin, rows)
	}
	return targetsByNumber(commits.ClusterID, rows), nil
}

// readRows reads the groups and topics of some rows, if those are all the caller's.
func readRows[T offsets.Row](ctx context.Context, d *Draft, rows []T) (err error) {
	if err := access.NeedOperatorOn(d.caller.Rights, rows); err != nil {
		return err
	}
	groups, topics := offsets.Names(rows)
	d.State, err = d.loader.FreshState(ctx, offsets.Query{Groups: groups, Topics: topics})
	return err
}

// allowOwnGroups lets a plan create the groups that its offsets were read from, since restoring them is a request for that.
func (d *Draft) allowOwnGroups(ctx context.Context, commits Commits) error {
	r := d.request
	if r.Options.CreateGroup || commits.ClusterID == "" || r.As != "" {
		return nil
	}
	groups, _ := offsets.Names(commits.Offsets)
	missing := slices.DeleteFunc(groups, func(name string) bool { return !d.State.Group(name).Missing() })
	if !commits.mayBeMistyped || len(missing) == 0 {
		r.Options.CreateGroup = true
		return nil
	}
	seen, err := d.loader.SeenGroups(ctx, missing)
	r.Options.CreateGroup = len(seen) == len(missing)
	return err
}

func targetsByNumber(clusterID string, rows []savedRow) []target {
	targets := make([]target, len(rows))
	for i, row := range rows {
		targets[i] = target{
			GroupPartition: row.GroupPartition, to: row.saved.Commit, saved: true, cluster: clusterID, topicID: row.saved.TopicID,
		}
		if row.saved.Topic != row.Topic {
			targets[i].savedOn = row.saved.Topic
		}
	}
	return targets
}
