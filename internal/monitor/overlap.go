package monitor

import (
	"context"
	"slices"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/change"
	"tidemark/offsets/commitlog"
	"tidemark/offsets/reset"
)

// timedEvents is what comparing reads has found, sorted by whether __consumer_offsets accounts for it.
type timedEvents struct {
	record   []change.Event // the log does not
	deferred []change.Event // it has yet to be read that far, and may be denied before it is
	held     []change.Event // jumps that are held back, and that the log will not account for
}

// sortOut keeps the events that the log has not, and will not, put into the audit log itself.
func (r *recorder) sortOut(ctx context.Context, found, held []change.Event) (sorted timedEvents, err error) {
	if len(found)+len(held) == 0 {
		return sorted, nil
	}
	progress, err := r.Store.CommitLogProgress(ctx, r.Cluster)
	if err != nil {
		return sorted, err
	}
	covered := offsets.Window{From: progress.Since, To: progress.ReadAt()}
	for _, event := range found {
		var logged bool
		switch {
		case !inCommitLog(&event, progress):
		case progress.Followed() && event.Window.To.After(covered.To):
			sorted.deferred = append(sorted.deferred, event)
			continue
		case !event.Window.From.Before(covered.From) && !event.Window.To.After(covered.To):
			logged = true
		case event.Window.Overlaps(covered):
			if logged, err = r.wasLogged(ctx, &event); err != nil {
				return sorted, err
			}
		}
		if !logged {
			sorted.record = append(sorted.record, event)
		}
	}
	sorted.held = slices.DeleteFunc(held, func(jump change.Event) bool {
		return progress.Followed() && inCommitLog(&jump, progress) && !jump.Window.From.Before(covered.From)
	})
	return sorted, nil
}

func inCommitLog(event *change.Event, progress *commitlog.Progress) bool {
	committedThere := !event.OfShareGroup() && offsets.ParseGroupID(event.Group()).InKafka()
	return len(progress.Partitions) > 0 && committedThere && !event.Window.To.Before(progress.Since)
}

// wasLogged reports whether the log has an event that ends where one does whose window it covers only in part.
func (r *recorder) wasLogged(ctx context.Context, event *change.Event) (bool, error) {
	window := offsets.Window{From: event.Window.From.Add(-offsets.ClockSkew), To: event.Window.To.Add(offsets.ClockSkew)}
	others, err := r.Store.OutsideMoves(ctx, r.Cluster, []string{event.Group()}, window)
	return slices.ContainsFunc(others, func(other change.Event) bool {
		return other.Basis == audit.CommitLog && slices.ContainsFunc(event.Moves, func(m reset.Move) bool {
			same := reset.FindMove(other.Moves, m.GroupPartition)
			return same != nil && offsets.OffsetOf(same.To) == offsets.OffsetOf(m.To)
		})
	}), err
}
