package logs

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"tidemark/internal/human"
	"tidemark/internal/pace"
	"tidemark/internal/serde"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/match"
	"tidemark/offsets/record"
)

const (
	entryOverhead   = 200              // bytes that a match takes, beside its key, value and headers
	stepBytes       = 4 << 20          // of matches, after which a step ends
	scanReaders     = 4                // chunks that one scan has at once, of one partition or of several
	failoverTimeout = 30 * time.Second // how long a scan waits for a partition to have a leader again
	throttleTimeout = 2 * time.Minute  // and for a quota to let anything through
)

// MatchAll is the matcher that takes every record.
var MatchAll match.Matcher

// Scan looks through ranges of a topic. It holds one chunk and one step for each of its readers, whatever their length.
type Scan struct {
	Client      *kafka.Client
	Decoder     *serde.Decoder // nil to search records raw
	Match       match.Matcher
	WithAborted bool

	// Turns, if set, limits how many chunks are read at once by the scans that share it. None is held while a step waits to be taken.
	Turns     *semaphore.Weighted
	StepBytes int // of matches, after which a step ends; 0 for the usual
	Admission Admission
}

// Step is how far a scan has come on one partition, with the matches since its last step there.
type Step struct {
	Partition      int32
	Matches        []record.Entry
	Next           int64
	Undecoded      []int64 // the offsets of records that were searched raw, because they could not be decoded
	UndecodedCause string  // of the first of those
	Deleted        int64   // offsets that retention took before they were searched
	Throttled      bool    // a quota has slowed it
}

// Limit ends the step before the match that would be one too many.
func (s *Step) Limit(matches int) {
	if len(s.Matches) > matches {
		s.Matches, s.Next = s.Matches[:matches], s.Matches[matches].Offset
		before, _ := slices.BinarySearch(s.Undecoded, s.Next)
		s.Undecoded = s.Undecoded[:before]
	}
}

// AddTo counts the step, which began at an offset, in a search's progress.
func (s *Step) AddTo(p *record.Progress, from int64) {
	p.Scanned += s.Next - from
	p.Matches += len(s.Matches)
	p.Deleted += s.Deleted
	p.Throttled = p.Throttled || s.Throttled
	if len(s.Undecoded) > 0 {
		p.Undecoded += len(s.Undecoded)
		p.UndecodedCause = cmp.Or(p.UndecodedCause, s.UndecodedCause)
	}
}

// Run yields each partition's steps in order. An error ends it.
func (s Scan) Run(ctx context.Context, ranges []PartitionRange) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		ctx, stop := context.WithCancel(ctx)
		steps, failure := make(chan Step), error(nil)
		go func() {
			defer close(steps)
			partitions, ctx := errgroup.WithContext(ctx)
			partitions.SetLimit(scanReaders)
			run := scanRun{s, semaphore.NewWeighted(scanReaders), steps}
			for _, r := range ranges {
				partitions.Go(func() error { return run.scan(ctx, r) })
			}
			failure = partitions.Wait()
		}()
		defer func() {
			for stop(); ; {
				if _, more := <-steps; !more {
					return
				}
			}
		}()
		for step := range steps {
			if !yield(step, nil) {
				return
			}
		}
		if failure != nil {
			yield(Step{}, failure)
		}
	}
}

// scanRun is a scan under way.
type scanRun struct {
	Scan
	readers *semaphore.Weighted
	steps   chan<- Step
}

// piece is the next part of a range: a chunk to search, or else a step that needs no search, or an error.
type piece struct {
	step  Step // which ends where the piece does
	chunk *kafka.Chunk
	err   error
	pause time.Duration // that the broker has asked for before the next fetch
}

// scan fetches a range chunk after chunk, while readers search those that have come. Each hands over after the one before it.
func (s scanRun) scan(ctx context.Context, r PartitionRange) error {
	readers, ctx := errgroup.WithContext(ctx)
	handedOver := make(chan struct{})
	close(handedOver)
	var stuckSince time.Time // zero after a fetch that advanced, since the wait for a slow taker of steps does not count
	for failed := false; r.Start < r.End && !failed; {
		if err := s.readers.Acquire(ctx, 1); err != nil {
			return cmp.Or(readers.Wait(), err)
		}
		if stuckSince.IsZero() {
			stuckSince = time.Now()
		}
		next := s.fetch(ctx, r, stuckSince)
		part, before, done := r, handedOver, make(chan struct{})
		part.End = next.step.Next
		readers.Go(func() error {
			defer s.readers.Release(1)
			err := s.read(ctx, part, next, before)
			if err == nil {
				close(done)
			}
			return err
		})
		if part.End > r.Start {
			stuckSince = time.Time{}
		} else {
			pace.Sleep(ctx, next.pause)
		}
		r.Start, handedOver, failed = part.End, done, next.err != nil
	}
	return readers.Wait()
}

// fetch gets the next piece of a range, which has been asked for since some time. It rides out an election.
func (s scanRun) fetch(ctx context.Context, r PartitionRange, since time.Time) piece {
	for {
		watched, throttle := kafka.WatchThrottle(ctx)
		next := piece{step: Step{Partition: r.ID, Next: r.Start}}
		err := s.inTurn(ctx, func() error { return s.fetchInto(watched, r, &next) })
		next.step.Throttled = throttle.Seen()
		throttled, isThrottled := errors.AsType[kafka.ThrottledError](err)
		switch {
		case isThrottled && time.Since(since)+throttled.Wait < throttleTimeout: // an empty step tells the user
			next.step.Throttled, next.pause = true, throttled.Wait
			return next
		case isThrottled, !usererr.Unavailable.Is(err), time.Since(since) > failoverTimeout, !pace.Sleep(ctx, 200*time.Millisecond):
			next.err = err
			return next
		}
	}
}

func (s scanRun) fetchInto(ctx context.Context, r PartitionRange, next *piece) (err error) {
	next.chunk, err = s.Client.Fetch(ctx, r.Partition, r.Start, kafka.MaxFetchBytes)
	switch {
	case errors.Is(err, kafka.ErrOutOfRange):
		state, err := s.Client.Read(ctx, offsets.Query{Topics: []string{r.Topic}})
		if err != nil {
			return err
		}
		next.step.Next = r.Clamp(state.Log(r.Partition).Watermarks.Value.Start)
		next.step.Deleted = next.step.Next - r.Start
	case err != nil:
		return err
	default:
		next.step.Next = min(next.chunk.Next, r.End)
	}
	if next.step.Next == r.Start { // a new leader's end may trail the old one's for a moment
		return usererr.Unavailable.Errorf("%s gives nothing from offset %s on.", r.Partition, human.Number(r.Start))
	}
	return nil
}

// read searches a piece, which covers a range. It hands over its steps, or its error, once before is closed.
func (s scanRun) read(ctx context.Context, r PartitionRange, p piece, before <-chan struct{}) error {
	for step, err := p.step, p.err; ; r.Start = step.Next {
		if err == nil && p.chunk != nil {
			err = s.inTurn(ctx, func() (err error) { step, err = s.search(ctx, r, p.chunk); return err })
			step.Throttled = p.step.Throttled
			if step.Next == r.End {
				p.chunk.Release()
			}
		}
		select {
		case <-before:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		select {
		case s.steps <- step:
		case <-ctx.Done():
			return ctx.Err()
		}
		if step.Next == r.End {
			return nil
		}
	}
}

func (s Scan) inTurn(ctx context.Context, work func() error) error {
	if s.Turns != nil {
		if err := s.Turns.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.Turns.Release(1)
	}
	return work()
}

// search looks through a range that a chunk covers. It stops early once it has enough matches for a step.
func (s Scan) search(ctx context.Context, r PartitionRange, chunk *kafka.Chunk) (Step, error) {
	step, room := Step{Partition: r.ID, Next: r.Start}, cmp.Or(s.StepBytes, stepBytes)
	var batchMayMatch bool
	var key, value record.Decoded
	quick := s.Decoder.Only(s.Match.Members())
	chunk.SkipTo(r.Start)
	for rec, err := range chunk.RecordsByBatch(func(unpacked []byte) { batchMayMatch = s.Match.MayMatch(unpacked) }) {
		switch {
		case err != nil && step.Next == r.Start:
			return step, err
		case err != nil: // the matches so far are handed over first, and the next step meets the error again
			return step, nil
		case rec.Offset >= r.End || room < 0:
			step.Next = min(rec.Offset, r.End)
			return step, nil
		}
		step.Next = rec.Offset + 1
		if rec.Txn == record.TxnAborted && !s.WithAborted {
			continue
		}
		plain := s.Decoder.IsPlain(r.Topic, rec)
		if plain && !batchMayMatch && s.Match.SeesAllOf(rec) { // nearly every record of a search for something rare
			continue
		}
		if ctx.Err() != nil {
			return step, ctx.Err()
		}
		key, value = quick.Decode(ctx, r.Topic, rec)
		if cause := s.Match.Unsearched(rec, &key, &value); cause != "" && (s.Decoder != nil || rec.Omitted != "") {
			step.Undecoded, step.UndecodedCause = append(step.Undecoded, rec.Offset), cmp.Or(step.UndecodedCause, cause)
			room -= 8
		}
		if (batchMayMatch || !plain) && s.Match.Match(key.Or(rec.Key), value.Or(rec.Value), rec.Headers) {
			if rec.Size() > smallPageBytes {
				if err := s.Admission.ask(); err != nil {
					return step, err
				}
			}
			if quick != s.Decoder {
				key, value = s.Decoder.Decode(ctx, r.Topic, rec)
			}
			match := record.Entry{Record: rec.CloneWithin(pageBytes), Partition: r.ID}
			if !match.Bare {
				match.DecodedKey, match.DecodedValue = key, value
			}
			step.Matches = append(step.Matches, match)
			room -= match.Size() + len(key.JSON) + len(value.JSON) + entryOverhead
		}
	}
	step.Next = r.End
	return step, nil
}
