package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets"
	"tidemark/offsets/history"
)

// HistoryWriter appends to one cluster's history. It is of no use after an error.
type HistoryWriter struct {
	Catalog Catalog
	Chunks  history.Chunks

	store   *Store
	cluster string
	ids     map[history.Series]int32
}

// NewHistoryWriter goes on with a cluster's history.
func (s *Store) NewHistoryWriter(ctx context.Context, cluster string) (w *HistoryWriter, err error) {
	w = &HistoryWriter{store: s, cluster: cluster, ids: map[history.Series]int32{}}
	if w.Chunks, err = s.Chunks(ctx, cluster); err != nil {
		return nil, err
	}
	w.Catalog, err = s.Catalog(ctx, cluster, nil)
	for id, entry := range w.Catalog {
		w.ids[entry.Series] = id
	}
	return w, err
}

// StartsChunk reports whether a tier has no chunk yet for a time.
func (w *HistoryWriter) StartsChunk(tier history.Tier, at time.Time) bool {
	return w.chunkFor(tier, at) == nil
}

func (w *HistoryWriter) chunkFor(tier history.Tier, at time.Time) *history.Chunk {
	i := slices.IndexFunc(w.Chunks, func(c history.Chunk) bool {
		return c.Tier == tier && tier.ChunkStart(c.First).Equal(tier.ChunkStart(at))
	})
	if i < 0 {
		return nil
	}
	return &w.Chunks[i]
}

// WritePage stores a read's samples together with its events, so that neither is stored without the other.
func (w *HistoryWriter) WritePage(ctx context.Context, clusterID string, page *history.Page) error {
	return w.write(ctx, func(tx pgx.Tx) error {
		if err := w.catalogue(ctx, tx, page); err != nil {
			return err
		}
		if err := w.insert(ctx, tx, history.EveryRead, page.Rows); err != nil {
			return err
		}
		if err := w.insert(ctx, tx, history.Kept, page.Kept); err != nil {
			return err
		}
		for _, event := range page.Events {
			if err := appendEntry(ctx, tx, event.Entry(w.cluster, clusterID), event.Moves); err != nil {
				return err
			}
		}
		return nil
	})
}

// WriteThinned stores one step of a thinned tier.
func (w *HistoryWriter) WriteThinned(ctx context.Context, tier history.Tier, rows []history.Row) error {
	return w.write(ctx, func(tx pgx.Tx) error { return w.insert(ctx, tx, tier, rows) })
}

// write does not wait for the disk. What a crash of PostgreSQL loses is a gap, and its events are found again.
func (w *HistoryWriter) write(ctx context.Context, work func(pgx.Tx) error) error {
	const begin = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = '2s'`
	return failure("writing the history", pgx.BeginTxFunc(ctx, w.store.pool, pgx.TxOptions{BeginQuery: begin}, work))
}

// catalogue adds the page's new series, and notes those that end or begin again.
func (w *HistoryWriter) catalogue(ctx context.Context, tx pgx.Tx, page *history.Page) error {
	ends := make(map[history.Series]bool, len(page.Ended))
	for _, series := range page.Ended {
		ends[series] = true
	}
	var batch pgx.Batch
	for _, row := range page.Rows {
		entry := CatalogEntry{Series: row.Series}
		if ends[row.Series] {
			entry.Ended = row.At
		}
		if id, known := w.ids[row.Series]; known && w.Catalog[id].Ended.Equal(entry.Ended) {
			continue
		}
		batch.Queue(`INSERT INTO history_series (cluster, kind, group_name, topic, topic_id, cluster_id, ended_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
			ON CONFLICT (cluster, kind, group_name, topic, topic_id, cluster_id) DO UPDATE SET ended_at = excluded.ended_at RETURNING id`,
			w.cluster, entry.Kind, entry.Group, entry.Topic, entry.TopicID, entry.ClusterID, offsets.Maybe[time.Time]{Value: row.At, Known: ends[row.Series]}.Pointer(),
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
	chunk := w.chunkFor(tier, last)
	if chunk == nil {
		if err := w.addChunk(ctx, tx, tier, last); err != nil {
			return err
		}
		chunk = &w.Chunks[len(w.Chunks)-1]
	}
	// A leader that has been replaced, and does not know it yet, fails here.
	err := tx.QueryRow(ctx, `UPDATE history_chunks SET first_at = least(first_at, $3), last_at = greatest(last_at, $4) WHERE id = $1 AND last_at = $2
		RETURNING last_at`, chunk.ID, chunk.Last, first, last).Scan(&chunk.Last)
	if errors.Is(err, pgx.ErrNoRows) {
		return errOtherWriter
	} else if err != nil {
		return err
	}
	_, err = tx.CopyFrom(ctx, pgx.Identifier{chunkTable(chunk.ID)}, []string{"at", "chunk", "series", "data"}, pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) {
		return []any{rows[i].At, chunk.ID, w.ids[rows[i].Series], rows[i].Data}, nil
	}))
	return err
}

func (w *HistoryWriter) addChunk(ctx context.Context, tx pgx.Tx, tier history.Tier, at time.Time) error {
	chunk := history.Chunk{Tier: tier, First: at, Last: at}
	err := tx.QueryRow(ctx, `INSERT INTO history_chunks (cluster, tier, starts, first_at, last_at) VALUES ($1, $2, $3, $4, $4) RETURNING id`,
		w.cluster, tier, tier.ChunkStart(at), at).Scan(&chunk.ID)
	if err != nil {
		return err
	}
	w.Chunks = append(w.Chunks, chunk)
	// Unlike CREATE TABLE ... PARTITION OF, attaching does not wait for a backup that is running.
	_, err = tx.Exec(ctx, fmt.Sprintf(`CREATE TABLE %s (LIKE history); ALTER TABLE history ATTACH PARTITION %[1]s FOR VALUES IN (%d)`, chunkTable(chunk.ID), chunk.ID))
	return err
}

// Drop drops chunks, and forgets the series that ended before all that is left.
func (w *HistoryWriter) Drop(ctx context.Context, chunks []history.Chunk) error {
	return w.write(ctx, func(tx pgx.Tx) error {
		for _, chunk := range chunks {
			if _, err := tx.Exec(ctx, fmt.Sprintf(`DROP TABLE %s; DELETE FROM history_chunks WHERE id = %d`, chunkTable(chunk.ID), chunk.ID)); err != nil {
				return err
			}
			w.Chunks = slices.DeleteFunc(w.Chunks, func(c history.Chunk) bool { return c.ID == chunk.ID })
		}
		rows, _ := tx.Query(ctx, `DELETE FROM history_series WHERE cluster = $1
			AND ended_at < coalesce((SELECT min(first_at) FROM history_chunks WHERE cluster = $1), 'infinity') RETURNING id`, w.cluster)
		forgotten, err := pgx.CollectRows(rows, pgx.RowTo[int32])
		for _, id := range forgotten {
			delete(w.ids, w.Catalog[id].Series)
			delete(w.Catalog, id)
		}
		return err
	})
}
