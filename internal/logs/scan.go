package logs

import (
	"context"
	"errors"
	"iter"
	"time"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/human"
	"tidemark/internal/serde"
	"tidemark/internal/usererr"
	"tidemark/kafka"
	"tidemark/offsets"
	"tidemark/offsets/record"
)

const (
	entryOverhead   = 200              // bytes that a match takes, beside its key, value and headers
	scanReaders     = 4                // partitions that one scan reads at once
	failoverTimeout = 30 * time.Second // how long a scan waits for a partition to have a leader again
)

// Scan looks through ranges of a topic. It holds one chunk and one decompressed batch for each of its readers, whatever their length.
type Scan struct {
	Client      *kafka.Client
	Decoder     *serde.Decoder
	Match       Matcher
	WithAborted bool
}

// Step is how far a scan has come on one partition, with the matches since its last step there.
type Step struct {
	Partition int32
	Matches   []record.Entry
	Next      int64
	Undecoded int   // records that were searched raw, because they could not be decoded
	Deleted   int64 // offsets that retention took before they were searched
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
		step, err := s.step(ctx, r)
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
	step, size := Step{Partition: r.ID, Next: r.Start}, 0
	for rec, err := range chunk.Records() {
		switch {
		case err != nil && step.Next == r.Start:
			return step, err
		case err != nil: // the matches so far are handed over first, and the next step meets the error again
			return step, nil
		case rec.Offset >= r.End || size > pageBytes || ctx.Err() != nil:
			step.Next = min(rec.Offset, r.End)
			return step, nil
		}
		step.Next = rec.Offset + 1
		if rec.Txn == record.TxnAborted && !s.WithAborted {
			continue
		}
		if s.Decoder.IsPlain(r.Topic, rec) && !s.Match(rec.Key, rec.Value, rec.Headers) {
			continue
		}
		key, value := s.Decoder.Decode(ctx, r.Topic, rec)
		if key.Problem != "" || value.Problem != "" {
			step.Undecoded++
		}
		if s.Match(key.Or(rec.Key), value.Or(rec.Value), rec.Headers) {
			step.Matches = append(step.Matches, record.Entry{Record: rec.Clone(), Partition: r.ID, DecodedKey: key, DecodedValue: value})
			size += sizeOf(rec) + len(key.JSON) + len(value.JSON) + entryOverhead
		}
	}
	step.Next = min(chunk.Next, r.End)
	return step, nil
}
