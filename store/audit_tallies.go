package store

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/access"
	"tidemark/offsets/audit"
)

const tallyColumns = ` cluster, subject, since, seen, flooded, counted `

// tallies holds some of a cluster's tallies, by subject.
type tallies map[string]*audit.Tally

// lockTallies begins the tallies that do not exist yet, and locks all in one order, so that no two callers wait for each other.
func lockTallies(ctx context.Context, tx pgx.Tx, cluster string, subjects ...string) (tallies, error) {
	rows, _ := tx.Query(ctx, `INSERT INTO audit_tallies (cluster, subject) SELECT $1, unnest($2::text[])
		ON CONFLICT (cluster, subject) DO UPDATE SET seen = audit_tallies.seen RETURNING`+tallyColumns,
		cluster, slices.Compact(slices.Sorted(slices.Values(subjects))))
	list, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[audit.Tally])
	locked := tallies{}
	for _, t := range list {
		locked[t.Subject] = t
	}
	return locked, err
}

func (all tallies) save(ctx context.Context, tx pgx.Tx) error {
	var batch pgx.Batch
	for _, t := range all {
		batch.Queue(`UPDATE audit_tallies SET seen = $3, counted = $4 WHERE cluster = $1 AND subject = $2`,
			t.Cluster, t.Subject, t.Seen, t.Counted)
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// AuditFailedSignIn appends the entry of a failed sign-in.
// If its account has had too many, it counts it, and writes it to the server's log.
func (s *Store) AuditFailedSignIn(ctx context.Context, entry *audit.Entry) error {
	return s.write(ctx, "writing the audit log", func(tx pgx.Tx) error {
		locked, err := lockTallies(ctx, tx, "", entry.Subject)
		if err != nil {
			return err
		}
		tally := locked[entry.Subject]
		admitted := tally.Admit(entry.Action)
		if err := locked.save(ctx, tx); err != nil {
			return err
		}
		if !admitted {
			slog.InfoContext(ctx, "a sign-in failed", "account", entry.Subject, "address", audit.AddressFrom(ctx), "detail", entry.Detail)
			return nil
		}
		entry.Detail += tally.Warning()
		return appendEntry(ctx, tx, entry, nil)
	})
}

// CloseTallies puts the counts of a cluster's tallies, and of those of sign-ins, into the audit log if they began before a time.
func (s *Store) CloseTallies(ctx context.Context, cluster string, before time.Time) error {
	return s.write(ctx, "summing up the audit log", func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT`+tallyColumns+`FROM audit_tallies WHERE cluster IN ($1, '') AND since < $2
			ORDER BY subject FOR UPDATE SKIP LOCKED`, cluster, before)
		due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[audit.Tally])
		if err != nil {
			return err
		}
		var batch pgx.Batch
		for _, t := range due {
			if entry := t.Entry(access.System); entry != nil {
				if err := appendEntry(ctx, tx, entry, nil); err != nil {
					return err
				}
			}
			next := `DELETE FROM audit_tallies`
			if t.Over() {
				next = `UPDATE audit_tallies SET since = DEFAULT, seen = DEFAULT, counted = DEFAULT, flooded = true`
			}
			batch.Queue(next+` WHERE cluster = $1 AND subject = $2`, t.Cluster, t.Subject)
		}
		return tx.SendBatch(ctx, &batch).Close()
	})
}
