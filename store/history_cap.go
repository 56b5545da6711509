package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets/history"
)

// DropChunks drops chunks. It fails while a backup is reading them.
func (s *Store) DropChunks(ctx context.Context, chunks []history.Chunk) error {
	return s.writeHistory(ctx, func(tx pgx.Tx) error {
		for _, chunk := range chunks {
			drop := fmt.Sprintf(`DROP TABLE IF EXISTS %s; DELETE FROM history_chunks WHERE id = %d`, chunkTable(chunk.ID), chunk.ID)
			if _, err := tx.Exec(ctx, drop); err != nil {
				return err
			}
		}
		return nil
	})
}

// ForgetSeriesBeforeHistory forgets the series that ended before the oldest chunk.
func (s *Store) ForgetSeriesBeforeHistory(ctx context.Context, cluster string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM history_series WHERE cluster = $1
		AND ended_at < coalesce((SELECT min(first_at) FROM history_chunks WHERE cluster = $1), 'infinity')`, cluster)
	return wrap("forgetting ended series", err)
}

// ForgetSeries forgets series that have ended. Their samples go with their chunks.
func (s *Store) ForgetSeries(ctx context.Context, ids []int32) error {
	for some := range slices.Chunk(ids, 50_000) {
		if _, err := s.pool.Exec(ctx, `DELETE FROM history_series WHERE id = ANY($1) AND ended_at IS NOT NULL`, some); err != nil {
			return wrap("forgetting ended series", err)
		}
	}
	if len(ids) < 1000 {
		return nil
	}
	// At this pace, the room is needed again before autovacuum comes round.
	_, err := s.pool.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) history_series`)
	return wrap("forgetting ended series", err)
}

// CatalogBytes estimates what the names of a cluster's series and cut groups take. Each is in its table and in two indexes.
func (s *Store) CatalogBytes(ctx context.Context, cluster string) (size int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(sum(bytes), 0) FROM (
		SELECT 200 + 3 * (octet_length(group_name) + octet_length(topic)) AS bytes FROM history_series WHERE cluster = $1
		UNION ALL SELECT 100 + 2 * octet_length(group_name) FROM history_cuts JOIN history_chunks ON id = chunk WHERE cluster = $1
	) each_row`, cluster).Scan(&size)
	return size, wrap("measuring the history", err)
}

// HistoryCuts tells what the history that is still kept lacks of a group.
func (s *Store) HistoryCuts(ctx context.Context, cluster, group string) (cuts history.Cuts, err error) {
	err = s.pool.QueryRow(ctx, `SELECT min(cut.first_at) FILTER (WHERE tier <> $3), min(cut.first_at) FILTER (WHERE tier = $3)
		FROM history_cuts cut JOIN history_chunks ON id = chunk WHERE cluster = $1 AND group_name = $2`, cluster, group, history.Kept,
	).Scan((*zeronull.Timestamptz)(&cuts.Metadata), (*zeronull.Timestamptz)(&cuts.Moves))
	return cuts, wrap("reading the history", err)
}
