package ops

import (
	"context"
	"errors"
	"maps"
	"slices"

	"tidemark/internal/human"
	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
)

// LogPage is a page of a topic.
type LogPage struct {
	*records.Merged
	Topic          *offsets.Topic
	Earlier, Later bool     // there are offsets before it, and after it
	Problems       []string // of the partitions that it lacks
	Marks          []Mark   // in the order of their places
}

// Mark is where some groups stand within a page.
type Mark struct {
	Before    int // an entry, by its index; the number of entries for after the last
	Partition offsets.Maybe[int32]
	Offset    int64 // of the first group
	Groups    []string
}

var errOvertaken = usererr.Conflict.Errorf("Retention deleted these records while they were being read. Try again.")

// ReadLog reads the page that starts at the query's place or, going backward, the one that ends there. With no place,
// that is the topic's first page or its last. It joins no group and commits nothing.
func (d *Desk) ReadLog(ctx context.Context, q LogQuery, backward bool, limit int) (*LogPage, error) {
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
	page := &LogPage{Topic: l.topic, Problems: l.problems}
	page.Merged, err = records.Merge(ctx, d.kafka, records.Browse{Ranges: ranges, Backward: backward, Limit: limit, WithAborted: q.WithAborted})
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
	page.mark(d.readersOf(l))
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

// mark puts each commit before the first record that its group will read. A group that has read the
// page's part of every partition, and no more, gets one mark after the last record.
func (p *LogPage) mark(groups []*offsets.Group) {
	shown, marks := map[int32][]int{}, map[int]*Mark{}
	for i, e := range p.Entries {
		shown[e.Partition] = append(shown[e.Partition], i)
	}
	add := func(mark Mark, group string) {
		if marks[mark.Before] == nil {
			marks[mark.Before] = &mark
		}
		marks[mark.Before].Groups = append(marks[mark.Before].Groups, group)
	}
	for _, g := range groups {
		atEnd := 0
		for id, from := range p.From {
			commit := g.CommitOn(offsets.Partition{Topic: p.Topic.Name, ID: id})
			if at := commit.Value.Offset; commit.Known && at >= from && at <= p.Next[id] {
				if i := slices.IndexFunc(shown[id], func(i int) bool { return p.Entries[i].Offset >= at }); i >= 0 {
					add(Mark{Before: shown[id][i], Partition: offsets.Some(id), Offset: at}, g.Name)
				} else {
					atEnd++
				}
			}
		}
		if atEnd > 0 && atEnd == len(p.From) {
			add(Mark{Before: len(p.Entries)}, g.Name)
		}
	}
	for _, before := range slices.Sorted(maps.Keys(marks)) {
		p.Marks = append(p.Marks, *marks[before])
	}
}

// Record reads the record at exactly one offset.
func (d *Desk) Record(ctx context.Context, p offsets.Partition, offset int64) (*records.Entry, error) {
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
func (d *Desk) DownloadRecord(ctx context.Context, p offsets.Partition, offset int64) (*records.Entry, error) {
	record, err := d.Record(ctx, p, offset)
	if err != nil {
		return nil, err
	}
	return record, d.store.Audit(ctx, d.entry("records.downloaded", p.String(), "The record at offset "+human.Number(offset)+"."), nil)
}

// DownloadLog is ReadLog for programs, which is audited.
func (d *Desk) DownloadLog(ctx context.Context, q LogQuery, backward bool, limit int) (*LogPage, error) {
	page, err := d.ReadLog(ctx, q, backward, limit)
	if err != nil {
		return nil, err
	}
	return page, d.store.Audit(ctx, d.entry("records.downloaded", q.subject(), "A page of "+human.Count(len(page.Entries), "record")+"."), nil)
}

// BatchPage is some batches of one partition.
type BatchPage struct {
	Batches    []kafka.Batch
	Log        offsets.Range
	From, Next int64
}

// Batches describes the batches from the query's place on, or from the log start.
func (d *Desk) Batches(ctx context.Context, q LogQuery, limit int) (*BatchPage, error) {
	if !q.Partition.Known {
		return nil, usererr.InField("partition", usererr.Invalid.Errorf("Batches are shown for one partition at a time."))
	}
	l, err := d.locate(ctx, &q)
	if err != nil {
		return nil, err
	}
	r := l.ranges[0]
	page := &BatchPage{Log: l.topic.Logs[r.ID].Watermarks.Value, From: r.Start}
	page.Batches, page.Next, err = records.ReadBatches(ctx, d.kafka, r, limit)
	if errors.Is(err, kafka.ErrOutOfRange) {
		return nil, errOvertaken
	}
	return page, err
}
