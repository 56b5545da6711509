package reset

import (
	"context"

	"tidemark/offsets"
)

// ToLatest moves each partition to its log end.
type ToLatest struct{}

var toLatest = define(Definition{
	Flag:       Flag{Name: "to-latest", Help: "The log end."},
	Choice:     Choice{Label: "Latest", Hint: "Skip everything that is unread."},
	SkipsToEnd: true,
}, noArgument[ToLatest])

// Name implements Strategy.
func (ToLatest) Name() string { return "latest" }

func (ToLatest) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Move to the latest offsets"
	return d.scopeTargets(ctx, func(p offsets.Position) target {
		return target{to: offsets.At(p.Log.End().Value)}
	})
}
