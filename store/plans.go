package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/reset"
)

const selectPlans = `SELECT id, revision, cluster, cluster_id, title, strategy, options, state, detail, notes, summary,
	actor, reason, created_at, previewed_at, expires_at, queued_at, written_at, ended_at, quiet, account_id, approver, wait,
	overridden, undo_of, live, disruption, removed, follow_up, state_resets, suggested_map, (` + selectUndoneBy + `) FROM plans `

// selectUndoneBy finds the latest applied undo of a plan that took in every row which the plan wrote, or may have.
// The row of a deleted group without offsets has nothing to undo.
const selectUndoneBy = `SELECT max(undo.id) FROM plans undo WHERE undo.undo_of = plans.id AND undo.state = 'applied'
	AND (undo.summary ->> 'chosen')::int + coalesce((plans.summary ->> 'no_offsets')::int, 0) >= (
		SELECT sum(value::int) FROM jsonb_each_text(plans.summary -> 'results') WHERE key NOT IN ('refused', 'left-alone'))`

func scanPlan(row pgx.CollectableRow) (*reset.Plan, error) {
	var p reset.Plan
	return &p, row.Scan(&p.ID, &p.Revision, &p.Cluster, &p.ClusterID, &p.Title, &p.Strategy, &p.Options, &p.State,
		&p.Detail, &p.Notes, &p.Summary, &p.Actor, &p.Reason, &p.CreatedAt, &p.PreviewedAt, &p.ExpiresAt,
		(*zeronull.Timestamptz)(&p.QueuedAt), (*zeronull.Timestamptz)(&p.WrittenAt), (*zeronull.Timestamptz)(&p.EndedAt), &p.QuietPeriod,
		&p.Account, &p.Approver, &p.Wait, &p.Override, (*zeronull.Int8)(&p.UndoOf),
		&p.Live, &p.Disruption, &p.Removed, &p.FollowUp, &p.StateResets, &p.SuggestedMap, (*zeronull.Int8)(&p.UndoneBy))
}

func collectPlans(rows pgx.Rows, _ error) ([]*reset.Plan, error) {
	plans, err := pgx.CollectRows(rows, scanPlan)
	return plans, wrap("listing plans", err)
}

// Plan returns one of a cluster's plans.
func (s *Store) Plan(ctx context.Context, cluster string, id int64) (*reset.Plan, error) {
	rows, _ := s.pool.Query(ctx, selectPlans+`WHERE cluster = $1 AND id = $2`, cluster, id)
	plan, err := pgx.CollectOneRow(rows, scanPlan)
	return plan, orNotFound(err, "plan", id)
}

// PlanRequest returns what was asked of a plan.
func (s *Store) PlanRequest(ctx context.Context, id int64) (*reset.Request, error) {
	var stored []byte
	if err := s.pool.QueryRow(ctx, `SELECT request FROM plans WHERE id = $1`, id).Scan(&stored); err != nil {
		return nil, orNotFound(err, "plan", id)
	}
	return reset.DecodeRequest(stored)
}

// RestoredSince reports whether this database is a copy of the one in which a plan began to wait, as it is after a restore.
func (s *Store) RestoredSince(ctx context.Context, id int64) (restored bool, err error) {
	err = s.pool.QueryRow(ctx, `SELECT submitted_in NOT IN ('', database_identity()) FROM plans WHERE id = $1`, id).Scan(&restored)
	return restored, orNotFound(err, "plan", id)
}

// PlanMoves returns some of a plan's rows, and how many match.
func (s *Store) PlanMoves(ctx context.Context, id int64, filter RowFilter) ([]reset.Move, int, error) {
	return movesIn("plan_moves").load(ctx, s, id, filter)
}

// PlanFilter narrows a list of plans.
type PlanFilter struct {
	Group     offsets.Maybe[string]
	Submitted bool // leave out what was only previewed
	ID        int64
	Within    access.Scope // all its rows are
	Cursor
}

// Plans lists a cluster's plans, newest first.
func (s *Store) Plans(ctx context.Context, cluster string, f PlanFilter) ([]*reset.Plan, error) {
	return collectPlans(s.pool.Query(ctx, selectPlans+`
		WHERE cluster = $1 AND ($2::bigint = 0 OR id < $2)
		AND (NOT $3 OR id IN (SELECT owner FROM plan_moves WHERE group_name = $4))
		AND (NOT $5 OR queued_at IS NOT NULL OR written_at IS NOT NULL OR state = 'awaiting-approval') AND ($7::bigint = 0 OR id = $7)
		AND ($8 = '' OR NOT EXISTS (SELECT FROM plan_moves WHERE owner = id AND NOT `+within("$8")+`))
		ORDER BY id DESC LIMIT $6`, cluster, f.Before, f.Group.Known, f.Group.Value, f.Submitted, f.Limit, f.ID, f.Within))
}

// PlansWritten lists the plans that were writing at or after a time, to one of some groups unless that is nil.
// The timed read waits for it.
func (s *Store) PlansWritten(ctx context.Context, cluster string, groups []string, since time.Time) ([]*reset.Plan, error) {
	return collectPlans(s.urgent.Query(ctx, selectPlans+`
		WHERE cluster = $1 AND written_at IS NOT NULL AND (ended_at IS NULL OR ended_at >= $2)
		AND ($3::text[] IS NULL OR EXISTS (SELECT FROM plan_moves WHERE owner = id AND group_name IN (SELECT unnest($3))))
		ORDER BY written_at`, cluster, since, groups))
}

// PlansToReconcile lists the plans that need looking after: queued ones, those whose process has stopped
// renewing its lease, and those that ended unconfirmed after a time.
func (s *Store) PlansToReconcile(ctx context.Context, cluster string, unconfirmedSince time.Time) ([]*reset.Plan, error) {
	return collectPlans(s.pool.Query(ctx, selectPlans+`
		WHERE cluster = $1 AND (state = 'queued' OR state = 'unconfirmed' AND ended_at > $2
			OR state = 'applying' AND id IN (SELECT plan_id FROM plan_leases WHERE until < now()))`,
		cluster, unconfirmedSince))
}

// ExpirePreviews ends the previews that are past their time. It forgets those that expired or were
// discarded before a time, unless the audit log speaks of them.
func (s *Store) ExpirePreviews(ctx context.Context, cluster string, forgetBefore time.Time) error {
	_, err := s.pool.Exec(ctx, `
		WITH expired AS (
			UPDATE plans SET state = 'expired', revision = revision + 1, ended_at = expires_at, detail = 'The plan was not applied in time.'
			WHERE cluster = $1 AND state IN ('preview', 'awaiting-approval') AND expires_at < now())
		DELETE FROM plans WHERE cluster = $1 AND state IN ('expired', 'cancelled') AND ended_at < $2
		AND NOT EXISTS (SELECT FROM audit WHERE plan_id = plans.id)`, cluster, forgetBefore)
	return wrap("expiring previews", err)
}
