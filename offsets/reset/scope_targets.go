package reset

import (
	"context"
	"slices"

	"tidemark/internal/usererr"
	"tidemark/offsets"
)

// The strategies whose rows are those that the request's scope chooses share what follows.

// scopeTargets reads the scope, and returns a target for each partition that it chooses.
func (d *Draft) scopeTargets(ctx context.Context, aim func(offsets.Position) target) ([]target, error) {
	named, err := d.readScope(ctx)
	if err != nil {
		return nil, err
	}
	if d.request.Committed {
		return d.groupTargets(committedPartitions, aim)
	}
	return d.groupTargets(func(*offsets.Group) []offsets.Partition { return named }, aim)
}

// readScope reads the scope's groups and topics, and any groups that are to be copied. It returns the partitions of those topics.
func (d *Draft) readScope(ctx context.Context, copied ...string) (named []offsets.Partition, err error) {
	r := d.request
	if err := r.needGroups(); err != nil {
		return nil, err
	}
	if len(r.Topics) == 0 && !r.Committed {
		return nil, invalid("topics", "Choose at least one topic.")
	}
	query := offsets.Query{AllGroups: r.AllGroups, Groups: slices.Concat(r.Groups, copied), Topics: r.TopicNames()}
	if d.State, err = d.loader.FreshState(ctx, query); err != nil {
		return nil, err
	}
	if r.AllGroups {
		d.State.Groups = slices.DeleteFunc(d.State.Groups, func(g offsets.Group) bool {
			return !slices.Contains(copied, g.Name) && !d.caller.Operates(&g)
		})
	}
	for _, name := range copied {
		if err := d.State.Group(name).CheckReadable(); err != nil {
			return nil, usererr.InField("source", err)
		}
	}
	if err := r.checkGroups(d.State.ClusterState); err != nil {
		return nil, err
	}
	return r.namedPartitions(d.State.ClusterState)
}

func (s Scope) needGroups() error {
	if len(s.Groups) == 0 && !s.AllGroups {
		return invalid("groups", "Choose at least one group.")
	}
	return nil
}

// checkGroups refuses a request whose groups give no rows to show the trouble on.
func (r *Request) checkGroups(state *offsets.ClusterState) error {
	if err := state.CheckComplete(); err != nil && !r.Options.SkipUnmovable {
		return err
	}
	for _, name := range r.Groups {
		g := state.Group(name)
		if g.Err != nil || g.Missing() && r.Options.CreateGroup {
			continue
		}
		if err := g.CheckReadable(); err != nil {
			return usererr.InField("groups", err)
		}
		if g.IsConnectWorkers() {
			return invalid("groups", name+" is "+connectWorkers+". A sink connector's own group is usually named connect-NAME.")
		}
	}
	return nil
}

// namedPartitions spells out the scope's topics. A partition that does not exist is kept, so that
// the preview can name it.
func (s Scope) namedPartitions(state *offsets.ClusterState) ([]offsets.Partition, error) {
	var all []offsets.Partition
	for _, choice := range s.Topics {
		topic := state.Topics[choice.Topic]
		switch {
		case len(choice.Partitions) > 0:
			for _, id := range choice.Partitions {
				all = append(all, offsets.Partition{Topic: choice.Topic, ID: id})
			}
		case topic == nil:
			return nil, usererr.InField("topics", usererr.NotFound.Errorf("There is no topic named %s.", choice.Topic))
		case topic.Err != nil:
			return nil, usererr.InField("topics", usererr.Unavailable.Errorf("Topic %s cannot be read: %s.", choice.Topic, topic.Err))
		default:
			for i := range topic.Logs {
				all = append(all, topic.Logs[i].Partition)
			}
		}
	}
	slices.SortFunc(all, offsets.Partition.Compare)
	return slices.Compact(all), nil
}

// groupTargets returns a target for some partitions of each of the scope's groups, as far as they are within the scope.
func (d *Draft) groupTargets(partitionsOf func(*offsets.Group) []offsets.Partition, aim func(offsets.Position) target) ([]target, error) {
	var targets []target
	inScope := d.request.Matcher()
	for _, g := range d.scopeGroups() {
		if len(targets) > offsets.MaxRows {
			return nil, offsets.ErrTooManyRows
		}
		for _, p := range partitionsOf(g) {
			if row := (offsets.GroupPartition{Group: g.Name, Partition: p}); inScope(row) {
				t := aim(offsets.Position{Log: d.State.Log(p), Commit: g.CommitOn(p)})
				t.GroupPartition = row
				targets = append(targets, t)
			}
		}
	}
	return targets, nil
}

// scopeGroups lists the scope's groups, in name order.
func (d *Draft) scopeGroups() (groups []*offsets.Group) {
	if !d.request.AllGroups {
		for _, name := range slices.Compact(slices.Sorted(slices.Values(d.request.Groups))) {
			groups = append(groups, d.State.Group(name))
		}
		return groups
	}
	for i := range d.State.Groups {
		if g := &d.State.Groups[i]; g.Savable() && g.InKafka() {
			groups = append(groups, g)
		}
	}
	return groups
}

// committedPartitions lists the partitions that Kafka lists a commit of the group for, even a negative one.
func committedPartitions(g *offsets.Group) (partitions []offsets.Partition) {
	for _, p := range g.Positions {
		if p.Listed() {
			partitions = append(partitions, p.Log.Partition)
		}
	}
	return partitions
}
