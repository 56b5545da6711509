package api

import (
	"strconv"
	"time"

	"tidemark/internal/parse"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// Argument returns what the request holds for a strategy. Its times are in UTC unless they name a zone.
func (r *PlanRequest) Argument(d reset.Definition) (reset.Argument, error) {
	argument := reset.Argument{Zone: time.UTC, Now: time.Now(), Match: r.Match, Idle: r.Idle}
	if (len(r.Match) > 0 || r.Idle != "") && !reset.DeletesGroups(d.Name) {
		return argument, usererr.Invalid.Errorf("The strategy %s takes neither match nor idle.", d.Name)
	}
	if d.Param == reset.OffsetParam && r.Offset == nil {
		return argument, usererr.Invalid.Errorf("The strategy %s needs an offset.", d.Name)
	}
	if text := r.textField(d.Param); text != nil {
		argument.Text = *text
	}
	if number := r.numberField(d.Param); number != nil {
		argument.Text = strconv.FormatInt(*number, 10)
	}
	for _, o := range r.Offsets {
		argument.Offsets = append(argument.Offsets, snapshot.Saved{GroupPartition: o.GroupPartition, Commit: offsets.At(o.Offset)})
	}
	return argument, nil
}

// SetStrategy has the request ask for a strategy, with the argument that a user has typed for it.
func (r *PlanRequest) SetStrategy(d reset.Definition, typed string) (err error) {
	if _, err := d.Parse(reset.Argument{Text: typed, Zone: time.UTC, Now: time.Now()}); err != nil {
		return err
	}
	r.Strategy = d.Name
	if d.Param == reset.OffsetParam {
		r.Offset = new(int64)
	}
	if text := r.textField(d.Param); text != nil {
		*text = typed
	}
	if number := r.numberField(d.Param); number != nil {
		*number, err = parse.Shift(typed)
	}
	return err
}

func (r *PlanRequest) textField(param reset.Param) *string {
	return map[reset.Param]*string{
		reset.TimeParam: &r.Time, reset.DurationParam: &r.Duration, reset.GroupParam: &r.Source, reset.ClusterParam: &r.From,
	}[param]
}

func (r *PlanRequest) numberField(param reset.Param) *int64 {
	return map[reset.Param]*int64{
		reset.OffsetParam: r.Offset, reset.SnapshotParam: &r.Snapshot,
		reset.UndoOfParam: &r.UndoOf, reset.RestOfParam: &r.RestOf, reset.EventParam: &r.Event,
	}[param]
}
