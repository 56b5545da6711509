package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/internal/usererr"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

// Lease is how long a plan may stay in the state "applying" without a sign of life from its process.
const Lease = 6 * time.Second

// ErrPlanChanged means that the plan was saved by someone else since it was read.
var ErrPlanChanged = usererr.Conflict.Errorf("The plan has changed since you last saw it. Look at it again.")

// PlanChange is what is saved together with a plan. A nil part is left as it is.
type PlanChange struct {
	Request *reset.Request
	Moves   []reset.Move
	Hold    []string // groups to hold for the plan's new state, queued or applying

	Entry      *audit.Entry
	EntryMoves []reset.Move  // some or all of the plan's rows
	Notice     *alert.Notice // for every destination but the teams' pagers
}

// SavePlan stores a new plan, or the next revision of one, in one durable transaction.
// It lets go of the groups that the plan's new state no longer holds.
func (s *Store) SavePlan(ctx context.Context, plan *reset.Plan, change PlanChange) error {
	id := plan.ID
	err := s.write(ctx, "saving a plan", func(tx pgx.Tx) (err error) {
		if id, err = savePlanRow(ctx, tx, plan, change.Request); err != nil {
			return err
		}
		if err := holdGroups(ctx, tx, plan, change.Hold); err != nil {
			return err
		}
		if change.Moves != nil {
			if _, err := tx.Exec(ctx, `DELETE FROM plan_moves WHERE owner = $1`, id); err != nil {
				return err
			}
			if err := movesIn("plan_moves").insert(ctx, tx, id, change.Moves); err != nil {
				return err
			}
		}
		if change.Entry != nil {
			if err := change.appendEntry(ctx, tx, id); err != nil {
				return err
			}
		}
		if change.Notice != nil {
			// A team's pager is left out, or one notice would wake every team.
			const notifyAll = `INSERT INTO notices (cluster, destination_id, notice) SELECT $1, id, $2 FROM destinations d
				WHERE kind NOT IN ('pagerduty', 'alertmanager') OR NOT EXISTS (SELECT FROM owners WHERE destination_id = d.id)
					OR EXISTS (SELECT FROM alert_rules WHERE destination_id = d.id)`
			if _, err := tx.Exec(ctx, notifyAll, plan.Cluster, change.Notice); err != nil {
				return err
			}
		}
		if plan.State == reset.Applying {
			_, err = tx.Exec(ctx, `INSERT INTO plan_leases VALUES ($1, clock_timestamp() + $2)
				ON CONFLICT (plan_id) DO UPDATE SET until = excluded.until`, id, Lease)
		} else {
			_, err = tx.Exec(ctx, `DELETE FROM plan_leases WHERE plan_id = $1`, id)
		}
		return err
	})
	if err == nil {
		plan.ID, plan.Revision = id, plan.Revision+1
	}
	return err
}

// appendEntry appends the change's audit entry, once the plan's rows are stored.
func (c *PlanChange) appendEntry(ctx context.Context, tx pgx.Tx, plan int64) error {
	if len(c.EntryMoves) != len(c.Moves) || c.Moves == nil {
		return appendEntry(ctx, tx, c.Entry, c.EntryMoves)
	}
	if err := appendEntryHead(ctx, tx, c.Entry, c.Moves); err != nil {
		return err
	}
	return movesIn("audit_moves").copyFrom(ctx, tx, c.Entry.ID, movesIn("plan_moves"), plan)
}

func savePlanRow(ctx context.Context, tx pgx.Tx, p *reset.Plan, request *reset.Request) (id int64, err error) {
	const columns = `revision, cluster, cluster_id, title, strategy, options, state, detail, notes, summary, actor, reason,
		created_at, previewed_at, expires_at, queued_at, written_at, ended_at, quiet, account_id, approver, wait, overridden, undo_of,
		live, disruption, removed, follow_up, state_resets, suggested_map`
	const values = `$1 + 1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24,
		$25, $26, $27, $28, $29, $30`
	var encoded []byte // NULL keeps the stored request
	if request != nil {
		if encoded, err = request.Encode(); err != nil {
			return 0, err
		}
	}
	args := []any{
		p.Revision, p.Cluster, p.ClusterID, p.Title, p.Strategy, p.Options, p.State, p.Detail, p.Notes, p.Summary, p.Actor, p.Reason,
		p.CreatedAt, p.PreviewedAt, p.ExpiresAt,
		zeronull.Timestamptz(p.QueuedAt), zeronull.Timestamptz(p.WrittenAt), zeronull.Timestamptz(p.EndedAt), p.QuietPeriod,
		p.Account, p.Approver, p.Wait, p.Override, zeronull.Int8(p.UndoOf), p.Live, p.Disruption, p.Removed, p.FollowUp,
		p.StateResets, p.SuggestedMap, encoded,
	}
	sql := `INSERT INTO plans (` + columns + `, request) VALUES (` + values + `, $31) RETURNING id`
	if p.ID != 0 {
		sql = `UPDATE plans SET (` + columns + `) = (` + values + `), request = coalesce($31, request),
			submitted_in = CASE WHEN state = 'preview' AND $7 IN ('queued', 'awaiting-approval') THEN database_identity()
				WHEN $7 = 'preview' THEN '' ELSE submitted_in END
			WHERE id = $32 AND revision = $1 RETURNING id`
		args = append(args, p.ID)
	}
	err = tx.QueryRow(ctx, sql, args...).Scan(&id)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, ErrPlanChanged
	}
	return id, err
}

func holdGroups(ctx context.Context, tx pgx.Tx, plan *reset.Plan, groups []string) error {
	// A queued plan keeps its place in the queue while it is applied, in case it has to go back.
	if plan.State != reset.Applying && plan.ID != 0 {
		if _, err := tx.Exec(ctx, `DELETE FROM group_holds WHERE plan_id = $1 AND kind <> $2`, plan.ID, plan.State); err != nil {
			return err
		}
	}
	if len(groups) == 0 {
		return nil
	}
	taken, err := tx.Exec(ctx, `INSERT INTO group_holds SELECT $1, unnest($2::text[]), $3, $4 ON CONFLICT DO NOTHING`,
		plan.Cluster, groups, plan.State, plan.ID)
	if err != nil || taken.RowsAffected() == int64(len(groups)) {
		return err
	}
	var group string
	var holder int64
	err = tx.QueryRow(ctx, `SELECT group_name, plan_id FROM group_holds
		WHERE cluster = $1 AND group_name = ANY($2) AND kind = $3 AND plan_id <> $4 LIMIT 1`,
		plan.Cluster, groups, plan.State, plan.ID).Scan(&group, &holder)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return usererr.Conflict.Errorf("Another plan was busy with these groups. Try again.")
	case err != nil:
		return err
	case plan.State == reset.Queued:
		return usererr.Conflict.Errorf("Plan %d is queued for %s already. Cancel it first.", holder, group)
	}
	return usererr.Conflict.Errorf("Plan %d is being applied to %s. Wait for it to end.", holder, group)
}

// SaveGroupMoves stores one group's rows of a plan that is being applied, in one durable transaction.
// The plan's revision stays, so that its groups can be saved side by side.
func (s *Store) SaveGroupMoves(ctx context.Context, plan *reset.Plan, rows []reset.Move) error {
	return s.write(ctx, "saving a plan's rows", func(tx pgx.Tx) error {
		var first *int
		err := tx.QueryRow(ctx, `
			WITH unchanged AS (SELECT id FROM plans WHERE id = $1 AND revision = $2 FOR SHARE),
			deleted AS (DELETE FROM plan_moves WHERE owner = (SELECT id FROM unchanged) AND group_name = $3 RETURNING n)
			SELECT min(n) FROM deleted`, plan.ID, plan.Revision, rows[0].Group).Scan(&first)
		if err != nil {
			return err
		}
		if first == nil {
			return ErrPlanChanged
		}
		return movesIn("plan_moves").insertAt(ctx, tx, plan.ID, *first, rows)
	})
}

// SaveBlockers stores what a queued plan is waiting for now. Its revision stays, so that nobody who acts on the plan is turned away.
func (s *Store) SaveBlockers(ctx context.Context, plan *reset.Plan) error {
	_, err := s.pool.Exec(ctx, `UPDATE plans SET summary = $3 WHERE id = $1 AND revision = $2`, plan.ID, plan.Revision, plan.Summary)
	return wrap("saving what a plan waits for", err)
}

// RenewLease shows that a plan's process is alive. It fails once the plan is no longer being applied.
func (s *Store) RenewLease(ctx context.Context, id int64) error {
	renewed, err := s.urgent.Exec(ctx, `UPDATE plan_leases SET until = now() + $2 WHERE plan_id = $1`, id, Lease)
	if err == nil && renewed.RowsAffected() == 0 {
		return ErrPlanChanged
	}
	return wrap("renewing a lease", err)
}
