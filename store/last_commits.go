package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LastCommits returns when each of some groups last committed, by the broker's clock, as far as __consumer_offsets has told.
func (s *Store) LastCommits(ctx context.Context, cluster string, groups []string) (map[string]time.Time, error) {
	rows, _ := s.pool.Query(ctx, `SELECT group_name, max(millis::bigint)
		FROM commit_times, json_each(times) topic, json_array_elements_text(topic.value) millis
		WHERE cluster = $1 AND group_name IN (SELECT unnest($2::text[])) GROUP BY group_name`, cluster, groups)
	last := map[string]time.Time{}
	var group string
	var millis int64
	_, err := pgx.ForEachRow(rows, []any{&group, &millis}, func() error {
		last[group] = time.UnixMilli(millis)
		return nil
	})
	return last, wrap("reading commit times", err)
}
