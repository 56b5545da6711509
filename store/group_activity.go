package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets"
	"tidemark/offsets/commitlog"
)

func queueRebalances(batch *pgx.Batch, cluster string, rebalances []commitlog.Rebalance) {
	for _, r := range rebalances {
		batch.Queue(`INSERT INTO rebalances VALUES ($1, $2, $3, $4)`, cluster, r.Group, r.Time, r)
	}
}

// Rebalances lists a group's last rebalances within a window, oldest first.
func (s *Store) Rebalances(ctx context.Context, cluster, group string, window offsets.Window, limit int) ([]commitlog.Rebalance, error) {
	rows, _ := s.pool.Query(ctx, `SELECT rebalance FROM (
			SELECT time, rebalance FROM rebalances WHERE cluster = $1 AND group_name = $2 AND time BETWEEN $3 AND $4
			ORDER BY time DESC LIMIT $5
		) latest ORDER BY time`, cluster, group, window.From, window.To, limit)
	rebalances, err := pgx.CollectRows(rows, pgx.RowTo[commitlog.Rebalance])
	return rebalances, wrap("reading rebalances", err)
}

// ForgetRebalances deletes a cluster's rebalances from before a time.
func (s *Store) ForgetRebalances(ctx context.Context, cluster string, before time.Time) error {
	_, err := s.pool.Exec(ctx, `DELETE FROM rebalances WHERE cluster = $1 AND time < $2`, cluster, before)
	return wrap("deleting old rebalances", err)
}

func queueCommitTimes(batch *pgx.Batch, cluster string, all []commitlog.CommitTimes, replaceAll bool) {
	if replaceAll {
		batch.Queue(`DELETE FROM commit_times WHERE cluster = $1`, cluster)
	}
	var groups, gone []string
	var clocks []zeronull.Timestamptz
	var times []map[string][]int64
	for _, t := range all {
		if len(t.Topics) == 0 {
			gone = append(gone, t.Group)
		} else {
			groups, clocks, times = append(groups, t.Group), append(clocks, zeronull.Timestamptz(t.ExpiryClock)), append(times, t.Topics)
		}
	}
	if len(gone) > 0 {
		batch.Queue(`DELETE FROM commit_times WHERE cluster = $1 AND group_name = ANY($2)`, cluster, gone)
	}
	if len(groups) > 0 {
		batch.Queue(`INSERT INTO commit_times SELECT $1, * FROM unnest($2::text[], $3::timestamptz[], $4::json[])
			ON CONFLICT (cluster, group_name) DO UPDATE SET expiry_clock = excluded.expiry_clock, times = excluded.times`,
			cluster, groups, clocks, times)
	}
}

// CommitTimes returns when a group last committed on each partition, as far as that is known.
func (s *Store) CommitTimes(ctx context.Context, cluster, group string) (commitlog.CommitTimes, error) {
	t := commitlog.CommitTimes{Group: group}
	err := s.pool.QueryRow(ctx, `SELECT times FROM commit_times WHERE cluster = $1 AND group_name = $2`, cluster, group).Scan(&t.Topics)
	if errors.Is(err, pgx.ErrNoRows) {
		return t, nil
	}
	return t, wrap("reading commit times", err)
}

// ExpiryClocks returns, for each stopped group, from when Kafka counts towards deleting its commits.
func (s *Store) ExpiryClocks(ctx context.Context, cluster string) (map[string]time.Time, error) {
	rows, _ := s.pool.Query(ctx, `SELECT group_name, expiry_clock FROM commit_times
		WHERE cluster = $1 AND expiry_clock IS NOT NULL`, cluster)
	clocks := map[string]time.Time{}
	var group string
	var clock time.Time
	_, err := pgx.ForEachRow(rows, []any{&group, &clock}, func() error {
		clocks[group] = clock
		return nil
	})
	return clocks, wrap("reading commit times", err)
}
