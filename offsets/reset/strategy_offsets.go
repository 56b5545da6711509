package reset

import (
	"context"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/snapshot"
)

// ToOffsets moves each of some partitions to an offset of its own, which the user has typed or brought in a file.
type ToOffsets struct {
	Given snapshot.Set `json:"given"`
}

var toOffsets = define(Definition{
	Param:  OffsetsParam,
	Choice: Choice{Label: "An offset each", Hint: "Type them beside the partitions."},
	Saved:  true,
}, func(a Argument) (ToOffsets, error) {
	return ToOffsets{snapshot.Set{Offsets: a.Offsets}}, nil
})

// Name implements Strategy.
func (ToOffsets) Name() string { return "offsets" }

func (s ToOffsets) targets(ctx context.Context, d *Draft) ([]target, error) {
	if len(s.Given.Offsets) == 0 {
		return nil, invalid("offsets", "Give an offset for at least one partition.")
	}
	given := snapshot.Set{ClusterID: s.Given.ClusterID, Offsets: slices.Clone(s.Given.Offsets)} // the request keeps them all
	if err := given.Check(); err != nil {
		return nil, usererr.InField("offsets", err)
	}
	set, leftOut, err := d.narrow(given)
	if err != nil {
		return nil, err
	}
	d.Title = "Move to exact offsets"
	if leftOut > 0 {
		d.Notes = []string{"Left out, as not of the chosen groups and topics: " + human.Count(leftOut, "given offset") + "."}
	}
	return d.narrowedTargets(ctx, Commits{Set: set, mayBeMistyped: true})
}
