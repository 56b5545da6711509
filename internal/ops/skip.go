package ops

import (
	"context"
	"fmt"

	"tidemark/internal/records"
	"tidemark/kafka"
	"tidemark/offsets"
)

// skipNotes says which other records go with the one that a plan skips. It counts them, as far as that can be done at a glance.
func (d *Desk) skipNotes(ctx context.Context, r *offsets.Request, m *offsets.Move) ([]string, error) {
	if _, err := d.Record(ctx, m.Partition, r.Offset); err != nil {
		return nil, err
	}
	if m.Obstacle == offsets.Unmovable || offsets.OffsetOf(m.To) != offsets.Some(r.Offset+1) {
		return nil, nil
	}
	before := records.Range{Partition: m.Partition, Span: offsets.Span{Start: m.Span.Value.Clamp(m.From.Value.Offset), End: r.Offset}}
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	var count int64
	counted := ""
	for step, err := range (records.Scan{Client: d.kafka, Match: func([]byte, []byte, []*kafka.Header) bool { return true }}).Run(ctx, []records.Range{before}) {
		if count += int64(len(step.Matches)); err != nil {
			count, counted = before.End-before.Start, "up to "
		}
	}
	if count == 0 {
		return []string{"No other record is skipped."}, nil
	}
	return []string{fmt.Sprintf("This also skips %s%s between the commit and that one. Kafka cannot tell whether the consumer handled them before it failed, "+
		"so download them if they matter.", counted, offsets.Count(count, "other record"))}, nil
}
