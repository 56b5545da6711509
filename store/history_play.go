package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/internal/usererr"
	"tidemark/offsets/history"
)

// leadInSeries is how many series are brought up to a range's start by one query, so that PostgreSQL sorts their rows in memory.
const leadInSeries = 256

// playback reads the samples of some series.
type playback struct {
	store    *Store
	ids      []int32                    // ascending
	decoders map[int32]*history.Decoder // by chunk
}

// Play hands over the samples of some series within some ranges of chunks, oldest first.
// Those with which a range opens come before the rest, in no order.
func (s *Store) Play(ctx context.Context, catalog Catalog, ranges []history.ChunkRange, play func(history.Decoded) error) error {
	p := &playback{s, slices.Sorted(maps.Keys(catalog)), map[int32]*history.Decoder{}}
	var stretches []stretch
	for _, r := range ranges {
		for i, chunk := range r.Chunks {
			p.decoders[chunk.ID] = history.NewDecoder(func(id int32) history.Series { return catalog[id].Series })
			if err := p.leadIn(ctx, chunk, r, i == 0 && r.Opens, play); err != nil {
				return err
			}
			if r.To.After(r.From) {
				stretches = append(stretches, stretch{chunk.ID, r.From, r.To})
			}
		}
	}
	return p.decode(ctx, p.ids, stretches, play)
}

// leadIn decodes a chunk up to a range's start, since each sample is stored as it differs from the one before.
func (p *playback) leadIn(
	ctx context.Context, chunk history.Chunk, r history.ChunkRange, opens bool, play func(history.Decoded) error,
) error {
	if chunk.Tier == history.Kept || chunk.First.After(r.From) {
		return nil
	}
	decoder := p.decoders[chunk.ID]
	for ids := range slices.Chunk(p.ids, leadInSeries) {
		if err := p.decode(ctx, ids, []stretch{{chunk: chunk.ID, to: r.From}}, nil); err != nil {
			return err
		}
		if !opens {
			continue
		}
		for _, id := range ids {
			if err := decoder.PlayLatest(id, play); err != nil {
				return err
			}
		}
		if !r.To.After(r.From) {
			decoder.Forget()
		}
	}
	return nil
}

// stretch is the rows of a chunk after one time, up to and including another.
type stretch struct {
	chunk    int32
	from, to time.Time
}

// decode names the chunks' own tables, which spares the planner the partitions that play no part.
func (p *playback) decode(ctx context.Context, ids []int32, stretches []stretch, play func(history.Decoded) error) error {
	if len(stretches) == 0 {
		return nil
	}
	var parts []string
	args := []any{pgx.QueryExecModeDescribeExec, history.Keys(ids)}
	for i, s := range stretches {
		args = append(args, s.from, s.to)
		parts = append(parts, fmt.Sprintf(
			`SELECT at, chunk, series, data FROM %s WHERE series = key AND at > $%d AND at <= $%d`, chunkTable(s.chunk), 2*i+2, 2*i+3,
		))
	}
	// OFFSET 0 keeps it an index scan for each key. A young chunk has no statistics to plan by.
	rows, _ := p.store.pool.Query(ctx, `SELECT at, chunk, series, data FROM unnest($1::integer[]) key,
		LATERAL (`+strings.Join(parts, " UNION ALL ")+` OFFSET 0) samples ORDER BY at`, args...)
	var row history.Row
	var chunk int32
	_, err := pgx.ForEachRow(rows, []any{&row.At, &chunk, &row.Key, (*pgtype.DriverBytes)(&row.Data)}, func() error {
		return p.decoders[chunk].Decode(row, ids, play)
	})
	return wrapHistoryRead(err)
}

func wrapHistoryRead(err error) error {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42P01" { // undefined_table
		return usererr.Conflict.Errorf("Old history was dropped while it was being read. Try again.")
	}
	return wrap("reading the history", err)
}
