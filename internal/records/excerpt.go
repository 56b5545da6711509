package records

import (
	"context"
	"fmt"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// ExcerptQuery asks for the records that a plan has skipped or replayed.
type ExcerptQuery struct {
	Plan        *reset.Plan
	Stretches   []reset.Stretch
	Limit       int // of records; 0 for all
	WithAborted bool
	Raw         bool // decode nothing
}

// Excerpt is a reading of a plan's records that has been checked and given a slot. Run must be called.
type Excerpt struct {
	// Progress has no cursor, since the stretches are of several topics. Before Run, it counts what retention has deleted so far.
	Progress record.Progress

	query ExcerptQuery
	scan  logs.Scan
	slot  chan struct{}
}

// Excerpt prepares to read a plan's records.
func (s Service) Excerpt(ctx context.Context, q ExcerptQuery) (*Excerpt, error) {
	var topics []string
	for _, stretch := range q.Stretches {
		if err := s.caller.NeedOnTopic(access.Reader, stretch.Topic); err != nil {
			return nil, err
		}
		topics = append(topics, stretch.Topic)
	}
	state, err := s.cluster.Kafka.Read(ctx, offsets.Query{Topics: slices.Compact(topics)})
	if err != nil {
		return nil, err
	}
	decoder, err := s.decoderFor(ctx, q.Raw, topics...)
	if err != nil {
		return nil, err
	}
	e := &Excerpt{query: q, slot: s.slots.searches, scan: logs.Scan{
		Client: s.cluster.Kafka, Decoder: decoder, Match: logs.MatchAll, WithAborted: q.WithAborted,
	}}
	for i := range q.Stretches {
		stretch := &q.Stretches[i]
		log := state.Log(stretch.Partition)
		switch {
		case log.Err != nil:
			return nil, usererr.Unavailable.Errorf("%s cannot be read: %s.", stretch.Partition, log.Err)
		case log.TopicID != stretch.TopicID || state.ClusterID != q.Plan.ClusterID:
			return nil, usererr.Conflict.Errorf("Topic %s was re-created after the plan, so its records are gone.", stretch.Topic)
		}
		start := stretch.Clamp(log.Watermarks.Value.Start)
		e.Progress.Deleted, e.Progress.Total = e.Progress.Deleted+start-stretch.Start, e.Progress.Total+stretch.End-start
		stretch.Start = start
	}
	entry := s.caller.AuditEntry("records.downloaded", fmt.Sprintf("The records of plan %d", q.Plan.ID),
		"All of "+human.Count(e.Progress.Total, "offset")+".")
	return e, s.takeSlot(ctx, e.slot, entry)
}

// Run hands over the records stretch by stretch, each with its progress so far. It ends when report fails or ctx ends.
func (e *Excerpt) Run(ctx context.Context, report func(*reset.Stretch, []record.Entry, *record.Progress) error) error {
	defer func() { <-e.slot }()
	p, limit := &e.Progress, e.query.Limit
	for i := range e.query.Stretches {
		stretch := &e.query.Stretches[i]
		at := stretch.Start
		for step, err := range e.scan.Run(ctx, []logs.PartitionRange{{Partition: stretch.Partition, Range: stretch.Range}}) {
			if err != nil {
				return err
			}
			if limit > 0 && len(step.Matches) >= limit-p.Matches {
				step.Limit(limit - p.Matches)
				p.Ended = true
			}
			step.AddTo(p, at)
			at = step.Next
			if err := report(stretch, step.Matches, p); err != nil || p.Ended {
				return err
			}
		}
	}
	p.Ended = true
	return report(nil, nil, p)
}
