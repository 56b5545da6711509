package ops

import (
	"context"
	"fmt"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/offsets"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// skipNotes says which other records go with the one that a plan skips. It counts them, as far as that can be done at a glance.
func (d *Desk) skipNotes(ctx context.Context, r *reset.Request, m *reset.Move) ([]string, error) {
	if _, err := d.Record(ctx, m.Partition, r.Offset); err != nil {
		return nil, err
	}
	if m.Obstacle == reset.Unmovable || offsets.OffsetOf(m.To) != offsets.Some(r.Offset+1) {
		return nil, nil
	}
	before := logs.PartitionRange{Partition: m.Partition, Range: offsets.Range{Start: m.Watermarks.Value.Clamp(m.From.Value.Offset), End: r.Offset}}
	ctx, cancel := context.WithTimeout(ctx, pageTimeout)
	defer cancel()
	var count int64
	counted := ""
	for step, err := range (logs.Scan{Client: d.kafka, Match: func([]byte, []byte, []record.Header) bool { return true }}).Run(ctx, []logs.PartitionRange{before}) {
		if count += int64(len(step.Matches)); err != nil {
			count, counted = before.End-before.Start, "up to "
		}
	}
	if count == 0 {
		return []string{"No other record is skipped."}, nil
	}
	return []string{fmt.Sprintf("This also skips %s%s between the commit and that one. Kafka cannot tell whether the consumer handled them before it failed, "+
		"so download them if they matter.", counted, human.Count(count, "other record"))}, nil
}
