package reset

import (
	"context"
	"time"

	"tidemark/internal/human"
)

// AsOf moves groups to the commits that history has for a time.
type AsOf struct {
	Time time.Time `json:"time"`
}

var asOf = define(Definition{
	Param: TimeParam,
	Flag:  Flag{Name: "as-of", Placeholder: "TIME", Help: "The group's commits at this time, or a while ago.", TopicsOptional: true},
	Choice: Choice{
		Label: "Where it stood at", Field: "as-of",
		FieldLabel: "Date and time of the commits", Hint: "Its commits then, in the zone above, or a while ago like 2h.",
	},
	Saved: true,
}, func(a Argument) (AsOf, error) {
	at, err := a.time()
	return AsOf{at}, err
})

// Name implements Strategy.
func (AsOf) Name() string { return "as-of" }

func (s AsOf) targets(ctx context.Context, d *Draft) ([]target, error) {
	if err := d.request.needGroups(); err != nil {
		return nil, err
	}
	set, sampled, err := d.loader.CommitsAt(ctx, d.request.Groups, s.Time)
	if err != nil {
		return nil, err
	}
	d.Title = "Go back to the offsets of " + human.ZonedTime(s.Time)
	d.Notes = []string{sampled + " They are what the group had committed then, not the records written then."}
	return d.savedTargets(ctx, Commits{Set: set})
}
