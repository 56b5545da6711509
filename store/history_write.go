package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets/change"
	"tidemark/offsets/history"
)

// HistoryWriter appends to one cluster's history. It is of no use after an error.
type HistoryWriter struct {
	Chunks history.Chunks
	Head   time.Time      // the read that was written last
	Held   []change.Event // the jumps that were held back when the writer was made

	store    *Store
	cluster  string
	limits   history.Limits
	live     map[history.Series]liveSeries
	encoders map[history.Tier]chunkEncoder
	held     map[heldKey]bool
}

// liveSeries is a series that has not ended.
type liveSeries struct {
	id    int32
	began int64 // in seconds; 0 if that was before the writer was made
}

// chunkEncoder encodes for the chunk of a tier that was last written to.
type chunkEncoder struct {
	*history.Encoder
	chunk int32
}

// NewHistoryWriter goes on with a cluster's history, of which the catalog has all the series.
func (s *Store) NewHistoryWriter(
	ctx context.Context, cluster string, catalog Catalog, limits history.Limits,
) (w *HistoryWriter, err error) {
	w = &HistoryWriter{
		store: s, cluster: cluster, limits: limits,
		live: map[history.Series]liveSeries{}, encoders: map[history.Tier]chunkEncoder{}, held: map[heldKey]bool{},
	}
	for id, entry := range catalog {
		if entry.Ended.IsZero() {
			w.live[entry.Series] = liveSeries{id: id}
		}
	}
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
	w.Chunks, err = s.Chunks(ctx, cluster)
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
// It leaves the samples as they were stored: with their series' ids, and without the metadata that was cut.
func (w *HistoryWriter) WriteBatch(ctx context.Context, read *history.Read, batch *history.WriteBatch, held []change.Event) error {
	return w.store.writeHistory(ctx, func(tx pgx.Tx) error {
		if err := w.moveHead(ctx, tx, read.To); err != nil {
			return err
		}
		if err := w.saveHeld(ctx, tx, held); err != nil {
			return err
		}
		shortLived, err := w.catalogue(ctx, tx, batch, read.To)
		if err != nil {
			return err
		}
		if err := w.insert(ctx, tx, history.EveryRead, batch.Samples, (*history.Encoder).Encode); err != nil {
			return err
		}
		encodeKept := func(e *history.Encoder, kept []history.Packed) history.Encoded { return e.EncodeKept(kept, shortLived) }
		if err := w.insert(ctx, tx, history.Kept, batch.Kept, encodeKept); err != nil {
			return err
		}
		return appendEvents(ctx, tx, w.cluster, read.ClusterID, batch.Events)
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

// WriteDownsampled stores one step of a thinned tier. It leaves the samples as WriteBatch does.
func (w *HistoryWriter) WriteDownsampled(ctx context.Context, tier history.Tier, samples []history.Packed) error {
	return w.store.writeHistory(ctx, func(tx pgx.Tx) error { return w.insert(ctx, tx, tier, samples, (*history.Encoder).Encode) })
}

// writeHistory does not wait for the disk, unless it appends an audit entry. What a crash of PostgreSQL loses is a gap.
func (s *Store) writeHistory(ctx context.Context, work func(pgx.Tx) error) error {
	return wrap("writing the history", s.transact(ctx, `SET LOCAL synchronous_commit = off; SET LOCAL lock_timeout = '2s'`, work))
}

// youngSeries is a little more than the 7 days for which Kafka keeps the commits of a group that has stopped.
const youngSeries = 8 * 24 * time.Hour

// catalogue notes the series that begin or end with a batch, and gives each sample the id of its series.
// It returns the groups that have come and gone with that.
func (w *HistoryWriter) catalogue(
	ctx context.Context, tx pgx.Tx, batch *history.WriteBatch, at time.Time,
) (shortLived map[string]bool, err error) {
	var changed []*history.Packed
	for i := range batch.Samples {
		p := &batch.Samples[i]
		_, live := w.live[p.Series]
		p.Begins = !live
		if p.Begins || p.Ends() {
			changed = append(changed, p)
		}
	}
	if err := w.saveSeries(ctx, tx, changed, at); err != nil {
		return nil, err
	}
	for _, samples := range [][]history.Packed{batch.Samples, batch.Kept} {
		for i := range samples {
			samples[i].ID = w.live[samples[i].Series].id
		}
	}
	return w.endSeries(changed, at), nil
}

// endSeries forgets the series that end with some samples. It returns the groups whose series have all ended young.
func (w *HistoryWriter) endSeries(samples []*history.Packed, at time.Time) (shortLived map[string]bool) {
	shortLived = map[string]bool{}
	var lasting []string
	for _, p := range samples {
		if !p.Ends() {
			continue
		}
		if at.Sub(time.Unix(w.live[p.Series].began, 0)) < youngSeries {
			shortLived[p.Series.Group] = true
		} else {
			lasting = append(lasting, p.Series.Group)
		}
		delete(w.live, p.Series)
	}
	for _, group := range lasting {
		delete(shortLived, group)
	}
	if len(shortLived) > 0 {
		for series := range w.live {
			delete(shortLived, series.Group)
		}
	}
	return shortLived
}

// saveSeries stores the series of some samples, which begin or end at a time. New ones get their ids in the order given.
func (w *HistoryWriter) saveSeries(ctx context.Context, tx pgx.Tx, samples []*history.Packed, at time.Time) error {
	if len(samples) == 0 {
		return nil
	}
	var kinds, groups, topics, topicIDs, clusterIDs []string
	var ends []bool
	for _, p := range samples {
		s := &p.Series
		kinds, groups, topics = append(kinds, string(s.Kind)), append(groups, s.Group), append(topics, s.Topic)
		topicIDs, clusterIDs, ends = append(topicIDs, s.TopicID), append(clusterIDs, s.ClusterID), append(ends, p.Ends())
	}
	// A series that is there already is updated apart, since an INSERT would use up an id for it.
	rows, _ := tx.Query(ctx, `WITH given AS (
			SELECT *, CASE WHEN ends THEN $2::timestamptz END AS ended, (
				SELECT id FROM history_series WHERE (cluster, kind, group_name, topic, topic_id, cluster_id) =
					($1, s.kind, s.group_name, s.topic, s.topic_id, s.cluster_id)
			) AS known
			FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::boolean[])
			WITH ORDINALITY s (kind, group_name, topic, topic_id, cluster_id, ends, place)
		), updated AS (
			UPDATE history_series h SET ended_at = ended FROM given WHERE id = known
			RETURNING id, h.kind, h.group_name, h.topic, h.topic_id, h.cluster_id
		), added AS (
			INSERT INTO history_series (cluster, kind, group_name, topic, topic_id, cluster_id, ended_at)
			SELECT $1, kind, group_name, topic, topic_id, cluster_id, ended FROM given WHERE known IS NULL ORDER BY place
			RETURNING id, kind, group_name, topic, topic_id, cluster_id
		) TABLE updated UNION ALL TABLE added`,
		pgx.QueryExecModeCacheDescribe, w.cluster, at, kinds, groups, topics, topicIDs, clusterIDs, ends)
	var id int32
	var s history.Series
	_, err := pgx.ForEachRow(rows, []any{&id, &s.Kind, &s.Group, &s.Topic, &s.TopicID, &s.ClusterID}, func() error {
		if _, live := w.live[s]; !live {
			w.live[s] = liveSeries{id, at.Unix()}
		}
		return nil
	})
	if err == nil && len(samples) > 1000 { // without statistics, a search for vanished groups reads every series
		_, err = tx.Exec(ctx, `ANALYZE (SKIP_LOCKED) history_series`)
	}
	return err
}

var errOtherWriter = errors.New("another process has written to it")

// insert adds samples to the tier's chunk for the newest of them.
func (w *HistoryWriter) insert(
	ctx context.Context, tx pgx.Tx, tier history.Tier, samples []history.Packed,
	encode func(*history.Encoder, []history.Packed) history.Encoded,
) error {
	if len(samples) == 0 {
		return nil
	}
	byTime := func(a, b history.Packed) int { return a.At().Compare(b.At()) }
	oldest, newest := slices.MinFunc(samples, byTime), slices.MaxFunc(samples, byTime)
	first, last := oldest.At(), newest.At()
	chunk := w.ChunkFor(tier, last)
	if chunk == nil {
		if err := w.addChunk(ctx, tx, tier, last); err != nil {
			return err
		}
		chunk = w.ChunkFor(tier, last)
	}
	if w.encoders[tier].chunk != chunk.ID {
		w.encoders[tier] = chunkEncoder{history.NewEncoder(w.limits.AllowanceOf(chunk)), chunk.ID}
	}
	encoder := w.encoders[tier].Encoder
	encoded := encode(encoder, samples)
	err := tx.QueryRow(ctx, `UPDATE history_chunks SET first_at = least(first_at, $3), last_at = greatest(last_at, $4), excess = $5
		WHERE id = $1 AND last_at = $2 RETURNING last_at, excess`, chunk.ID, chunk.Last, first, last, encoder.Allowance.Spent,
	).Scan(&chunk.Last, &chunk.Excess)
	if errors.Is(err, pgx.ErrNoRows) {
		return errOtherWriter
	} else if err != nil {
		return err
	}
	if len(encoded.Cut) > 0 {
		const note = `INSERT INTO history_cuts SELECT unnest($1::text[]), $2, $3 ON CONFLICT DO NOTHING`
		if _, err := tx.Exec(ctx, note, encoded.Cut, chunk.ID, last); err != nil {
			return err
		}
	}
	_, err = tx.CopyFrom(
		ctx, pgx.Identifier{chunkTable(chunk.ID)}, []string{"at", "chunk", "series", "data"},
		pgx.CopyFromSlice(len(encoded.Rows), func(i int) ([]any, error) {
			row := &encoded.Rows[i]
			return []any{row.At, chunk.ID, row.Key, row.Data}, nil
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

// TruncateAfter deletes the samples after a time from the chunks that a sample at that time would go into. Later chunks stay
// until their turn comes, so that a clock which is slow for a moment costs little of the true history.
func (w *HistoryWriter) TruncateAfter(ctx context.Context, at time.Time) (truncated bool, err error) {
	ahead := w.Chunks.Ahead(at)
	if len(ahead) == 0 {
		return false, nil
	}
	clear(w.encoders) // whose chains may go on from samples that are deleted here
	err = w.store.writeHistory(ctx, func(tx pgx.Tx) error {
		var batch pgx.Batch
		for _, chunk := range ahead {
			table := chunkTable(chunk.ID)
			if chunk.First.After(at) {
				batch.Queue(`DELETE FROM history_chunks WHERE id = $1`, chunk.ID)
				batch.Queue(`DROP TABLE ` + table)
			} else {
				batch.Queue(`DELETE FROM `+table+` WHERE at > $1`, at)
				batch.Queue(`UPDATE history_chunks SET last_at = coalesce((SELECT max(at) FROM `+table+`), first_at)
					WHERE id = $1`, chunk.ID)
			}
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
	if err == nil {
		w.Chunks, err = w.store.Chunks(ctx, w.cluster)
	}
	return true, err
}
