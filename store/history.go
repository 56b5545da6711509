package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets/history"
)

// Catalog holds series by their ids.
type Catalog map[int32]CatalogEntry

// CatalogEntry is a series of the history.
type CatalogEntry struct {
	history.Series
	Ended time.Time // zero while it goes on
}

// Catalog lists the series of some groups, with those of their topics and of the reads. With no groups, it lists all.
func (s *Store) Catalog(ctx context.Context, cluster string, groups []string) (Catalog, error) {
	const columns = `SELECT id, kind, cluster_id, group_name, topic, topic_id, ended_at FROM history_series WHERE cluster = $1 `
	var rows pgx.Rows
	if len(groups) == 0 {
		rows, _ = s.pool.Query(ctx, columns, cluster)
	} else {
		rows, _ = s.pool.Query(ctx, `WITH own AS (`+columns+`AND kind = 'commits' AND group_name = ANY($2)) TABLE own
			UNION ALL `+columns+`AND kind = 'logs' AND group_name = '' AND topic = ANY(ARRAY(SELECT topic FROM own))
			UNION ALL `+columns+`AND kind = 'reads'`, cluster, groups)
	}
	catalog := Catalog{}
	var id int32
	var e CatalogEntry
	targets := []any{&id, &e.Kind, &e.ClusterID, &e.Group, &e.Topic, &e.TopicID, (*zeronull.Timestamptz)(&e.Ended)}
	_, err := pgx.ForEachRow(rows, targets, func() error {
		catalog[id] = e
		return nil
	})
	return catalog, wrap("listing the history's series", err)
}

// Chunks lists a cluster's chunks, without their sizes.
func (s *Store) Chunks(ctx context.Context, cluster string) (history.Chunks, error) {
	return s.chunks(ctx, cluster, "0")
}

// SizedChunks lists a cluster's chunks with the disk that each takes, indexes included.
func (s *Store) SizedChunks(ctx context.Context, cluster string) (history.Chunks, error) {
	return s.chunks(ctx, cluster, "coalesce(pg_total_relation_size(to_regclass('history_' || id)), 0)")
}

func (s *Store) chunks(ctx context.Context, cluster, size string) (history.Chunks, error) {
	rows, _ := s.pool.Query(ctx,
		`SELECT id, tier, first_at, last_at, `+size+`, excess FROM history_chunks WHERE cluster = $1 ORDER BY first_at`, cluster,
	)
	chunks, err := pgx.CollectRows(rows, pgx.RowToStructByPos[history.Chunk])
	return chunks, wrap("listing the history's chunks", err)
}

func chunkTable(id int32) string { return fmt.Sprintf("history_%d", id) }

// LastRead returns the time of a chunk's last read at or before a time.
func (s *Store) LastRead(ctx context.Context, cluster string, chunk int32, at time.Time) (read time.Time, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT max((SELECT max(at) FROM `+chunkTable(chunk)+` WHERE series = id AND at <= $2))
		FROM history_series WHERE cluster = $1 AND kind = 'reads'`, cluster, at).Scan((*zeronull.Timestamptz)(&read))
	return read, wrapHistoryRead(err)
}

// GoneGroups lists the groups that have lost all their commits: the short-lived ones last, and otherwise the latest first.
// The filter's Search looks in their names and topics.
func (s *Store) GoneGroups(
	ctx context.Context, cluster string, filter RowFilter, except []string,
) (groups []history.GoneGroup, total int, err error) {
	// It starts from the few series that have ended, since the list of groups asks whenever a search finds nothing.
	commits := ` FROM history_series WHERE cluster = $1 AND kind = 'commits' AND ` + within("$6")
	rows, _ := s.pool.Query(ctx, `
		SELECT name, topics, ended - interval '1 ms', count(*) OVER () FROM (
			SELECT DISTINCT group_name AS name`+commits+` AND ended_at IS NOT NULL AND ($2 = '' OR group_name = $2)
			AND strpos(lower(group_name || ' ' || topic), lower($3)) > 0 AND group_name NOT IN (SELECT unnest($7::text[]))
		) found, LATERAL (
			SELECT array_agg(DISTINCT topic) AS topics, max(ended_at) AS ended`+commits+
		` AND group_name = name HAVING bool_and(ended_at IS NOT NULL)
		) whole
		ORDER BY EXISTS (SELECT FROM notable_groups n WHERE n.cluster = $1 AND n.group_name = name) DESC, 3 DESC, 1
		OFFSET $4 LIMIT $5`, pgx.QueryExecModeCacheDescribe, cluster, filter.Group,
		filter.Search, filter.Skip, filter.Limit, filter.Within, except)
	groups, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (g history.GoneGroup, err error) {
		return g, row.Scan(&g.Name, &g.Topics, &g.LastSeen, &total)
	})
	return groups, total, wrap("listing vanished groups", err)
}
