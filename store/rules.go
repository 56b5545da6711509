package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"tidemark/internal/human"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
)

// querier is a pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
}

// lockAlerting lets one transaction at a time compare rules, owners and destinations with those that are stored.
func lockAlerting(ctx context.Context, tx pgx.Tx) error {
	_, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(lock_key('alerting'))`)
	return err
}

// Rules lists a cluster's alert rules.
func (s *Store) Rules(ctx context.Context, cluster string) ([]*alert.Rule, error) {
	rules, err := rulesOf(ctx, s.pool, cluster)
	return rules, wrap("listing alert rules", err)
}

func rulesOf(ctx context.Context, db querier, cluster string) ([]*alert.Rule, error) {
	rows, _ := db.Query(ctx, `SELECT id, name, condition, coalesce(destination_id, 0), to_owners, account_id, declared, revision,
		silenced_until, last_entry, (SELECT json_object_agg(group_name, until) FROM alert_silences WHERE rule_id = id AND until > now())
		FROM alert_rules WHERE cluster = $1 ORDER BY id`, cluster)
	return pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[alert.Rule])
}

var errUnchanged = errors.New("there is nothing to change")

// auditedIfChanged is audited for work that returns errUnchanged if it has found nothing to do.
func (s *Store) auditedIfChanged(ctx context.Context, entry *audit.Entry, work func(pgx.Tx) error) error {
	err := s.audited(ctx, entry, func(tx pgx.Tx) error {
		if err := lockAlerting(ctx, tx); err != nil {
			return err
		}
		return work(tx)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// SaveRule stores an edited rule, or a new one if it has no id. If its account has one just like a new one, it becomes that one.
func (s *Store) SaveRule(ctx context.Context, r *alert.Rule, entry *audit.Entry) error {
	horizon, err := s.AuditHorizon(ctx)
	if err != nil {
		return err
	}
	return s.auditedIfChanged(ctx, entry, func(tx pgx.Tx) error {
		rules, err := rulesOf(ctx, tx, entry.Cluster)
		if err != nil {
			return err
		}
		same := func(stored *alert.Rule) bool {
			return (r.ID == 0 || r.ID == stored.ID) && stored.Account == r.Account && !stored.Declared && stored.Same(r)
		}
		if i := slices.IndexFunc(rules, same); i >= 0 {
			*r = *rules[i]
			return errUnchanged
		}
		return saveRule(ctx, tx, entry.Cluster, r, horizon.Settled)
	})
}

// saveRule inserts or updates a rule. One that is new, or of another kind than it was, watches the audit log from an entry on.
func saveRule(ctx context.Context, tx pgx.Tx, cluster string, r *alert.Rule, lastEntry int64) (err error) {
	args := []any{cluster, r.Name, r.Condition, r.Destination, r.ToOwners, r.Account, r.Declared, lastEntry}
	if r.ID == 0 {
		err = tx.QueryRow(ctx, `INSERT INTO alert_rules
			(cluster, name, condition, destination_id, to_owners, account_id, declared, last_entry)
			VALUES ($1, $2, $3, nullif($4::bigint, 0), $5, $6, $7, $8) RETURNING id`, args...).Scan(&r.ID)
	} else {
		_, err = tx.Exec(ctx, `UPDATE alert_rules SET name = $2, condition = $3, destination_id = nullif($4::bigint, 0), to_owners = $5,
			account_id = $6, declared = $7, revision = revision + 1,
			last_entry = CASE WHEN condition -> 'kind' = $3::jsonb -> 'kind' THEN last_entry ELSE $8 END
			WHERE cluster = $1 AND id = $9`, append(args, r.ID)...)
	}
	return orConflict(err, "destination", "There is no destination %s.", human.ID(r.Destination))
}

// DeleteRule deletes a rule. Its alerts stay until they are withdrawn.
func (s *Store) DeleteRule(ctx context.Context, id int64, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `DELETE FROM alert_rules WHERE id = $1`, id)
		return err
	})
}

// Silence silences a rule or, given a group, what it says of that group.
func (s *Store) Silence(ctx context.Context, rule int64, group string, until time.Time, entry *audit.Entry) error {
	return s.audited(ctx, entry, func(tx pgx.Tx) error {
		if group == "" {
			_, err := tx.Exec(ctx, `UPDATE alert_rules SET silenced_until = $2 WHERE id = $1`, rule, until)
			return err
		}
		_, err := tx.Exec(ctx, `WITH ended AS (DELETE FROM alert_silences WHERE rule_id = $1 AND group_name <> $2 AND until < now())
			INSERT INTO alert_silences VALUES ($1, $2, $3) ON CONFLICT (rule_id, group_name) DO UPDATE SET until = $3`, rule, group, until)
		return err
	})
}
