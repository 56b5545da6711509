package reset

import (
	"context"
	"math"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets"
)

// ShiftBy moves each commit by a number of offsets, which may be negative.
type ShiftBy struct {
	Offsets int64 `json:"offset"`
}

var shiftBy = define(Definition{
	Param: OffsetParam,
	Flag:  Flag{Name: "shift-by", Placeholder: "N", Help: "The present commit plus N, which may be negative."},
	Choice: Choice{
		Label: "Shift by", Field: "shift", FieldLabel: "Offsets to shift by", Placeholder: "-1000 or +1", Hint: "on each partition",
	},
}, func(a Argument) (ShiftBy, error) {
	shift, err := parse.Shift(a.Text)
	return ShiftBy{shift}, err
})

// Name implements Strategy.
func (ShiftBy) Name() string { return "shift" }

func (s ShiftBy) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Shift by " + human.Number(s.Offsets)
	return d.scopeTargets(ctx, func(p offsets.Position) target {
		if !p.Commit.Known {
			return target{problem: "no commit to shift from"}
		}
		from := p.Commit.Value.Offset
		return target{to: offsets.At(from + min(s.Offsets, math.MaxInt64-from)), relative: true}
	})
}
