package records

import (
	"context"
	"errors"
	"math"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

var errDeletedMeanwhile = usererr.Conflict.Errorf("Retention deleted these records while they were being read. Try again.")

// Page reads the page that starts at the query's place or, going backward, the one that ends there. With no place,
// that is the topic's first page or its last.
func (s Service) Page(ctx context.Context, q Query, backward bool, limit int) (*record.Page, error) {
	ctx, throttle := kafka.WatchThrottle(ctx)
	l, page, err := s.read(ctx, &q, backward, limit)
	if err == nil {
		s.lookBeyond(ctx, &q, l, page)
		page.Throttled = throttle.Seen()
	}
	return page, err
}

func (s Service) read(ctx context.Context, q *Query, backward bool, limit int) (*located, *record.Page, error) {
	l, err := s.locate(ctx, q)
	if err != nil {
		return nil, nil, err
	}
	merged, err := s.merge(ctx, logs.Browse{
		Ranges: l.toRead(q, backward), Backward: backward, Limit: limit, WithAborted: q.WithAborted, RecordBytes: q.recordBytes,
	})
	if err != nil {
		return nil, nil, err
	}
	page, err := s.pageOf(ctx, q, l, merged)
	return l, page, err
}

// Around reads the page that starts a few records before the query's place, however many offsets back that is.
func (s Service) Around(ctx context.Context, q Query, limit int) (*record.Page, error) {
	const before = 5
	ctx, _ = kafka.WatchThrottle(ctx)
	back := q
	back.recordBytes = logs.OnlyTimes
	_, earlier, err := s.read(ctx, &back, true, before)
	if err != nil {
		return nil, err
	}
	q.Cursor = earlier.From
	return s.Page(ctx, q, false, limit)
}

func (s Service) merge(ctx context.Context, b logs.Browse) (*record.Merged, error) {
	b.Admission = func() error { return s.large.admit(ctx, s.slots) }
	merged, err := logs.Merge(ctx, s.cluster.Kafka, b)
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errDeletedMeanwhile
	}
	return merged, err
}

// lookBeyond finds out whether there is anything to see before a page, and after it.
func (s Service) lookBeyond(ctx context.Context, q *Query, l *located, page *record.Page) {
	before, after := logs.Browse{Backward: true, WithAborted: q.WithAborted}, logs.Browse{WithAborted: q.WithAborted}
	for _, r := range l.ranges {
		earlier, later := r, r
		earlier.Range = offsets.Range{Start: l.topic.Logs[r.ID].Watermarks.Value.Start, End: page.From[r.ID]}
		later.Start = page.Next[r.ID]
		before.Ranges, after.Ranges = append(before.Ranges, earlier), append(after.Ranges, later)
	}
	var abortedBefore, abortedAfter int
	page.Earlier, abortedBefore = logs.Beyond(ctx, s.cluster.Kafka, before)
	page.Later, abortedAfter = logs.Beyond(ctx, s.cluster.Kafka, after)
	page.Aborted += abortedBefore + abortedAfter
}

// pageOf decodes merged records, and marks where groups stand among them.
func (s Service) pageOf(ctx context.Context, q *Query, l *located, merged *record.Merged) (*record.Page, error) {
	page := &record.Page{Merged: merged, Topic: l.topic, Problems: l.problems}
	decoder, err := s.decoderFor(ctx, q.Raw, q.Topic)
	if err != nil {
		return nil, err
	}
	decoder.Fill(ctx, q.Topic, page.Entries)
	page.MarkCommits(s.readersOf(l))
	for id, offset := range q.Cursor { // a partition that is offline keeps its place
		if _, read := page.From[id]; !read && !q.Partition.Known {
			page.From[id], page.Next[id] = offset, offset
		}
	}
	return page, nil
}

// readersOf lists the groups on a topic: first the one that was read with it, and then the others as the view has them.
func (s Service) readersOf(l *located) []*offsets.Group {
	groups := []*offsets.Group{l.group}
	for _, g := range s.groups().View().Describe(l.topic).Readers {
		if g.Name != l.group.Name {
			groups = append(groups, &g.Group)
		}
	}
	return groups
}

// Get reads the record at exactly one offset.
func (s Service) Get(ctx context.Context, p offsets.Partition, offset int64) (*record.Entry, error) {
	return s.get(ctx, p, offset, 0)
}

func (s Service) get(ctx context.Context, p offsets.Partition, offset int64, recordBytes int) (*record.Entry, error) {
	end := max(offset, offset+1) // which overflows for the highest offset
	q := Query{Topic: p.Topic, Partition: offsets.Some(p.ID), Offset: offsets.Some(offset), EndOffset: offsets.Some(end), WithAborted: true}
	q.recordBytes = recordBytes
	_, page, err := s.read(ctx, &q, false, 1)
	if err != nil {
		return nil, err
	}
	if len(page.Entries) > 0 {
		return &page.Entries[0], nil
	}
	cause := "That is a transaction marker, or compaction has removed it."
	switch watermarks := page.Topic.Logs[p.ID].Watermarks.Value; {
	case offset < watermarks.Start:
		cause = "The log now starts at " + human.Number(watermarks.Start) + "."
	case offset >= watermarks.End:
		cause = "The log ends at " + human.Number(watermarks.End) + "."
	}
	return nil, usererr.InField("offset", usererr.NotFound.Errorf("%s has no record at offset %s. %s", p, human.Number(offset), cause))
}

// Download is Get for a download, which is audited, and has the key and the value however large they are.
func (s Service) Download(ctx context.Context, p offsets.Partition, offset int64) (*record.Entry, error) {
	record, err := s.get(ctx, p, offset, math.MaxInt)
	if err != nil {
		return nil, err
	}
	return record, s.cluster.Store.Audit(
		ctx, s.caller.AuditEntry("records.downloaded", p.String(), "The record at offset "+human.Number(offset)+"."), nil,
	)
}

// DownloadPage is Page for programs, which is audited.
func (s Service) DownloadPage(ctx context.Context, q Query, backward bool, limit int) (*record.Page, error) {
	page, err := s.Page(ctx, q, backward, limit)
	if err != nil {
		return nil, err
	}
	return page, s.cluster.Store.Audit(
		ctx, s.caller.AuditEntry("records.downloaded", q.subject(), "A page of "+human.Count(len(page.Entries), "record")+"."), nil,
	)
}

// Batches describes the batches from the query's place on or, going backward, up to it. With no place, those are the first or the last.
func (s Service) Batches(ctx context.Context, q Query, backward bool, limit int) (*record.BatchPage, error) {
	if !q.Partition.Known {
		return nil, usererr.InField("partition", usererr.Invalid.Errorf("Batches are shown for one partition at a time."))
	}
	l, err := s.locate(ctx, &q)
	if err != nil {
		return nil, err
	}
	ctx, throttle := kafka.WatchThrottle(ctx)
	r := l.toRead(&q, backward)[0]
	page := &record.BatchPage{Log: l.topic.Logs[r.ID].Watermarks.Value, From: r.Start, Next: r.End}
	if backward {
		page.Batches, page.From, err = logs.ReadBatchesBack(ctx, s.cluster.Kafka, r, limit)
	} else {
		page.Batches, page.Next, err = logs.ReadBatches(ctx, s.cluster.Kafka, r, limit)
	}
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errDeletedMeanwhile
	}
	page.Throttled = throttle.Seen()
	if n := len(page.Batches); n > 0 { // a batch is whole, wherever in it the place is
		page.From, page.Next = min(page.From, page.Log.Clamp(page.Batches[0].First)), max(page.Next, page.Batches[n-1].Last+1)
	}
	return page, err
}
