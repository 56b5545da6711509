package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/human"
	"tidemark/internal/usererr"
	"tidemark/offsets/audit"
	"tidemark/offsets/owner"
)

// Owners lists a cluster's assignments of owners, those of the settings file first.
func (s *Store) Owners(ctx context.Context, cluster string) (owner.Directory, error) {
	owners, err := ownersOf(ctx, s.pool, cluster)
	return owners, wrap("listing owners", err)
}

func ownersOf(ctx context.Context, db querier, cluster string) (owner.Directory, error) {
	rows, _ := db.Query(ctx, `SELECT id, groups, team, runbook, coalesce(destination_id, 0), ignore, declared
		FROM owners WHERE cluster = $1 ORDER BY declared DESC, id`, cluster)
	return pgx.CollectRows(rows, pgx.RowToStructByPos[owner.Assignment])
}

// SaveOwner stores an edited assignment, or a new one if it has no id. A new one replaces one with the same patterns.
func (s *Store) SaveOwner(ctx context.Context, a *owner.Assignment, entry *audit.Entry) error {
	return s.auditedIfChanged(ctx, entry, func(tx pgx.Tx) error {
		stored, err := ownersOf(ctx, tx, entry.Cluster)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(stored, func(other owner.Assignment) bool { return slices.Equal(other.Groups, a.Groups) })
		switch {
		case i < 0:
		case stored[i].Declared:
			return usererr.InField("groups", usererr.Conflict.Errorf("The settings file gives %s an owner. Change it there.", a.Groups))
		case a.ID != 0 && a.ID != stored[i].ID:
			return usererr.InField("groups", usererr.Conflict.Errorf("There is another entry for %s already.", a.Groups))
		default:
			a.ID = stored[i].ID
			if a.Owner == stored[i].Owner {
				return errUnchanged
			}
		}
		return saveOwner(ctx, tx, entry.Cluster, a)
	})
}

func saveOwner(ctx context.Context, tx pgx.Tx, cluster string, a *owner.Assignment) (err error) {
	args := []any{cluster, a.Groups, a.Team, a.Runbook, a.Destination, a.Ignore, a.Declared}
	if a.ID == 0 {
		err = tx.QueryRow(ctx, `INSERT INTO owners (cluster, groups, team, runbook, destination_id, ignore, declared)
			VALUES ($1, $2, $3, $4, nullif($5::bigint, 0), $6, $7) RETURNING id`, args...).Scan(&a.ID)
	} else {
		_, err = tx.Exec(ctx, `UPDATE owners SET groups = $2, team = $3, runbook = $4, destination_id = nullif($5::bigint, 0), ignore = $6,
			declared = $7 WHERE cluster = $1 AND id = $8`, append(args, a.ID)...)
	}
	return orConflict(err, "destination", "There is no destination %s.", human.ID(a.Destination))
}

// DeleteOwner deletes an assignment.
func (s *Store) DeleteOwner(ctx context.Context, id int64, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM owners WHERE id = $1`, id)
		return err
	})
}
