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
	if len(rebalances) == 0 {
		return
	}
	groups, times := make([]string, len(rebalances)), make([]time.Time, len(rebalances))
	for i, r := range rebalances {
		groups[i], times[i] = r.Group, r.Time
	}
	batch.Queue(`INSERT INTO rebalances SELECT $1, * FROM unnest($2::text[], $3::timestamptz[], $4::jsonb[])`,
		cluster, groups, times, rebalances)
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

// rowBytes is about what a row of a table that is indexed by group takes, beside its other columns.
// The size of the table would not tell: it holds every cluster's rows, and does not shrink when some are deleted.
const rowBytes = `(2 * octet_length(group_name) + 100)`

const rebalanceBytes = `(pg_column_size(rebalance) + ` + rowBytes + `)`

// GroupDataBytes returns the disk that a cluster's rebalances, commit times and notable groups take.
func (s *Store) GroupDataBytes(ctx context.Context, cluster string) (size int64, err error) {
	err = s.pool.QueryRow(ctx, `SELECT coalesce(sum(bytes), 0) FROM (
		SELECT `+rebalanceBytes+` AS bytes FROM rebalances WHERE cluster = $1
		UNION ALL SELECT 2 * pg_column_size(times) + `+rowBytes+` FROM commit_times WHERE cluster = $1
		UNION ALL SELECT `+rowBytes+` FROM notable_groups WHERE cluster = $1) each_row`, cluster).Scan(&size)
	return size, wrap("measuring what is kept of groups", err)
}

// TrimRebalances deletes a cluster's rebalances from before a time. If the rest take more than some bytes, it frees a tenth of those.
// The first to go are a group's beyond its newest 500, then the oldest of short-lived groups, and then those of the groups with most.
func (s *Store) TrimRebalances(ctx context.Context, cluster string, before time.Time, maxBytes int64) error {
	if _, err := s.pool.Exec(ctx, `DELETE FROM rebalances WHERE cluster = $1 AND time < $2`, cluster, before); err != nil {
		return wrap("deleting old rebalances", err)
	}
	surplus, err := s.pool.Exec(ctx, `WITH ranked AS (
			SELECT ctid AS place, time, `+rebalanceBytes+` AS bytes,
				row_number() OVER (PARTITION BY group_name ORDER BY time DESC) AS nth,
				EXISTS (SELECT FROM notable_groups n WHERE n.cluster = $1 AND n.group_name = r.group_name) AS notable
			FROM rebalances r WHERE cluster = $1 AND (SELECT sum(`+rebalanceBytes+`) FROM rebalances WHERE cluster = $1) > $2
		), summed AS (
			SELECT place, sum(bytes) OVER (ORDER BY nth > 500, CASE WHEN notable THEN nth END, time DESC ROWS UNBOUNDED PRECEDING) AS total
			FROM ranked
		) DELETE FROM rebalances WHERE ctid = ANY(ARRAY(SELECT place FROM summed WHERE total > $2 - $2 / 10))`, cluster, maxBytes)
	if err == nil && surplus.RowsAffected() > 0 { // groups come and go fast, so the room is needed again before autovacuum comes round
		_, err = s.pool.Exec(ctx, `VACUUM (SKIP_LOCKED, TRUNCATE false) rebalances, commit_times`)
	}
	return wrap("trimming rebalances", err)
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
