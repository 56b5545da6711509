package store

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets"
	"tidemark/offsets/audit"
	"tidemark/offsets/change"
)

// heldKey names a jump that is held back.
type heldKey struct {
	group string
	at    int64 // in milliseconds
}

func keyOf(jump *change.Event) heldKey { return heldKey{jump.Group(), jump.Window.To.UnixMilli()} }

const selectHeld = `SELECT id, kind, since, time, true, coalesce(log_offset, 0),
	CASE WHEN log_offset IS NULL THEN '' ELSE 'consumer-offsets' END, CASE WHEN log_offset IS NULL THEN '' ELSE 'outside' END
	FROM held_jumps `

// HeldJumps returns a cluster's jumps that timed reads found and that are held back, oldest first.
func (s *Store) HeldJumps(ctx context.Context, cluster string) ([]change.Event, error) {
	return s.events(ctx, "held_moves", selectHeld+`WHERE cluster = $1 AND log_offset IS NULL ORDER BY time`, cluster)
}

// LoggedJumps returns those that were read from __consumer_offsets.
func (s *Store) LoggedJumps(ctx context.Context, cluster string) ([]change.Event, error) {
	return s.events(ctx, "held_moves", selectHeld+`WHERE cluster = $1 AND log_offset IS NOT NULL ORDER BY id`, cluster)
}

// OutsideMoves returns the moves of some groups that were found within a window: those in the audit log, and then those held back.
func (s *Store) OutsideMoves(ctx context.Context, cluster string, groups []string, found offsets.Window) ([]change.Event, error) {
	// The held ones are read first, so that one which goes into the audit log meanwhile is not missed.
	held, err := s.events(ctx, "held_moves", selectHeld+`WHERE cluster = $1 AND group_name = ANY($2) AND time BETWEEN $3 AND $4`,
		cluster, groups, found.From, found.To)
	if err != nil {
		return nil, err
	}
	audited, err := s.events(ctx, "audit_moves", `SELECT id, split_part(action, '.', 2), since, time, false, 0, basis, origin FROM audit
		WHERE cluster = $1 AND groups && $2 AND time BETWEEN $3 AND $4 AND starts_with(action, 'outside.') AND action = ANY($5)
		ORDER BY time`,
		cluster, groups, found.From, found.To, audit.OutsideMoves())
	return append(audited, held...), err
}

// events loads the events that a query lists, each with its rows from a table. It leaves out one that is deleted meanwhile.
func (s *Store) events(ctx context.Context, table, sql string, args ...any) ([]change.Event, error) {
	var ids []int64
	rows, _ := s.pool.Query(ctx, sql, args...)
	events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e change.Event, err error) {
		var id int64
		err = row.Scan(&id, &e.Kind, &e.Window.From, &e.Window.To, &e.Held, &e.LogOffset, &e.Basis, &e.Origin)
		ids, e.Incidental = append(ids, id), e.Held
		return e, err
	})
	if err != nil {
		return nil, wrap("listing outside moves", err)
	}
	for i, id := range ids {
		if events[i].Moves, _, err = movesIn(table).load(ctx, s, id, RowFilter{}); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(events, func(e change.Event) bool { return len(e.Moves) == 0 }), nil
}

func holdJump(ctx context.Context, tx pgx.Tx, cluster string, jump *change.Event) error {
	var id int64
	err := tx.QueryRow(ctx, `INSERT INTO held_jumps (cluster, group_name, since, time, kind, log_offset)
		VALUES ($1, $2, $3, $4, $5, CASE WHEN $6 THEN $7::bigint END) RETURNING id`,
		cluster, jump.Group(), jump.Window.From, jump.Window.To, jump.Kind, jump.Basis == audit.CommitLog, jump.LogOffset).Scan(&id)
	if err != nil {
		return err
	}
	return movesIn("held_moves").insert(ctx, tx, id, jump.Moves)
}

// saveHeld makes the stored jumps those that are held back now.
func (w *HistoryWriter) saveHeld(ctx context.Context, tx pgx.Tx, held []change.Event) error {
	released := maps.Clone(w.held)
	w.held = make(map[heldKey]bool, len(held))
	for i := range held {
		jump, key := &held[i], keyOf(&held[i])
		w.held[key] = true
		if released[key] {
			delete(released, key)
			continue
		}
		if err := holdJump(ctx, tx, w.cluster, jump); err != nil {
			return err
		}
	}
	var batch pgx.Batch
	for key := range released {
		batch.Queue(
			`DELETE FROM held_jumps WHERE cluster = $1 AND group_name = $2 AND time = $3 AND log_offset IS NULL`,
			w.cluster, key.group, time.UnixMilli(key.at),
		)
	}
	return tx.SendBatch(ctx, &batch).Close()
}
