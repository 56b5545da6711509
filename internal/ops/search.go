package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/record"
)

const (
	maxSearches = 4  // that read at once, on one cluster in one process
	maxFollows  = 32 // which take turns with the searches whenever they have something to read
	followEvery = 500 * time.Millisecond
	reportEvery = 250 * time.Millisecond
)

// SearchQuery asks for the records of part of a topic that match a pattern.
type SearchQuery struct {
	LogQuery
	logs.Pattern
	Limit    int  // of matches; 0 for all
	Follow   bool // go on with new records, for ever
	Download bool // the matches go into a file
}

// Search is a search that has been checked and given a slot. Run must be called.
type Search struct {
	Topic *offsets.Topic

	desk     *Desk
	query    SearchQuery
	scan     logs.Scan
	ranges   []logs.PartitionRange
	slot     chan struct{}
	progress record.Progress
}

// Search prepares a search, from the query's place or else from the start. It joins no group and commits nothing.
func (d *Desk) Search(ctx context.Context, q SearchQuery) (*Search, error) {
	match, err := q.Compile()
	if err != nil {
		return nil, err
	}
	if q.Follow && (q.EndOffset.Known || !q.Until.IsZero()) {
		return nil, usererr.InField("follow", usererr.Invalid.Errorf("A range that has an end cannot be followed."))
	}
	l, err := d.locate(ctx, &q.LogQuery)
	if err != nil {
		return nil, err
	}
	if len(l.problems) > 0 {
		return nil, usererr.Unavailable.Errorf("Part of the topic cannot be read (%s). Search the other partitions one by one.", human.List(l.problems, len(l.problems)))
	}
	s := &Search{
		Topic: l.topic, desk: d, query: q, ranges: l.ranges, slot: d.searches, progress: record.Progress{Cursor: record.Cursor{}},
		scan: logs.Scan{Client: d.kafka, Decoder: d.decoderFor(&q.LogQuery), Match: match, WithAborted: q.WithAborted},
	}
	if q.Follow {
		s.slot = d.follows
	}
	select {
	case s.slot <- struct{}{}:
	case <-time.After(time.Second): // for one that has just been cancelled
		return nil, usererr.Busy.Errorf("%d of these are running already, which is the limit. Try again when one has ended.", cap(s.slot))
	}
	if err := d.store.Audit(ctx, s.entry(), nil); err != nil {
		<-s.slot
		return nil, err
	}
	return s, nil
}

func (s *Search) entry() *audit.Entry {
	q, size := &s.query, int64(0)
	for _, r := range s.ranges {
		size += r.End - r.Start
	}
	entry := s.desk.entry("records.searched", q.subject(), "All of "+human.Count(size, "offset")+".")
	if q.Text != "" {
		entry.Detail = fmt.Sprintf("For the %s %q, in %s.", cmp.Or(q.Mode, "text"), q.Text, human.Count(size, "offset"))
	}
	if q.Follow {
		entry.Detail += " It follows new records."
	}
	if q.Download {
		entry.Action = "records.downloaded"
	}
	return entry
}

// Run hands over the matches as they are found, each partition's in order, and the progress a few times a second.
// It ends when report fails or ctx ends.
func (s *Search) Run(ctx context.Context, report func([]record.Entry, *record.Progress) error) error {
	defer func() { <-s.slot }()
	for {
		if err := s.round(ctx, report); err != nil {
			return err
		}
		s.progress.Ended = s.full() || !s.query.Follow
		if err := report(nil, &s.progress); err != nil || s.progress.Ended {
			return err
		}
		if err := s.awaitMore(ctx); err != nil {
			return err
		}
	}
}

func (s *Search) full() bool { return s.query.Limit > 0 && s.progress.Matches == s.query.Limit }

// round scans the present ranges.
func (s *Search) round(ctx context.Context, report func([]record.Entry, *record.Progress) error) error {
	p, reported := &s.progress, time.Now()
	for _, r := range s.ranges {
		p.Total, p.Cursor[r.ID] = p.Total+r.End-r.Start, r.Start
	}
	if s.query.Follow && !p.Done() {
		select {
		case s.desk.searches <- struct{}{}:
			defer func() { <-s.desk.searches }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for step, err := range s.scan.Run(ctx, s.ranges) {
		if err != nil {
			return err
		}
		if room := s.query.Limit - p.Matches; s.query.Limit > 0 && len(step.Matches) > room {
			step.Matches, step.Next = step.Matches[:room], step.Matches[room].Offset
		}
		p.Scanned, p.Cursor[step.Partition] = p.Scanned+step.Next-p.Cursor[step.Partition], step.Next
		p.Matches, p.Undecoded, p.Deleted = p.Matches+len(step.Matches), p.Undecoded+step.Undecoded, p.Deleted+step.Deleted
		if len(step.Matches) > 0 || time.Since(reported) > reportEvery {
			if err := report(step.Matches, p); err != nil || s.full() {
				return err
			}
			reported = time.Now()
		}
	}
	return nil
}

// awaitMore finds what has been written since the last round. It rides out a Kafka that is out of reach.
func (s *Search) awaitMore(ctx context.Context) error {
	if s.ranges = nil; !pace.Sleep(ctx, followEvery) {
		return ctx.Err()
	}
	q := s.query.LogQuery
	q.Cursor, q.Group = maps.Clone(s.progress.Cursor), ""
	grants, err := s.desk.store.GrantsOf(ctx, s.desk.Actor.AccountID) // following may outlast them
	var l *located
	if err == nil {
		l, err = s.desk.As(access.Actor{Grants: grants}).locate(ctx, &q)
	}
	switch {
	case usererr.Unavailable.Is(err):
		return nil
	case err != nil:
		return err
	case l.topic.ID != s.Topic.ID:
		return usererr.Conflict.Errorf("Topic %s was re-created.", q.Topic)
	}
	for _, r := range l.ranges {
		if r.Start >= q.Cursor[r.ID] { // a new leader's end may trail the old one's for a moment
			s.ranges, s.progress.Deleted = append(s.ranges, r), s.progress.Deleted+r.Start-q.Cursor[r.ID]
		}
	}
	return nil
}
