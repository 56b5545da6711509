package record

import (
	"maps"
	"slices"
	"time"

	"tidemark/offsets"
)

// Merged is a page of several partitions. It holds every record from From up to Next, so paging misses and repeats none.
type Merged struct {
	Entries    []Entry // oldest first
	From, Next Cursor
	Aborted    int // records that were left out, here or close by
}

// Page is a page of a topic.
type Page struct {
	*Merged
	Topic          *offsets.Topic
	Earlier, Later bool     // there may be records before it, and after it
	Problems       []string // of the partitions that it lacks
	Marks          []Mark   // in the order of their places
	Throttled      bool     // a quota in Kafka has slowed its reading
	LeftOut        int64    // offsets that following has passed over, since more arrived than a page holds
}

// Places returns where the page's entries lie.
func (p *Page) Places() (places Places) {
	for i := range p.Entries {
		places = append(places, p.Entries[i].Place())
	}
	return places
}

// First is the record that a group would read first from some offset.
type First struct {
	Read   bool // false if it could not be read in time
	Exists bool // false if only markers, or nothing, lay before the log's end
	Offset int64
	Time   time.Time
	Value  Display
	Txn    TxnStatus
}

// Mark is where some groups stand within a page.
type Mark struct {
	Before    int // an entry, by its index; the number of entries for after the last
	Partition offsets.Maybe[int32]
	Offset    int64 // of the first group
	Groups    []string
}

// MarkCommits puts each commit before the first record that its group will read. A group that has read the
// page's part of every partition, and no more, gets one mark after the last record.
func (p *Page) MarkCommits(groups []*offsets.Group) {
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

// BatchPage is some batches of one partition.
type BatchPage struct {
	Batches    []Batch
	Log        offsets.Range
	From, Next int64
	Throttled  bool // as in Page
}
