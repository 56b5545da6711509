package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets"
	"tidemark/offsets/change"
	"tidemark/offsets/history"
)

// HistoryWriter appends to one cluster's history. It is of no use after an error, except one from Drop.
type HistoryWriter struct {
	Catalog Catalog
	Chunks  history.Chunks
	Head    time.Time      // the read that was written last
	Held    []change.Event // the jumps that were held back when the writer was made

	store   *Store
	cluster string
	ids     map[history.Series]int32
	held    map[heldKey]bool
}

// NewHistoryWriter goes on with a cluster's history.
func (s *Store) NewHistoryWriter(ctx context.Context, cluster string) (w *HistoryWriter, err error) {
	w = &HistoryWriter{store: s, cluster: cluster, ids: map[history.Series]int32{}, held: map[heldKey]bool{}}
	err = s.pool.QueryRow(ctx,
		`SELECT (SELECT read_at FROM history_heads WHERE cluster = $1)`, cluster,
	).Scan((*zeronull.Timestamptz)(&w.Head))
	if err != nil {
		return nil, wrap("reading the history", err)
	}
	if w.Held, err = s.HeldJumps(ctx, cluster); err != nil {
		return nil, err
	}
	for i := range w.Held {
		w.held[keyOf(&w.Held[i])] = true
	}
	if w.Chunks, err = s.Chunks(ctx, cluster); err != nil {
		return nil, err
	}
	w.Catalog, err = s.Catalog(ctx, cluster, nil)
	for id, entry := range w.Catalog {
		w.ids[entry.Series] = id
	}
	return w, err
}

// ChunkFor returns the tier's chunk that a sample at a time goes into, or nil if that starts a new one.
func (w *HistoryWriter) ChunkFor(tier history.Tier, at time.Time) *history.Chunk {
	i := slices.IndexFunc(w.Chunks, func(c history.Chunk) bool {
		return c.Tier == tier && tier.ChunkStart(c.First).Equal(tier.ChunkStart(at))
	})
	if i < 0 {
		return nil
	}
	return &w.Chunks[i]
}

// WriteBatch stores a read's samples together with its events and the jumps that are held back, so that none is stored without the others.
func (w *HistoryWriter) WriteBatch(ctx context.Context, read *history.Read, samples *history.WriteBatch, held []change.Event) error {
	return w.write(ctx, func(tx pgx.Tx) error {
		if err := w.moveHead(ctx, tx, read.To); err != nil {
			return err
		}
		if err := w.saveHeld(ctx, tx, held); err != nil {
			return err
		}
		if err := w.catalogue(ctx, tx, samples); err != nil {
			return err
		}
		if err := w.insert(ctx, tx, history.EveryRead, samples.Rows); err != nil {
			return err
		}
		if err := w.insert(ctx, tx, history.Kept, samples.Kept); err != nil {
			return err
		}
		for _, event := range samples.Events {
			if err := appendEntry(ctx, tx, event.Entry(w.cluster, read.ClusterID), event.Moves); err != nil {
				return err
			}
		}
		return nil
	})
}

// moveHead fails for a leader that has been replaced, and does not know it yet.
func (w *HistoryWriter) moveHead(ctx context.Context, tx pgx.Tx, to time.Time) error {
	moved, err := tx.Exec(ctx, `INSERT INTO history_heads VALUES ($1, $3)
		ON CONFLICT (cluster) DO UPDATE SET read_at = $3 WHERE history_heads.read_at = $2`, w.cluster, w.Head, to)
	if err == nil && moved.RowsAffected() == 0 {
		return errOtherWriter
	}
	w.Head = to
	return err
}

// WriteDownsampled stores one step of a thinned tier.
func (w *HistoryWriter) WriteDownsampled(ctx context.Context, tier history.Tier, rows []history.Row) error {
	return w.write(ctx, func(tx pgx.Tx) error { return w.insert(ctx, tx, tier, rows) })
}

// write does not wait for the disk, unless it appends an audit entry. What a crash of PostgreSQL loses is a gap.
func (w *HistoryWriter) write(ctx context.Context, work func(pgx.Tx) error) error {
	return wrap("writing the history", w.store.transact(ctx, `SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = '2s'`, work))
}

// catalogue adds the batch's new series, and notes those that end or begin again.
func (w *HistoryWriter) catalogue(ctx context.Context, tx pgx.Tx, samples *history.WriteBatch) error {
	ends := make(map[history.Series]bool, len(samples.Ended))
	for _, series := range samples.Ended {
		ends[series] = true
	}
	var batch pgx.Batch
	for _, row := range samples.Rows {
		entry := CatalogEntry{Series: row.Series}
		if ends[row.Series] {
			entry.Ended = row.At
		}
		if id, known := w.ids[row.Series]; known && w.Catalog[id].Ended.Equal(entry.Ended) {
			continue
		}
		batch.Queue(
			`INSERT INTO history_series (cluster, kind, group_name, topic, topic_id, cluster_id, ended_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (cluster, kind, group_name, topic, topic_id, cluster_id) DO UPDATE SET ended_at = excluded.ended_at RETURNING id`,
			w.cluster, entry.Kind, entry.Group, entry.Topic, entry.TopicID, entry.ClusterID,
			offsets.Maybe[time.Time]{Value: row.At, Known: ends[row.Series]}.Pointer(),
		).QueryRow(func(added pgx.Row) error {
			var id int32
			err := added.Scan(&id)
			w.ids[entry.Series], w.Catalog[id] = id, entry
			return err
		})
	}
	if batch.Len() > 1000 { // without statistics, a search for vanished groups reads every series
		batch.Queue(`ANALYZE (SKIP_LOCKED) history_series`)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

var errOtherWriter = errors.New("another process has written to it")

// insert adds rows to the tier's chunk for the newest of them.
func (w *HistoryWriter) insert(ctx context.Context, tx pgx.Tx, tier history.Tier, rows []history.Row) error {
	if len(rows) == 0 {
		return nil
	}
	byTime := func(a, b history.Row) int { return a.At.Compare(b.At) }
	first, last := slices.MinFunc(rows, byTime).At, slices.MaxFunc(rows, byTime).At
	chunk := w.ChunkFor(tier, last)
	if chunk == nil {
		if err := w.addChunk(ctx, tx, tier, last); err != nil {
			return err
		}
		chunk = w.ChunkFor(tier, last)
	}
	err := tx.QueryRow(ctx,
		`UPDATE history_chunks SET first_at = least(first_at, $3), last_at = greatest(last_at, $4) WHERE id = $1 AND last_at = $2
		RETURNING last_at`, chunk.ID, chunk.Last, first, last,
	).Scan(&chunk.Last)
	if errors.Is(err, pgx.ErrNoRows) {
		return errOtherWriter
	} else if err != nil {
		return err
	}
	_, err = tx.CopyFrom(
		ctx, pgx.Identifier{chunkTable(chunk.ID)}, []string{"at", "chunk", "series", "data"},
		pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
			return []any{rows[i].At, chunk.ID, w.ids[rows[i].Series], rows[i].Data}, nil
		}),
	)
	return err
}

func (w *HistoryWriter) addChunk(ctx context.Context, tx pgx.Tx, tier history.Tier, at time.Time) error {
	chunk := history.Chunk{Tier: tier, First: at, Last: at}
	err := tx.QueryRow(ctx,
		`INSERT INTO history_chunks (cluster, tier, starts, first_at, last_at) VALUES ($1, $2, $3, $4, $4) RETURNING id`,
		w.cluster, tier, tier.ChunkStart(at), at,
	).Scan(&chunk.ID)
	if err != nil {
		return err
	}
	w.Chunks = append(w.Chunks, chunk)
	slices.SortStableFunc(w.Chunks, func(a, b history.Chunk) int { return a.First.Compare(b.First) })
	// Unlike CREATE TABLE ... PARTITION OF, attaching does not wait for a backup that is running.
	_, err = tx.Exec(ctx, fmt.Sprintf(
		`CREATE TABLE %s (LIKE history); ALTER TABLE history ATTACH PARTITION %[1]s FOR VALUES IN (%d)`, chunkTable(chunk.ID), chunk.ID,
	))
	return err
}

// Drop drops chunks, and forgets the series that ended before all that is left. It fails while a backup is reading them.
func (w *HistoryWriter) Drop(ctx context.Context, chunks []history.Chunk) error {
	var forgotten []int32
	err := w.write(ctx, func(tx pgx.Tx) (err error) {
		for _, chunk := range chunks {
			drop := fmt.Sprintf(`DROP TABLE %s; DELETE FROM history_chunks WHERE id = %d`, chunkTable(chunk.ID), chunk.ID)
			if _, err := tx.Exec(ctx, drop); err != nil {
				return err
			}
		}
		rows, _ := tx.Query(ctx, `DELETE FROM history_series WHERE cluster = $1
			AND ended_at < coalesce((SELECT min(first_at) FROM history_chunks WHERE cluster = $1), 'infinity') RETURNING id`, w.cluster)
		forgotten, err = pgx.CollectRows(rows, pgx.RowTo[int32])
		return err
	})
	if err != nil {
		return err
	}
	for _, chunk := range chunks {
		w.Chunks = slices.DeleteFunc(w.Chunks, func(c history.Chunk) bool { return c.ID == chunk.ID })
	}
	for _, id := range forgotten {
		delete(w.ids, w.Catalog[id].Series)
		delete(w.Catalog, id)
	}
	return nil
}

// TruncateAfter deletes the samples after a time from the chunks that a sample at that time would go into. Later chunks stay
// until their turn comes, so that a clock which is slow for a moment costs little of the true history.
func (w *HistoryWriter) TruncateAfter(ctx context.Context, at time.Time) (err error) {
	ahead := w.Chunks.Ahead(at)
	if len(ahead) == 0 {
		return nil
	}
	err = w.write(ctx, func(tx pgx.Tx) error {
		var batch pgx.Batch
		for _, chunk := range ahead {
			table := chunkTable(chunk.ID)
			if chunk.First.After(at) {
				batch.Queue(`DELETE FROM history_chunks WHERE id = $1`, chunk.ID)
				batch.Queue(`DROP TABLE ` + table)
			} else {
				batch.Queue(`DELETE FROM `+table+` WHERE at > $1`, at)
				batch.Queue(`UPDATE history_chunks SET last_at = (SELECT max(at) FROM `+table+`) WHERE id = $1`, chunk.ID)
			}
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
	if err == nil {
		w.Chunks, err = w.store.Chunks(ctx, w.cluster)
	}
	return err
}
