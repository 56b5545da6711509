package ops

import (
	"context"
	"time"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/reset"
)

// overtaken returns the cause if another plan, or something outside, has moved any of a waiting plan's rows since its preview,
// or if that can no longer be told. Kafka alone cannot tell: a move forward looks like progress.
func (c *Cluster) overtaken(ctx context.Context, plan *reset.Plan, moves []reset.Move, groups []string, changes *change.State) (string, error) {
	if !plan.Deferred() {
		return "", nil
	}
	restored, err := c.background.RestoredSince(ctx, plan.ID)
	if err != nil {
		return "", err
	}
	if restored {
		return "The database was restored, copied or failed over while this plan waited, so it may have been applied or cancelled already.", nil
	}
	writes, err := c.recorded.Writes(ctx, groups, plan.PreviewedAt)
	if err != nil {
		return "", err
	}
	since := offsets.Window{From: plan.PreviewedAt, To: time.Now().Add(offsets.ClockSkew)}
	outside, err := c.background.OutsideMoves(ctx, c.Name, groups, since)
	if err != nil {
		return "", err
	}
	for _, group := range groups {
		outside = append(outside, changes.Group(group).Recent()...)
	}
	return change.Conflict(plan, moves, writes, outside), nil
}

// writtenLater returns the rows of the groups that another plan has written since a plan ended.
func (c *Cluster) writtenLater(ctx context.Context, plan *reset.Plan, groups []string) (map[offsets.GroupPartition]bool, error) {
	writes, err := c.recorded.Writes(ctx, groups, plan.EndedAt.Add(time.Microsecond)) // which spares loading its own rows
	written := map[offsets.GroupPartition]bool{}
	for _, other := range writes {
		for i := range other.Moves {
			if other.ID != plan.ID && other.Moves[i].Result.MayHaveWritten() {
				written[other.Moves[i].GroupPartition] = true
			}
		}
	}
	return written, err
}
