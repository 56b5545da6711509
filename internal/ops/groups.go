package ops

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/monitor"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
)

// glance is how long a page waits for something that it can do without.
const glance = 2 * time.Second

// Group reads one group afresh. If that fails, it returns the group from the view, marked as missed.
func (d *Desk) Group(ctx context.Context, name string) (*monitor.Group, error) {
	if err := d.needOnGroups(access.Viewer, name); err != nil {
		return nil, err
	}
	last := d.View().Group(name)
	if last != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, glance)
		defer cancel()
	}
	g, err := d.monitor.Look(ctx, name, glance/2)
	if err != nil && last != nil && !offsets.NotFound.Is(err) {
		return last.Stale(cmp.Or(last.Missed, err.Error())), nil
	} else if err != nil {
		return nil, err
	}
	if g = d.monitor.View().Narrow(g, d.Rights); g == nil {
		return nil, offsets.NotFound.Errorf("There is no group named %s.", name)
	}
	return g, nil
}

// present reads the cluster afresh, and adds which of the groups commit without having members.
func (c *Cluster) present(ctx context.Context, query kafka.Query) (offsets.Present, error) {
	read := c.reader.Read
	if query.AllGroups { // to a plan, that is those which it can write
		read = c.kafka.Read
	}
	reading, err := read(ctx, query)
	if err != nil {
		return offsets.Present{}, err
	}
	now, view := offsets.Present{Reading: reading, Committing: map[string]time.Duration{}}, c.monitor.View()
	for i := range reading.Groups {
		g := view.Group(reading.Groups[i].Name)
		if g == nil {
			continue
		}
		quiet, err := c.quiet(ctx, g)
		if err != nil {
			return now, err
		}
		if quiet > 0 {
			now.Committing[g.Name] = quiet
		}
	}
	return now, nil
}

// quiet returns how long a group that commits without members must be still to count as stopped.
// It is 0 for any other group. Tidemark's own moves do not count as such commits.
func (c *Cluster) quiet(ctx context.Context, g *monitor.Group) (time.Duration, error) {
	if g.Activity.Quiet(g.ReadAt) == 0 {
		return 0, nil
	}
	plans, err := c.store.PlansWritten(ctx, c.Name, []string{g.Name}, g.Activity[0].From)
	writes := make([]offsets.Window, len(plans))
	for i, plan := range plans {
		writes[i] = offsets.Window{From: plan.WrittenAt, To: cmp.Or(plan.EndedAt, time.Now())}
	}
	return g.Activity.Without(writes).Quiet(g.ReadAt), err
}

// Committing reports whether something commits for a group that has no members.
func (d *Desk) Committing(ctx context.Context, g *monitor.Group) (bool, error) {
	quiet, err := d.quiet(ctx, g)
	return quiet > 0, err
}
