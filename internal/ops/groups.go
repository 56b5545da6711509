package ops

import (
	"cmp"
	"context"
	"time"

	"tidemark/internal/monitor"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/change"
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

// present reads the cluster afresh, and classifies what has changed since a ledger. That tells which groups commit without members.
func (c *Cluster) present(ctx context.Context, query kafka.Query, last *change.Ledger) (offsets.Present, *change.Ledger, error) {
	read := c.reader.Read
	if query.AllGroups { // to a plan, that is those which it can write
		read = c.kafka.Read
	}
	began := time.Now()
	reading, err := read(ctx, query)
	if err != nil {
		return offsets.Present{}, nil, err
	}
	changes, err := c.monitor.Classify(ctx, last, reading, began)
	if err != nil {
		return offsets.Present{}, nil, err
	}
	now := offsets.Present{Reading: reading, Committing: map[string]time.Duration{}}
	for i := range reading.Groups {
		if account := changes.Account(reading.Groups[i].Name); account.Quiet > 0 {
			now.Committing[account.Group] = account.Quiet
		}
	}
	return now, changes, nil
}
