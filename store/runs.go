package store

import (
	"context"
	"iter"
	"math"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"tidemark/offsets"
	"tidemark/offsets/access"
)

// RowFilter asks for part of the rows of a plan, snapshot or audit entry. The zero value asks for all.
type RowFilter struct {
	Search string   // in the names of groups and topics, in any letter case
	Group  string   // exactly this one, if not empty
	Groups []string // exactly these, if not nil
	Within access.Scope
	Skip   int
	Limit  int
}

// end is the number of the row after the last one asked for.
func (f RowFilter) end() int {
	if f.Limit > 0 {
		return f.Skip + f.Limit
	}
	return math.MaxInt32
}

// args returns the parameters of filteredRuns, and more after them.
func (f RowFilter) args(owner int64, more ...any) []any {
	return append([]any{owner, f.Search, f.Within, f.Group, f.Groups}, more...)
}

// runHead is the columns that every table of runs starts with.
type runHead struct {
	group, topic, topicID string
	partitions            []int32
}

func (h *runHead) row(i int) offsets.GroupPartition {
	return offsets.GroupPartition{Group: h.group, Topic: h.topic, ID: h.partitions[i]}
}

// runTable stores rows of type T in runs, one for each group and topic.
type runTable[T any] struct {
	name    string
	columns []string // those after the head
	place   func(*T) (row offsets.GroupPartition, topicID string)
	encode  func(run []T) []array
	// decoder returns where to scan the columns, and how to make a row from what was scanned.
	decoder func() (targets []pgtype.ArraySetter, row func(head *runHead, i int) T)
}

// array is the value of one array column.
type array = pgtype.ArrayGetter

func (t runTable[T]) insert(ctx context.Context, tx pgx.Tx, owner int64, rows []T) error {
	return t.insertAt(ctx, tx, owner, 1, rows)
}

// insertAt inserts rows whose first run takes a place among its owner's.
func (t runTable[T]) insertAt(ctx context.Context, tx pgx.Tx, owner int64, first int, rows []T) error {
	type key struct{ group, topic, topicID string }
	keyOf := func(item *T) key {
		row, topicID := t.place(item)
		return key{row.Group, row.Topic, topicID}
	}
	next, stop := iter.Pull(offsets.Runs(rows, keyOf))
	defer stop()
	n := first - 1
	columns := append([]string{"owner"}, t.runColumns()...)
	_, err := tx.CopyFrom(ctx, pgx.Identifier{t.name}, columns, pgx.CopyFromFunc(func() ([]any, error) {
		run, more := next()
		if !more {
			return nil, nil
		}
		n++
		head, partitions := keyOf(&run[0]), make([]int32, len(run))
		for i := range run {
			row, _ := t.place(&run[i])
			partitions[i] = row.ID
		}
		values := []any{owner, n, head.group, head.topic, head.topicID, len(run), partitions}
		for _, column := range t.encode(run) {
			values = append(values, column)
		}
		return values, nil
	}))
	return err
}

// runColumns lists all columns but the owner.
func (t runTable[T]) runColumns() []string {
	return append([]string{"n", "group_name", "topic", "topic_id", "size", "partitions"}, t.columns...)
}

// copyFrom gives an owner the rows of one in another table, which takes a third of the time of sending them.
func (t runTable[T]) copyFrom(ctx context.Context, tx pgx.Tx, owner int64, source runTable[T], sourceOwner int64) error {
	columns := strings.Join(t.runColumns(), ", ")
	_, err := tx.Exec(ctx, `INSERT INTO `+t.name+` (owner, `+columns+`) SELECT $1, `+columns+` FROM `+source.name+` WHERE owner = $2`,
		owner, sourceOwner)
	return err
}

// within tests a run against the access.Scope in a parameter.
func within(param string) string {
	return `(` + param + ` = '' OR topic || '/' || group_name ~ ` + param + `)`
}

// matchingRuns picks the runs of owner $1 that match the search $2, within the scope $3.
func matchingRuns() string {
	return `owner = $1 AND ($2 = '' OR strpos(lower(group_name), lower($2)) > 0 OR strpos(lower(topic), lower($2)) > 0) AND ` + within("$3")
}

// filteredRuns picks the runs that a RowFilter lets through, on all pages. It takes $1 to $5.
func filteredRuns() string {
	return matchingRuns() + ` AND $4 IN ('', group_name) AND ($5::text[] IS NULL OR group_name IN (SELECT unnest($5)))`
}

// ScopedRows sums up the rows of a snapshot or audit entry that lie within a scope.
type ScopedRows struct {
	Rows, Groups int
	SomeGroups   []string
}

func (t runTable[T]) parts(ctx context.Context, s *Store, owners []int64, scope access.Scope) (map[int64]ScopedRows, error) {
	rows, _ := s.pool.Query(ctx, `SELECT owner, sum(size), count(DISTINCT group_name), (array_agg(DISTINCT group_name))[:5] FROM `+t.name+`
		WHERE owner = ANY($1) AND `+within("$2")+` GROUP BY owner`, owners, scope)
	parts := map[int64]ScopedRows{}
	var owner int64
	var part ScopedRows
	_, err := pgx.ForEachRow(rows, []any{&owner, &part.Rows, &part.Groups, &part.SomeGroups}, func() error {
		parts[owner] = part
		return nil
	})
	return parts, wrap("reading "+t.name, err)
}

// load returns a slice of an owner's rows, and how many rows match the search.
func (t runTable[T]) load(ctx context.Context, s *Store, owner int64, filter RowFilter) (items []T, total int, err error) {
	end := filter.end()
	// OFFSET 0 keeps the lookup by key. The planner takes an owner newer than its statistics for one run,
	// and in a plain join may compare every run with every other.
	sql := `SELECT first, total, group_name, topic, topic_id, partitions, ` + strings.Join(t.columns, ", ") + ` FROM (
			SELECT n AS place, sum(size) OVER (ORDER BY n) - size AS first, sum(size) OVER (ORDER BY n) AS next, sum(size) OVER () AS total
			FROM ` + t.name + ` WHERE ` + filteredRuns() + `
		) runs, LATERAL (SELECT * FROM ` + t.name + ` WHERE owner = $1 AND n = place OFFSET 0) run
		WHERE first < $7 AND (next > $6 OR first = 0) ORDER BY place`
	var first int
	head, targets, row := t.scanner(&first, &total)
	rows, _ := s.pool.Query(ctx, sql, filter.args(owner, filter.Skip, end)...)
	_, err = pgx.ForEachRow(rows, targets, func() error {
		if items == nil {
			items = make([]T, 0, max(min(total, end)-filter.Skip, 0))
		}
		for i := max(filter.Skip-first, 0); i < len(head.partitions) && first+i < end; i++ {
			items = append(items, row(head, i))
		}
		return nil
	})
	return items, total, wrap("reading "+t.name, err)
}

// scanner returns where to scan a run that comes after some other columns, and how to make its rows.
func (t runTable[T]) scanner(before ...any) (head *runHead, targets []any, row func(*runHead, int) T) {
	head = &runHead{}
	columns, row := t.decoder()
	targets = append(targets, before...)
	targets = append(targets, &head.group, &head.topic, &head.topicID, &head.partitions)
	for _, column := range columns {
		targets = append(targets, column)
	}
	return head, targets, row
}

// column gathers one field of a run into an array. If the field is the same throughout, that has one element, or is NULL for zero.
func column[T any, V comparable](run []T, field func(*T) V) array {
	var zero V
	first := field(&run[0])
	same := 1
	for same < len(run) && field(&run[same]) == first {
		same++
	}
	switch {
	case same < len(run):
		values := make(pgtype.FlatArray[V], len(run))
		for i := range run {
			values[i] = field(&run[i])
		}
		return values
	case first == zero:
		return nil
	}
	return pgtype.FlatArray[V]{first}
}

// cell undoes column.
func cell[V any](values pgtype.FlatArray[V], i int) (value V) {
	switch len(values) {
	case 0:
		return value
	case 1:
		return values[0]
	}
	return values[i]
}

// bytea is a string kept as bytes, since commit metadata may hold a NUL.
type bytea string

func (b bytea) BytesValue() ([]byte, error) { return append([]byte{}, b...), nil }

func (b *bytea) ScanBytes(v []byte) error {
	*b = bytea(v)
	return nil
}
