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
	"tidemark/internal/serde"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/match"
	"tidemark/offsets/record"
)

const (
	entryOverhead   = 200              // bytes that a match takes, beside its key, value and headers
	scanReaders     = 4                // partitions that one scan reads at once
	failoverTimeout = 30 * time.Second // how long a scan waits for a partition to have a leader again
)

// MatchAll is the matcher that takes every record.
var MatchAll match.Matcher

// Scan looks through ranges of a topic. It holds one chunk and one decompressed batch for each of its readers, whatever their length.
type Scan struct {
	Client      *kafka.Client
	Decoder     *serde.Decoder // nil to search records raw
	Match       match.Matcher
	WithAborted bool

	// Turns, if set, limits how many chunks are read at once by the scans that share it. None is held while a step waits to be taken.
	Turns     *semaphore.Weighted
	StepBytes int // of matches, after which a step ends; 0 for as many as a page holds
}

// Step is how far a scan has come on one partition, with the matches since its last step there.
type Step struct {
	Partition      int32
	Matches        []record.Entry
	Next           int64
	Undecoded      []int64 // the offsets of records that were searched raw, because they could not be decoded
	UndecodedCause string  // of the first of those
	Deleted        int64   // offsets that retention took before they were searched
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
			readers, ctx := errgroup.WithContext(ctx)
			readers.SetLimit(scanReaders)
			for _, r := range ranges {
				readers.Go(func() error { return s.scan(ctx, r, steps) })
			}
			failure = readers.Wait()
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

func (s Scan) scan(ctx context.Context, r PartitionRange, steps chan<- Step) error {
	for advanced := time.Now(); r.Start < r.End; {
		step, err := s.stepInTurn(ctx, r)
		if err == nil && step.Next == r.Start { // a new leader's end may trail the old one's for a moment
			err = usererr.Unavailable.Errorf("%s gives nothing from offset %s on.", r.Partition, human.Number(r.Start))
		}
		out, retry := steps, (<-chan time.Time)(nil)
		if err != nil {
			out, retry = nil, time.After(200*time.Millisecond)
			if !usererr.Unavailable.Is(err) || time.Since(advanced) > failoverTimeout {
				return err
			}
		}
		select {
		case out <- step:
			r.Start, advanced = step.Next, time.Now()
		case <-retry:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s Scan) stepInTurn(ctx context.Context, r PartitionRange) (Step, error) {
	if s.Turns != nil {
		if err := s.Turns.Acquire(ctx, 1); err != nil {
			return Step{}, err
		}
		defer s.Turns.Release(1)
	}
	return s.step(ctx, r)
}

func (s Scan) step(ctx context.Context, r PartitionRange) (Step, error) {
	step := Step{Partition: r.ID, Next: r.Start}
	chunk, err := s.Client.Fetch(ctx, r.Partition, r.Start, kafka.MaxFetchBytes)
	if errors.Is(err, kafka.ErrOutOfRange) {
		state, err := s.Client.Read(ctx, offsets.Query{Topics: []string{r.Topic}})
		if err == nil {
			step.Next = r.Clamp(state.Log(r.Partition).Watermarks.Value.Start)
		}
		step.Deleted = step.Next - r.Start
		return step, err
	} else if err != nil {
		return step, err
	}
	return s.search(ctx, r, chunk)
}

// search looks through a chunk. It stops early once it has a page of matches.
func (s Scan) search(ctx context.Context, r PartitionRange, chunk *kafka.Chunk) (Step, error) {
	step, room := Step{Partition: r.ID, Next: r.Start}, cmp.Or(s.StepBytes, pageBytes)
	var batchMayMatch bool
	for rec, err := range chunk.RecordsByBatch(func(unpacked []byte) { batchMayMatch = s.Match.MayMatch(unpacked) }) {
		switch {
		case err != nil && step.Next == r.Start:
			return step, err
		case err != nil: // the matches so far are handed over first, and the next step meets the error again
			return step, nil
		case rec.Offset >= r.End || room < 0 || ctx.Err() != nil:
			step.Next = min(rec.Offset, r.End)
			return step, nil
		}
		step.Next = rec.Offset + 1
		if rec.Txn == record.TxnAborted && !s.WithAborted {
			continue
		}
		var key, value record.Decoded
		plain := s.Decoder.IsPlain(r.Topic, rec)
		if !plain {
			key, value = s.Decoder.Decode(ctx, r.Topic, rec)
		}
		if cause := s.Match.Unsearched(rec, &key, &value); cause != "" && s.Decoder != nil {
			step.Undecoded, step.UndecodedCause = append(step.Undecoded, rec.Offset), cmp.Or(step.UndecodedCause, cause)
		}
		if (batchMayMatch || !plain) && s.Match.Match(key.Or(rec.Key), value.Or(rec.Value), rec.Headers) {
			step.Matches = append(step.Matches, record.Entry{Record: rec.Clone(), Partition: r.ID, DecodedKey: key, DecodedValue: value})
			room -= sizeOf(rec) + len(key.JSON) + len(value.JSON) + entryOverhead
		}
	}
	step.Next = min(chunk.Next, r.End)
	return step, nil
}
