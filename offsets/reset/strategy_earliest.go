package reset

import (
	"context"

	"tidemark/offsets"
)

// ToEarliest moves each partition to its log start.
type ToEarliest struct{}

var toEarliest = define(Definition{
	Flag:   Flag{Name: "to-earliest", Help: "The log start."},
	Choice: Choice{Label: "Earliest", Hint: "Read everything that the log still holds."},
}, noArgument[ToEarliest])

// Name implements Strategy.
func (ToEarliest) Name() string { return "earliest" }

func (ToEarliest) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Move to the earliest offsets"
	return d.scopeTargets(ctx, func(p offsets.Position) target {
		return target{to: offsets.At(p.Log.Start().Value)}
	})
}
