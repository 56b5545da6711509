package reset

import (
	"context"

	"tidemark/offsets"
)

// DeleteOffsets deletes commits, so that the consumer's reset policy decides.
type DeleteOffsets struct{}

var deleteOffsets = define(Definition{
	Flag:   Flag{Name: "delete-offsets", Help: "Delete the offsets, so that the reset policy decides."},
	Choice: Choice{Label: "Delete the offsets", Hint: "The reset policy then decides."},
}, noArgument[DeleteOffsets])

// Name implements Strategy.
func (DeleteOffsets) Name() string { return "delete" }

func (DeleteOffsets) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Delete offsets"
	if _, err := d.readScope(ctx); err != nil {
		return nil, err
	}
	return d.groupTargets(committedPartitions, func(offsets.Position) target { return target{delete: true} })
}
