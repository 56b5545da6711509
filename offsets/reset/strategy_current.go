package reset

import (
	"context"

	"tidemark/offsets"
)

// ToCurrent keeps each commit. A partition with none goes to its log end.
type ToCurrent struct{}

var toCurrent = define(Definition{
	Flag: Flag{Name: "to-current", Help: "The present commit, or the log end where there is none."},
}, noArgument[ToCurrent])

// Name implements Strategy.
func (ToCurrent) Name() string { return "current" }

func (ToCurrent) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Commit the current offsets"
	return d.scopeTargets(ctx, func(p offsets.Position) target {
		return target{to: offsets.At(p.Log.End().Value), stay: p.Commit.Known}
	})
}
