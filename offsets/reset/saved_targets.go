package reset

import (
	"context"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/snapshot"
)

// The strategies that bring their own rows, as saved commits, share what follows. The request's scope only narrows those.

// origin is what vouches for the names of the groups in a set of commits.
type origin int

const (
	fromKafka origin = iota // Tidemark read them itself
	fromFile                // they may have come from a file, and so may be mistyped
)

// narrow keeps the commits within the scope, under the group name that the request gives them. It reuses the set's memory.
func (d *Draft) narrow(set snapshot.Set) (narrowed snapshot.Set, leftOut int, err error) {
	scope := d.request.Scope
	if d.request.Options.ByTime {
		scope = scope.WholeTopics()
	}
	if scope.AllGroups {
		set = set.InKafka()
	}
	narrowed, err = scope.Narrow(set, d.request.As)
	return narrowed, len(set.Offsets) - len(narrowed.Offsets), err
}

// savedTargets narrows a set of commits, and returns a target for each.
func (d *Draft) savedTargets(ctx context.Context, set snapshot.Set, from origin) ([]target, error) {
	set, _, err := d.narrow(set)
	if err != nil {
		return nil, err
	}
	return d.narrowedTargets(ctx, set, from)
}

func (d *Draft) narrowedTargets(ctx context.Context, set snapshot.Set, from origin) ([]target, error) {
	if err := readRows(ctx, d, set.Offsets); err != nil {
		return nil, err
	}
	if err := d.allowOwnGroups(ctx, set, from); err != nil {
		return nil, err
	}
	if d.request.Options.ByTime {
		return d.targetsByTime(ctx, set)
	}
	return targetsByNumber(set), nil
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
func (d *Draft) allowOwnGroups(ctx context.Context, set snapshot.Set, from origin) error {
	r := d.request
	if r.Options.CreateGroup || set.ClusterID == "" || r.As != "" {
		return nil
	}
	groups, _ := offsets.Names(set.Offsets)
	missing := slices.DeleteFunc(groups, func(name string) bool { return !d.State.Group(name).Missing() })
	if from == fromKafka || len(missing) == 0 {
		r.Options.CreateGroup = true
		return nil
	}
	seen, err := d.loader.SeenGroups(ctx, missing)
	r.Options.CreateGroup = len(seen) == len(missing)
	return err
}

func targetsByNumber(set snapshot.Set) []target {
	targets := make([]target, len(set.Offsets))
	for i, s := range set.Offsets {
		targets[i] = target{GroupPartition: s.GroupPartition, to: s.Commit, saved: true, cluster: set.ClusterID, topicID: s.TopicID}
	}
	return targets
}
