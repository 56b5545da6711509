package ops

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets/access"
	"tidemark/offsets/change"
	"tidemark/offsets/overview"
	"tidemark/offsets/reset"
)

// pageTimeout is how long a page waits for something that it can do without.
const pageTimeout = 2 * time.Second

// Group reads one group afresh. If that fails, it returns the group from the view, marked as missed.
func (d *Desk) Group(ctx context.Context, name string) (*overview.Group, error) {
	if err := d.needOnGroups(access.Viewer, name); err != nil {
		return nil, err
	}
	last := d.View().Group(name)
	if last != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pageTimeout)
		defer cancel()
	}
	g, err := d.monitor.RefreshGroup(ctx, name, pageTimeout/2)
	if err != nil && last != nil && !usererr.NotFound.Is(err) {
		return last.Stale(cmp.Or(last.Missed, err)), nil
	} else if err != nil {
		return nil, err
	}
	if g = d.monitor.View().Narrow(g, d.Rights); g == nil {
		return nil, usererr.NotFound.Errorf("There is no group named %s.", name)
	}
	return g, nil
}

// present reads the cluster afresh, and classifies what has changed since a ledger. That tells which groups commit without members.
func (c *Cluster) present(ctx context.Context, query kafka.Query, last *change.State) (reset.LiveState, *change.State, error) {
	read := c.reader.Read
	if query.AllGroups { // to a plan, that is those which it can write
		read = c.kafka.Read
	}
	began := time.Now()
	state, err := read(ctx, query)
	if err != nil {
		return reset.LiveState{}, nil, err
	}
	changes, err := c.monitor.Classify(ctx, last, state, began)
	if err != nil {
		return reset.LiveState{}, nil, err
	}
	now := reset.LiveState{ClusterState: state, Committing: map[string]time.Duration{}}
	for i := range state.Groups {
		if account := changes.Group(state.Groups[i].Name); account.QuietPeriod > 0 {
			now.Committing[account.Group] = account.QuietPeriod
		}
	}
	return now, changes, nil
}
