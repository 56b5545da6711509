package ops

import (
	"context"
	"errors"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

var errOvertaken = usererr.Conflict.Errorf("Retention deleted these records while they were being read. Try again.")

// ReadLog reads the page that starts at the query's place or, going backward, the one that ends there. With no place,
// that is the topic's first page or its last. It joins no group and commits nothing.
func (d *Desk) ReadLog(ctx context.Context, q LogQuery, backward bool, limit int) (*record.Page, error) {
	l, err := d.locate(ctx, &q)
	if err != nil {
		return nil, err
	}
	ranges := slices.Clone(l.ranges)
	for i := range ranges {
		if r := &ranges[i]; backward && q.Placed() {
			r.Range = offsets.Range{Start: l.topic.Logs[r.ID].Watermarks.Value.Start, End: r.Start}
		}
	}
	page := &record.Page{Topic: l.topic, Problems: l.problems}
	page.Merged, err = logs.Merge(ctx, d.kafka, logs.Browse{Ranges: ranges, Backward: backward, Limit: limit, WithAborted: q.WithAborted})
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errOvertaken
	} else if err != nil {
		return nil, err
	}
	for _, r := range l.ranges {
		page.Earlier = page.Earlier || page.From[r.ID] > l.topic.Logs[r.ID].Watermarks.Value.Start
		page.Later = page.Later || page.Next[r.ID] < r.End
	}
	d.decoderFor(&q).Fill(ctx, q.Topic, page.Entries)
	page.MarkCommits(d.readersOf(l))
	for id, offset := range q.Cursor { // a partition that is offline keeps its place
		if _, read := page.From[id]; !read && !q.Partition.Known {
			page.From[id], page.Next[id] = offset, offset
		}
	}
	return page, nil
}

// readersOf lists the groups on a topic: first the one that was read with it, and then the others as the view has them.
func (d *Desk) readersOf(l *located) []*offsets.Group {
	groups := []*offsets.Group{l.group}
	for _, g := range d.View().Describe(l.topic).Readers {
		if g.Name != l.group.Name {
			groups = append(groups, &g.Group)
		}
	}
	return groups
}

// Record reads the record at exactly one offset.
func (d *Desk) Record(ctx context.Context, p offsets.Partition, offset int64) (*record.Entry, error) {
	q := LogQuery{Topic: p.Topic, Partition: offsets.Some(p.ID), Offset: offsets.Some(offset), EndOffset: offsets.Some(max(offset, offset+1)), WithAborted: true}
	page, err := d.ReadLog(ctx, q, false, 1)
	if err != nil {
		return nil, err
	}
	if len(page.Entries) > 0 {
		return &page.Entries[0], nil
	}
	cause := "That is a transaction marker, or compaction has removed it."
	if watermarks := page.Topic.Logs[p.ID].Watermarks.Value; offset < watermarks.Start {
		cause = "The log now starts at " + human.Number(watermarks.Start) + "."
	} else if offset >= watermarks.End {
		cause = "The log ends at " + human.Number(watermarks.End) + "."
	}
	return nil, usererr.InField("offset", usererr.NotFound.Errorf("%s has no record at offset %s. %s", p, human.Number(offset), cause))
}

// DownloadRecord is Record for a download, which is audited.
func (d *Desk) DownloadRecord(ctx context.Context, p offsets.Partition, offset int64) (*record.Entry, error) {
	record, err := d.Record(ctx, p, offset)
	if err != nil {
		return nil, err
	}
	return record, d.store.Audit(ctx, d.entry("records.downloaded", p.String(), "The record at offset "+human.Number(offset)+"."), nil)
}

// DownloadLog is ReadLog for programs, which is audited.
func (d *Desk) DownloadLog(ctx context.Context, q LogQuery, backward bool, limit int) (*record.Page, error) {
	page, err := d.ReadLog(ctx, q, backward, limit)
	if err != nil {
		return nil, err
	}
	return page, d.store.Audit(ctx, d.entry("records.downloaded", q.subject(), "A page of "+human.Count(len(page.Entries), "record")+"."), nil)
}

// Batches describes the batches from the query's place on, or from the log start.
func (d *Desk) Batches(ctx context.Context, q LogQuery, limit int) (*record.BatchPage, error) {
	if !q.Partition.Known {
		return nil, usererr.InField("partition", usererr.Invalid.Errorf("Batches are shown for one partition at a time."))
	}
	l, err := d.locate(ctx, &q)
	if err != nil {
		return nil, err
	}
	r := l.ranges[0]
	page := &record.BatchPage{Log: l.topic.Logs[r.ID].Watermarks.Value, From: r.Start}
	page.Batches, page.Next, err = logs.ReadBatches(ctx, d.kafka, r, limit)
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errOvertaken
	}
	return page, err
}
