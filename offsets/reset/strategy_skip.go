package reset

import (
	"context"

	"tidemark/internal/human"
	"tidemark/internal/parse"
	"tidemark/offsets"
)

// SkipRecord moves one group to just after one record of one partition.
type SkipRecord struct {
	Offset int64 `json:"offset"`
}

var skipRecord = define(Definition{
	Param: OffsetParam,
	Flag:  Flag{Name: "skip-record", Placeholder: "N", Help: "Just past the record at this offset, on one partition."},
}, func(a Argument) (SkipRecord, error) {
	offset, err := parse.Offset(a.Text)
	return SkipRecord{offset}, err
})

// Name implements Strategy.
func (SkipRecord) Name() string { return "skip" }

func (s SkipRecord) targets(ctx context.Context, d *Draft) ([]target, error) {
	r := d.request
	if len(r.Groups) != 1 || len(r.Topics) != 1 || len(r.Topics[0].Partitions) != 1 {
		return nil, invalid("topics", "A record is skipped for one group, on one partition, like orders:3.")
	}
	d.Title = "Skip record " + human.Number(s.Offset) + " of " + r.Topics[0].First().String()
	return d.scopeTargets(ctx, func(p offsets.Position) target {
		if p.Commit.Known && p.Commit.Value.Offset > s.Offset {
			return target{problem: "the group is past that record already"}
		}
		return target{to: offsets.At(s.Offset + 1)}
	})
}

// annotate says which other records go with the one that is skipped.
func (s SkipRecord) annotate(ctx context.Context, d *Draft) error {
	m := &d.Moves[0]
	if err := d.loader.CheckRecord(ctx, m.Partition, s.Offset); err != nil {
		return err
	}
	if m.Obstacle == Unmovable || offsets.OffsetOf(m.To) != offsets.Some(s.Offset+1) {
		return nil
	}
	before := offsets.Range{Start: m.Watermarks.Value.Clamp(m.From.Value.Offset), End: s.Offset}
	count := d.loader.CountRecords(ctx, m.Partition, before)
	if count == offsets.Some[int64](0) {
		d.Notes = append(d.Notes, "No other record is skipped.")
		return nil
	}
	others := human.Count(count.Value, "other record")
	if !count.Known {
		others = "up to " + human.Count(before.End-before.Start, "other record")
	}
	if m.Share {
		d.Notes = append(d.Notes, "This also skips "+others+" between the start offset and that one. Some may be acknowledged already.")
		return nil
	}
	d.Notes = append(d.Notes, "This also skips "+others+" between the commit and that one. "+
		"Kafka cannot tell whether the consumer handled them before it failed, so download them if they matter.")
	return nil
}
