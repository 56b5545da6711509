package reset

import (
	"context"
	"fmt"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
)

// PutBack undoes an event, as if it were a plan that somebody else had applied.
type PutBack struct {
	Event int64 `json:"event"` // an audit entry
}

var putBack = define(Definition{
	Param: EventParam,
}, func(a Argument) (PutBack, error) {
	id, err := a.id()
	return PutBack{id}, err
})

// Name implements Strategy.
func (PutBack) Name() string { return "put-back" }

func (s PutBack) targets(ctx context.Context, d *Draft) ([]target, error) {
	entry, moves, err := d.loader.Event(ctx, s.Event)
	if err != nil {
		return nil, err
	}
	if !entry.CanPutBack() {
		return nil, usererr.Conflict.Errorf(
			"Audit entry %d (%s) is not a move made elsewhere, so it cannot be put back.", s.Event, entry.Action)
	}
	for i := range moves {
		moves[i].Result = Verified
	}
	d.Title = fmt.Sprintf("Put back event %d: %s", s.Event, entry.Subject)
	d.Notes = []string{"The targets are the commits that were read at " + human.Time(entry.Since) + ". " +
		"What the group read between then and the event, it reads again."}
	return d.earlierTargets(ctx, entry.ClusterID, moves, toOldOffset)
}
