package records

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/semaphore"

	"tidemark/internal/human"
	"tidemark/internal/logs"
	"tidemark/internal/pace"
	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/match"
	"tidemark/offsets/record"
)

const (
	maxSearches     = 4 // that read at once, on one cluster in one process
	maxFollows      = 32
	followReads     = 8       // partitions that all followers together read at once
	followStepBytes = 2 << 20 // which bounds what waits in memory for a slow follower
	followEvery     = 500 * time.Millisecond
	reportEvery     = 250 * time.Millisecond
)

// Slots limits how many searches, and pages of large records, run at once on one cluster.
type Slots struct {
	searches, follows, largeReadings chan struct{}
	followReads                      *semaphore.Weighted
}

// NewSlots returns slots that are all free.
func NewSlots() *Slots {
	return &Slots{
		searches: make(chan struct{}, maxSearches), follows: make(chan struct{}, maxFollows),
		largeReadings: make(chan struct{}, maxLargeReadings), followReads: semaphore.NewWeighted(followReads),
	}
}

// SearchQuery asks for the records of part of a topic that match a pattern.
type SearchQuery struct {
	Query
	match.Pattern
	Limit    int  // of matches; 0 for all
	Follow   bool // go on with new records, for ever
	Download bool // the matches go into a file
}

// Search is a search that has been checked and given a slot. Run must be called.
type Search struct {
	Topic *offsets.Topic

	service  Service
	query    SearchQuery
	scan     logs.Scan
	ranges   []logs.PartitionRange
	slot     chan struct{}
	progress record.Progress
}

// Search prepares a search, from the query's place or else from the start.
func (s Service) Search(ctx context.Context, q SearchQuery) (*Search, error) {
	matcher, err := q.Compile()
	if err != nil {
		return nil, err
	}
	if q.Follow && (q.EndOffset.Known || !q.Until.IsZero()) {
		return nil, usererr.InField("follow", usererr.Invalid.Errorf("A range that has an end cannot be followed."))
	}
	l, err := s.locate(ctx, &q.Query)
	if err != nil {
		return nil, err
	}
	if len(l.problems) > 0 {
		return nil, usererr.Unavailable.Errorf(
			"Part of the topic cannot be read (%s). Search the other partitions one by one.", human.List(l.problems, len(l.problems)),
		)
	}
	decoder, err := s.decoderFor(ctx, q.Raw, q.Topic)
	if err != nil {
		return nil, err
	}
	search := &Search{
		Topic: l.topic, service: s, query: q, ranges: l.ranges, slot: s.slots.searches, progress: record.Progress{Cursor: record.Cursor{}},
		scan: logs.Scan{Client: s.cluster.Kafka, Decoder: decoder, Match: matcher, WithAborted: q.WithAborted},
	}
	if q.Follow {
		search.slot = s.slots.follows
		search.scan.Turns, search.scan.StepBytes = s.slots.followReads, followStepBytes
	}
	return search, s.takeSlot(ctx, search.slot, search.entry())
}

// Matcher returns what the search looks for, to point it out in the matches.
func (search *Search) Matcher() *match.Matcher { return &search.scan.Match }

// takeSlot takes one of some slots for a reading of records, and audits that.
func (s Service) takeSlot(ctx context.Context, slots chan struct{}, entry *audit.Entry) error {
	select {
	case slots <- struct{}{}:
	case <-time.After(time.Second): // for one that has just been cancelled
		return usererr.Busy.Errorf("%d of these are running already, which is the limit. Try again when one has ended.", cap(slots))
	}
	err := s.cluster.Store.Audit(ctx, entry, nil)
	if err != nil {
		<-slots
	}
	return err
}

func (search *Search) entry() *audit.Entry {
	q, size := &search.query, int64(0)
	for _, r := range search.ranges {
		size += r.End - r.Start
	}
	entry := search.service.caller.AuditEntry("records.searched", q.subject(), "All of "+human.Count(size, "offset")+".")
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
func (search *Search) Run(ctx context.Context, report func([]record.Entry, *record.Progress) error) error {
	defer func() { <-search.slot }()
	for {
		if err := search.scanRanges(ctx, report); err != nil {
			return err
		}
		search.progress.Ended = search.full() || !search.query.Follow
		search.progress.TryField = search.progress.Ended && search.progress.Matches == 0 && search.query.LooksLikeField()
		if err := report(nil, &search.progress); err != nil || search.progress.Ended {
			return err
		}
		if err := search.awaitMore(ctx); err != nil {
			return err
		}
	}
}

func (search *Search) full() bool {
	return search.query.Limit > 0 && search.progress.Matches == search.query.Limit
}

// scanRanges scans the present ranges.
func (search *Search) scanRanges(ctx context.Context, report func([]record.Entry, *record.Progress) error) error {
	ctx, end := context.WithCancel(ctx)
	defer end() // which frees the slot for large records, so that a follower holds none while it waits
	var large largeReading
	search.scan.Admission = func() error { return large.admit(ctx, search.service.slots) }
	p, reported := &search.progress, time.Now()
	for _, r := range search.ranges {
		p.Total, p.Cursor[r.ID] = p.Total+r.End-r.Start, r.Start
	}
	for step, err := range search.scan.Run(ctx, search.ranges) {
		if err != nil {
			return err
		}
		if search.query.Limit > 0 {
			step.Limit(search.query.Limit - p.Matches)
		}
		newlyThrottled := step.Throttled && !p.Throttled
		step.AddTo(p, p.Cursor[step.Partition])
		p.Cursor[step.Partition] = step.Next
		if len(step.Matches) > 0 || newlyThrottled || time.Since(reported) > reportEvery {
			if err := report(step.Matches, p); err != nil || search.full() {
				return err
			}
			reported = time.Now()
		}
	}
	return nil
}

// awaitMore finds what has been written since the last scan. It rides out a Kafka that is out of reach.
func (search *Search) awaitMore(ctx context.Context) error {
	search.ranges = nil
	if !pace.Sleep(ctx, followEvery) {
		return ctx.Err()
	}
	q := search.query.Query
	q.Cursor, q.Group = maps.Clone(search.progress.Cursor), ""
	cluster, actor := search.service.cluster, search.service.caller.Actor
	grants, err := cluster.Store.GrantsThrough(ctx, actor.AccountID, actor.Token.ID) // following may outlast them
	var l *located
	if err == nil {
		l, err = New(cluster, access.Actor{Grants: grants}.On(cluster.Name), search.service.slots).locate(ctx, &q)
	}
	switch {
	case usererr.Unavailable.Is(err):
		return nil
	case err != nil:
		return err
	case l.topic.ID != search.Topic.ID:
		return usererr.Conflict.Errorf("Topic %s was re-created.", q.Topic)
	}
	for _, r := range l.ranges {
		if r.Start >= q.Cursor[r.ID] { // a new leader's end may trail the old one's for a moment
			search.ranges, search.progress.Deleted = append(search.ranges, r), search.progress.Deleted+r.Start-q.Cursor[r.ID]
		}
	}
	return nil
}
