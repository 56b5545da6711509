package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/usererr"
	"tidemark/offsets"
	"tidemark/offsets/reset"
	"tidemark/offsets/snapshot"
)

// A batch ends with the run that takes it to this many rows, or to this many bytes as PostgreSQL sends them.
const (
	batchRows  = 8192
	batchBytes = 2 << 20
)

// StreamPlanMoves is PlanMoves as a stream. Both it and the stream fail with ErrPlanChanged once the plan has another revision.
func (s *Store) StreamPlanMoves(ctx context.Context, plan *reset.Plan, filter RowFilter) (offsets.Stream[reset.Move], int, error) {
	unchanged := func() error {
		var same bool
		err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM plans WHERE id = $1 AND revision = $2)`, plan.ID, plan.Revision).Scan(&same)
		if err == nil && !same {
			return ErrPlanChanged
		}
		return wrap("reading a plan", err)
	}
	return runReader[reset.Move]{movesIn("plan_moves"), s, plan.ID, filter, unchanged}.open(ctx)
}

// StreamSnapshotOffsets is SnapshotOffsets as a stream.
func (s *Store) StreamSnapshotOffsets(ctx context.Context, id int64, filter RowFilter) (offsets.Stream[snapshot.Saved], int, error) {
	return runReader[snapshot.Saved]{snapshotOffsets(), s, id, filter, neverChanges}.open(ctx)
}

// StreamEntryMoves is EntryMoves as a stream.
func (s *Store) StreamEntryMoves(ctx context.Context, id int64, filter RowFilter) (offsets.Stream[reset.Move], int, error) {
	return runReader[reset.Move]{movesIn("audit_moves"), s, id, filter, neverChanges}.open(ctx)
}

func neverChanges() error { return nil }

// SnapshotTopicIDs returns the ids of the topics in some of a snapshot's commits, where those are known.
func (s *Store) SnapshotTopicIDs(ctx context.Context, id int64, filter RowFilter) (map[string]string, error) {
	rows, _ := s.pool.Query(ctx, `SELECT DISTINCT topic, topic_id FROM snapshot_offsets WHERE topic_id <> '' AND `+filteredRuns(),
		filter.args(id)...)
	ids := map[string]string{}
	var topic, topicID string
	_, err := pgx.ForEachRow(rows, []any{&topic, &topicID}, func() error {
		ids[topic] = topicID
		return nil
	})
	return ids, wrap("reading a snapshot", err)
}

// runReader reads an owner's rows in batches, with a statement for each. It holds no connection while the rows are being used,
// so a client may take them as slowly as it likes.
type runReader[T any] struct {
	table     runTable[T]
	store     *Store
	owner     int64
	filter    RowFilter
	unchanged func() error // is asked after each batch, and before its rows are used
}

// runCursor is how far a runReader has got.
type runCursor struct {
	next, last int // places of runs
	width      int // how many places the next statement covers
	skip       int // rows of the next run that lie before those asked for
	left       int // rows
}

// open returns the rows that the filter asks for, and how many match on all pages.
// It reads the first batch, so a short answer cannot fail once it has begun.
func (r runReader[T]) open(ctx context.Context) (_ offsets.Stream[T], total int, err error) {
	start, total, err := r.locate(ctx)
	if err != nil {
		return nil, 0, err
	}
	first, err := r.read(ctx, &start, nil)
	if err != nil {
		return nil, 0, err
	}
	return func(use func(*T) error) error {
		var batch []T
		err := offsets.StreamOf(first)(use)
		for at := start; err == nil && at.left > 0; {
			if batch, err = r.read(ctx, &at, batch[:0]); err == nil {
				err = offsets.StreamOf(batch)(use)
			}
		}
		return err
	}, total, nil
}

// locate finds the runs that hold the first and the last row asked for.
func (r runReader[T]) locate(ctx context.Context) (at runCursor, total int, err error) {
	var before int
	err = r.store.pool.QueryRow(ctx, `
		SELECT coalesce(max(next), 0), coalesce(min(next - size) FILTER (WHERE next > $6), 0),
			coalesce(min(n) FILTER (WHERE next > $6), 0), coalesce(max(n) FILTER (WHERE next - size < $7), 0)
		FROM (SELECT n, size, sum(size) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING) AS next
			FROM `+r.table.name+` WHERE `+filteredRuns()+`) runs`,
		r.filter.args(r.owner, r.filter.Skip, r.filter.end())...).Scan(&total, &before, &at.next, &at.last)
	at.width, at.skip, at.left = 1024, r.filter.Skip-before, max(min(total, r.filter.end())-r.filter.Skip, 0)
	return at, total, wrap("reading "+r.table.name, err)
}

// read appends the next batch. That is empty only if no row is left.
func (r runReader[T]) read(ctx context.Context, at *runCursor, batch []T) (_ []T, err error) {
	for len(batch) == 0 && at.left > 0 && at.next <= at.last {
		if batch, err = r.readPlaces(ctx, at, batch); err != nil {
			return nil, wrap("reading "+r.table.name, err)
		}
	}
	if err := r.unchanged(); err != nil {
		return nil, err
	}
	if len(batch) == 0 && at.left > 0 {
		return nil, usererr.Conflict.Errorf("The rows were deleted while they were being read.")
	}
	return batch, nil
}

// readPlaces appends the rows of the cursor's next places. It fits the cursor's width to the size of the runs that it meets,
// since PostgreSQL sends all that a statement covers, also past the end of the batch.
func (r runReader[T]) readPlaces(ctx context.Context, at *runCursor, batch []T) ([]T, error) {
	from, to := at.next, min(at.next+at.width-1, at.last)
	rows, _ := r.store.pool.Query(ctx, `SELECT n, group_name, topic, topic_id, partitions, `+strings.Join(r.table.columns, ", ")+`
		FROM `+r.table.name+` WHERE `+filteredRuns()+` AND n BETWEEN $6 AND $7 ORDER BY n`, r.filter.args(r.owner, from, to)...)
	defer rows.Close()
	var place, size int
	head, targets, row := r.table.scanner(&place)
	at.next, at.width = to+1, min(2*at.width, batchRows)
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		for i := at.skip; i < len(head.partitions) && at.left > 0; i++ {
			batch = append(batch, row(head, i))
			at.left--
		}
		at.skip = 0
		for _, value := range rows.RawValues() {
			size += len(value)
		}
		if len(batch) >= batchRows || size >= batchBytes {
			at.next, at.width = place+1, place+1-from
			break
		}
	}
	rows.Close()
	return batch, rows.Err()
}
