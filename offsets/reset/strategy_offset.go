package reset

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets"
)

// ToOffset moves each partition to one offset.
type ToOffset struct {
	Offset int64 `json:"offset"`
}

var toOffset = define(Definition{
	Param:  OffsetParam,
	Flag:   Flag{Name: "to-offset", Placeholder: "N", Help: "This offset, on each partition."},
	Choice: Choice{Label: "One exact offset", Field: "offset", FieldLabel: "Offset", Hint: "on each partition"},
}, func(a Argument) (ToOffset, error) {
	offset, err := parse.Offset(a.Text)
	return ToOffset{offset}, err
})

// Name implements Strategy.
func (ToOffset) Name() string { return "offset" }

func (s ToOffset) targets(ctx context.Context, d *Draft) ([]target, error) {
	d.Title = "Move to offset " + human.Number(s.Offset)
	return d.scopeTargets(ctx, func(offsets.Position) target { return target{to: offsets.At(s.Offset)} })
}
