package records

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"tidemark/internal/backend"
	"tidemark/internal/logs"
	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/record"
	"tidemark/offsets/reset"
)

// peekBytes is the size of the largest record whose value Peek shows.
const peekBytes = 2 << 20

// Peek reads the first record of each query, as far as that can be done within backend.OptionalTimeout. A nil query is passed over.
func Peek(ctx context.Context, cluster *backend.Cluster, queries []*logs.Query) []record.First {
	ctx, cancel := context.WithTimeout(ctx, backend.OptionalTimeout)
	defer cancel()
	firsts := make([]record.First, len(queries))
	var topics []string
	for _, q := range queries {
		if q != nil {
			topics = append(topics, q.Partition.Topic)
		}
	}
	decoder, err := decoderOf(ctx, cluster, slices.Compact(topics))
	if err != nil {
		return firsts // as unread, and not in a format other than the chosen one
	}
	var readers errgroup.Group
	readers.SetLimit(8)
	for i, q := range queries {
		if q == nil || ctx.Err() != nil {
			continue
		}
		readers.Go(func() error {
			first := *q
			first.RecordBytes = peekBytes
			page, err := logs.Read(ctx, cluster.Kafka, first)
			firsts[i].Read = err == nil && page.Next >= q.Range.End
			if len(page.Records) > 0 {
				r := page.Records[0]
				_, value := decoder.Decode(ctx, q.Partition.Topic, &r)
				firsts[i] = record.First{
					Read: true, Exists: true, Offset: r.Offset, Time: r.Time, Value: r.ShowPart(&value, r.Value, 120), Txn: r.Txn,
				}
			}
			return nil
		})
	}
	_ = readers.Wait() // a record that cannot be read is left out
	return firsts
}

// firstFrom asks for the first record from an offset on. Unless told otherwise, consumers read aborted records too.
func firstFrom(p offsets.Partition, watermarks offsets.Maybe[offsets.Range], commit offsets.Maybe[offsets.Commit]) *logs.Query {
	if !watermarks.Known || !commit.Known {
		return nil
	}
	rest := offsets.Range{Start: watermarks.Value.Clamp(commit.Value.Offset), End: watermarks.Value.End}
	return &logs.Query{Partition: p, Range: rest, Limit: 1, WithAborted: true}
}

// FirstRecords reads the first record after each move.
func (s Service) FirstRecords(ctx context.Context, moves []reset.Move) []record.First {
	queries := make([]*logs.Query, len(moves))
	for i := range moves {
		if s.caller.Rights.OnTopic(access.Reader, moves[i].Topic) {
			queries[i] = firstFrom(moves[i].Partition, moves[i].Watermarks, moves[i].To)
		}
	}
	return Peek(ctx, s.cluster, queries)
}
