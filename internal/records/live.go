package records

import (
	"context"
	"maps"
	"slices"

	"tidemark/internal/logs"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

// LiveQuery asks for the next state of a page that follows a topic. Its cursor is the page's Next, and nil at first.
// Records go by their arrival, since one producer's clock may trail another's.
type LiveQuery struct {
	Query
	Shown   record.Places // the page's rows, in the order of their arrival
	LeftOut int64         // so far
	Stopped bool          // take no new records
}

// Live adds what has arrived to a page, and drops its oldest rows to make room. If more has arrived than a page holds,
// each partition gets an even share, and the rest is counted as left out.
func (s Service) Live(ctx context.Context, q LiveQuery, limit int) (*record.Page, error) {
	ctx, throttle := kafka.WatchThrottle(ctx)
	l, err := s.locate(ctx, &q.Query)
	if err != nil {
		return nil, err
	}
	arrived := slices.Clone(l.ranges)
	for i := range arrived {
		if q.Stopped {
			arrived[i].End = arrived[i].Start
		}
	}
	merged, err := s.merge(ctx, logs.Browse{Ranges: arrived, Backward: true, Evenly: true, Limit: limit, WithAborted: q.WithAborted})
	if err != nil {
		return nil, err
	}
	leftOut := q.LeftOut
	for id, from := range merged.From {
		if seen, followed := q.Cursor[id]; followed && !q.Stopped {
			leftOut += max(from-seen, 0)
		}
	}
	if err := s.keepShown(ctx, &q, l, merged, limit); err != nil {
		return nil, err
	}
	page, err := s.pageOf(ctx, &q.Query, l, merged)
	if err != nil {
		return nil, err
	}
	page.LeftOut, page.Throttled = leftOut, throttle.Seen()
	if q.Stopped {
		s.lookBeyond(ctx, &q.Query, l, page)
	}
	return page, nil
}

// keepShown reads again as many of the rows that were shown as there is room for, and puts them before those that have arrived.
func (s Service) keepShown(ctx context.Context, q *LiveQuery, l *located, arrived *record.Merged, limit int) error {
	room := min(limit-len(arrived.Entries), len(q.Shown))
	kept, rank := q.Shown[len(q.Shown)-room:], map[record.Place]int{}
	for i, place := range kept {
		rank[place] = i
	}
	var ranges []logs.PartitionRange
	for _, r := range l.ranges {
		first := slices.IndexFunc(kept, func(p record.Place) bool { return p.Partition == r.ID })
		if first >= 0 && arrived.From[r.ID] == r.Start { // or else there would be a gap between its rows
			start := max(kept[first].Offset, l.topic.Logs[r.ID].Watermarks.Value.Start)
			r.Range = offsets.Range{Start: min(start, r.Start), End: r.Start}
			ranges = append(ranges, r)
		}
	}
	shown, err := s.merge(ctx, logs.Browse{Ranges: ranges, Backward: true, Limit: room, WithAborted: q.WithAborted})
	if err != nil {
		return err
	}
	slices.SortStableFunc(shown.Entries, func(a, b record.Entry) int { return rank[a.Place()] - rank[b.Place()] })
	arrived.Entries = append(shown.Entries, arrived.Entries...)
	maps.Copy(arrived.From, shown.From)
	return nil
}
