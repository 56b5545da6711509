package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/history"
)

// ClusterNames lists the names under which history has recorded the Kafka cluster with an id, the latest first.
func (s *Store) ClusterNames(ctx context.Context, clusterID string) ([]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT cluster FROM history_series WHERE kind = $1 AND cluster_id = $2 ORDER BY id DESC`,
		history.Reads, clusterID)
	names, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return names, wrap("finding a cluster by its id", err)
}
