package store

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// keptShortLived is how many of the short-lived groups that have vanished stay in the history.
const keptShortLived = 10_000

// AddNotableGroups notes that some groups are not short-lived.
func (s *Store) AddNotableGroups(ctx context.Context, cluster string, groups []string) error {
	return s.write(ctx, "noting which groups last", func(tx pgx.Tx) error { return addNotable(ctx, tx, cluster, groups) })
}

func addNotable(ctx context.Context, tx pgx.Tx, cluster string, groups []string) error {
	if len(groups) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `INSERT INTO notable_groups SELECT $1, unnest($2::text[]) ORDER BY 2 ON CONFLICT DO NOTHING`, cluster, groups)
	return err
}

// ForgetNotableGroups forgets those that are neither present nor in the history.
func (s *Store) ForgetNotableGroups(ctx context.Context, cluster string, present []string) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM notable_groups WHERE cluster = $1 AND group_name IN (
		SELECT group_name FROM notable_groups WHERE cluster = $1 EXCEPT SELECT unnest($2::text[])
		EXCEPT SELECT group_name FROM history_series WHERE cluster = $1)`, cluster, present)
	return wrap("forgetting groups", err)
}

// SurplusSeries lists the series of the short-lived groups that have vanished, but for those of the latest.
func (s *Store) SurplusSeries(ctx context.Context, cluster string) ([]int32, error) {
	// Counting the ended series takes only their index, and mostly spares the rest.
	rows, _ := s.pool.Query(ctx, `SELECT unnest(ids) FROM (
			SELECT array_agg(id) AS ids FROM history_series s WHERE cluster = $1 AND kind = 'commits'
			AND (SELECT count(*) FROM history_series WHERE cluster = $1 AND ended_at IS NOT NULL) > $2
			GROUP BY group_name HAVING bool_and(ended_at IS NOT NULL)
			AND NOT EXISTS (SELECT FROM notable_groups n WHERE n.cluster = $1 AND n.group_name = s.group_name)
			ORDER BY max(ended_at) DESC, group_name OFFSET $2
		) surplus`, pgx.QueryExecModeCacheDescribe, cluster, keptShortLived)
	ids, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	return ids, wrap("listing short-lived groups", err)
}
