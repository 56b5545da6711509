package ops

import (
	"context"
	"slices"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
	"tidemark/store"
)

// NewClusters returns clusters between which groups can be moved.
func NewClusters(configs []Config, s *store.Store) []*Cluster {
	clusters := make([]*Cluster, len(configs))
	for i, config := range configs {
		clusters[i] = NewCluster(config, s)
		clusters[i].peers = clusters
	}
	return clusters
}

// answers reports whether Kafka is worth asking. Its last read may have failed, or it may have been taken out of the settings.
func (c *Cluster) answers() bool { return c.interval > 0 && c.monitor.View().Err == nil }

// on returns the actor's desk on another cluster. Of one that is no longer in the settings, there is still what the database holds.
func (d *Desk) on(name string) *Desk {
	if name == d.Name {
		return d
	}
	if i := slices.IndexFunc(d.peers, func(c *Cluster) bool { return c.Name == name }); i >= 0 {
		return d.peers[i].As(d.Actor)
	}
	return NewCluster(Config{Name: name}, d.store).As(d.Actor)
}

// standing returns where some groups stand, or all if there are none. If Kafka does not say, history does.
func (d *Desk) standing(ctx context.Context, groups []string) (inputs reset.Inputs, err error) {
	if err := d.needOnGroups(access.Viewer, groups...); err != nil {
		return inputs, err
	}
	var state *offsets.ClusterState
	if d.answers() {
		state, _ = d.reader.Read(ctx, kafka.Query{AllGroups: len(groups) == 0, Groups: groups, SkipWatermarks: true})
	}
	if state == nil || slices.ContainsFunc(state.Groups, func(g offsets.Group) bool { return g.Err != nil }) || len(state.Gaps) > 0 {
		past, err := d.moment(ctx, groups, time.Now())
		if err != nil {
			return inputs, usererr.InField("cluster", usererr.Unavailable.Errorf("Cluster %s does not give these offsets now. %s", d.Name, err))
		}
		state, inputs.Notes = past.ClusterState(), []string{"Cluster " + d.Name + " does not give these offsets now, so they are the last that history has. " + sampled(past, time.Now())}
	}
	inputs.Saved = d.within(access.Viewer, snapshot.Of(state))
	names, _ := offsets.Names(inputs.Saved.Offsets)
	inputs.Notes = append(inputs.Notes, d.stillRunning(names)...)
	return inputs, nil
}

// stillRunning warns of groups that are copied while they go on reading.
func (d *Desk) stillRunning(groups []string) []string {
	view := d.View()
	groups = slices.DeleteFunc(groups, func(name string) bool { g := view.Group(name); return g == nil || g.Missed != nil || !g.Running() })
	if len(groups) == 0 {
		return nil
	}
	return []string{"What is copied is still running: " + human.List(groups, len(groups)) + ". What it reads from now on, the copy reads again."}
}
