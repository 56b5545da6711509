package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/history"
)

// TimeIndexes returns the time indexes of some topics of a cluster, by their ids.
func (s *Store) TimeIndexes(ctx context.Context, clusterID string, topicIDs []string) (map[string]history.TimeIndex, error) {
	rows, _ := s.pool.Query(ctx, `SELECT topic_id, anchors FROM anchors WHERE cluster_id = $1 AND topic_id = ANY($2)`, clusterID, topicIDs)
	all := map[string]history.TimeIndex{}
	var id string
	var index history.TimeIndex
	_, err := pgx.ForEachRow(rows, []any{&id, &index}, func() error {
		all[id], index = index, nil
		return nil
	})
	return all, wrap("reading the time index", err)
}

// SaveTimeIndexes stores the time indexes of some topics, by their ids. Those of the cluster's deleted topics go after a while.
func (s *Store) SaveTimeIndexes(
	ctx context.Context, clusterID string, changed map[string]history.TimeIndex, present []string, keep time.Duration,
) error {
	var batch pgx.Batch
	for id, index := range changed {
		batch.Queue(
			`INSERT INTO anchors VALUES ($1, $2, $3) ON CONFLICT (cluster_id, topic_id) DO UPDATE SET anchors = excluded.anchors`,
			clusterID, id, index,
		)
	}
	batch.Queue(`UPDATE anchors SET gone_at = CASE WHEN gone_at IS NULL THEN now() END
		WHERE cluster_id = $1 AND (gone_at IS NULL) <> (topic_id = ANY($2))`, clusterID, present)
	batch.Queue(`DELETE FROM anchors WHERE cluster_id = $1 AND gone_at < now() - $2::interval`, clusterID, keep)
	return wrap("saving the time index", s.pool.SendBatch(ctx, &batch).Close())
}

// TrimTimeIndexes deletes time indexes until those of a cluster fit into some bytes, and returns what they take then.
// Those of deleted topics go first, the longest gone before the others, and then the largest.
func (s *Store) TrimTimeIndexes(ctx context.Context, cluster string, room int64) (size int64, err error) {
	// An index is rewritten whole, so there is mostly a dead copy of it too.
	err = s.pool.QueryRow(ctx, `WITH summed AS (
			SELECT cluster_id, topic_id, sum(2 * (pg_column_size(anchors) + 150))
				OVER (ORDER BY gone_at DESC, pg_column_size(anchors) ROWS UNBOUNDED PRECEDING) AS total
			FROM anchors WHERE cluster_id IN (SELECT cluster_id FROM history_series WHERE cluster = $1 AND kind = 'reads')
		), deleted AS (
			DELETE FROM anchors WHERE (cluster_id, topic_id) IN (SELECT cluster_id, topic_id FROM summed WHERE total > $2)
		) SELECT coalesce(max(total), 0) FROM summed WHERE total <= $2`, cluster, room).Scan(&size)
	return size, wrap("trimming the time index", err)
}
