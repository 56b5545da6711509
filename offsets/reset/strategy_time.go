package reset

import (
	"context"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets"
)

// ToTime moves each partition to its first record from a time on, or else to its log end.
type ToTime struct {
	Time time.Time `json:"time"`
}

var toTime = define(Definition{
	Param:  TimeParam,
	Flag:   Flag{Name: "to-datetime", Placeholder: "TIME", Help: "The first record at or after this time. UTC unless it names a zone."},
	Choice: Choice{Label: "A record time", Field: "time", FieldLabel: "Date and time"},
}, func(a Argument) (ToTime, error) {
	at, err := a.time()
	return ToTime{at}, err
})

// byDuration is another way to give the time. That is fixed at once, so previewing again does not move it.
var byDuration = define(Definition{
	Name:   "duration",
	Param:  DurationParam,
	Flag:   Flag{Name: "by-duration", Placeholder: "D", Help: "The first record since this long ago, like 15m or PT15M."},
	Choice: Choice{Label: "A while ago", Field: "duration", FieldLabel: "How long ago", Placeholder: "15m, 2h or 1d"},
}, func(a Argument) (ToTime, error) {
	ago, err := parse.Duration(a.Text)
	return ToTime{a.Now.Add(-ago).Truncate(time.Second).In(a.Zone)}, err
})

// Name implements Strategy.
func (ToTime) Name() string { return "time" }

func (s ToTime) targets(ctx context.Context, d *Draft) ([]target, error) {
	if s.Time.Before(time.UnixMilli(0)) { // Kafka would take a negative timestamp for "earliest" or "latest"
		return nil, invalid("time", "Give a time from 1970 on.")
	}
	d.Title, d.ByTimestamp = "Move to "+s.Time.Format("2006-01-02 15:04:05.999 MST"), true
	targets, err := d.scopeTargets(ctx, func(p offsets.Position) target {
		return target{to: offsets.At(p.Log.End().Value), relative: true}
	})
	if err != nil {
		return nil, err
	}
	times := map[offsets.Partition]time.Time{}
	for i := range targets {
		times[targets[i].Partition] = s.Time
	}
	found := d.lookUp(ctx, times)
	inFuture := s.Time.After(d.State.Began.Add(offsets.ClockSkew))
	for i := range targets {
		t := &targets[i]
		answer := found[t.Partition]
		t.problem = human.Error(answer.Err)
		if answer.Offset.Known {
			t.to = offsets.At(answer.Offset.Value)
		}
		if inFuture {
			t.future = s.Time
		}
	}
	return targets, nil
}
