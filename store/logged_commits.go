package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// LoggedCommits is what __consumer_offsets has told of one group's commits.
type LoggedCommits struct {
	Last   time.Time // by the broker's clock
	Topics []string  // also those that Tidemark may not describe
}

// LoggedCommits returns that for each of some groups, as far as it is known.
func (s *Store) LoggedCommits(ctx context.Context, cluster string, groups []string) (map[string]LoggedCommits, error) {
	rows, _ := s.pool.Query(ctx, `SELECT group_name, max(millis::bigint), array_agg(DISTINCT topic.key)
		FROM commit_times, json_each(times) topic, json_array_elements_text(topic.value) millis
		WHERE cluster = $1 AND group_name IN (SELECT unnest($2::text[])) GROUP BY group_name`, cluster, groups)
	logged := map[string]LoggedCommits{}
	var group string
	var millis int64
	var topics []string
	_, err := pgx.ForEachRow(rows, []any{&group, &millis, &topics}, func() error {
		logged[group] = LoggedCommits{Last: time.UnixMilli(millis), Topics: topics}
		return nil
	})
	return logged, wrap("reading commit times", err)
}
