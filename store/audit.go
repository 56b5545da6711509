package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype/zeronull"

	"tidemark/offsets"
	"tidemark/offsets/access"
	"tidemark/offsets/audit"
	"tidemark/offsets/reset"
)

// appendEntry adds an entry, with the address that ctx carries, to a transaction of transact, which logs it after the commit.
func appendEntry(ctx context.Context, tx pgx.Tx, e *audit.Entry, moves []reset.Move) error {
	if err := appendEntryHead(ctx, tx, e, moves); err != nil || len(moves) == 0 {
		return err
	}
	return movesIn("audit_moves").insert(ctx, tx, e.ID, moves)
}

// appendEntryHead appends an entry that sums up some rows, and leaves it to the caller to store those.
func appendEntryHead(ctx context.Context, tx pgx.Tx, e *audit.Entry, moves []reset.Move) error {
	logged, ok := tx.(*writeTx)
	if !ok {
		return errors.New("an audit entry is appended in a transaction that would not log it")
	}
	e.Rows, e.Address = len(moves), cmp.Or(e.Address, audit.AddressFrom(ctx))
	if e.Groups == nil {
		e.Groups, _ = offsets.Names(moves)
	}
	err := tx.QueryRow(ctx, `
		INSERT INTO audit (cluster, actor, action, subject, reason, detail, plan_id, snapshot_id,
			groups, row_count, time, since, cluster_id, basis, origin, address)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, coalesce($11, clock_timestamp()), $12, $13, $14, $15, $16) RETURNING id, time`,
		e.Cluster, e.Actor, e.Action, e.Subject, e.Reason, e.Detail, zeronull.Int8(e.Plan), zeronull.Int8(e.Snapshot), e.Groups, e.Rows,
		zeronull.Timestamptz(e.Time), zeronull.Timestamptz(e.Since), e.ClusterID, e.Basis, e.Origin, e.Address,
	).Scan(&e.ID, &e.Time)
	if err != nil {
		return err
	}
	logged.appended = append(logged.appended, *e)
	return nil
}

// Audit appends an entry that goes with no other change to the database.
func (s *Store) Audit(ctx context.Context, entry *audit.Entry, moves []reset.Move) error {
	return s.write(ctx, "writing the audit log", func(tx pgx.Tx) error { return appendEntry(ctx, tx, entry, moves) })
}

const selectEntries = `SELECT id, time, cluster, actor, action, subject, reason, detail, plan_id, snapshot_id,
	groups[:5], coalesce(cardinality(groups), 0), row_count, since, cluster_id,
	CASE WHEN basis = '' AND starts_with(action, 'outside.') THEN 'timed-reads' ELSE basis END, origin, address FROM audit `

func scanEntry(row pgx.CollectableRow) (*audit.Entry, error) {
	var e audit.Entry
	return &e, row.Scan(&e.ID, &e.Time, &e.Cluster, &e.Actor, &e.Action, &e.Subject, &e.Reason, &e.Detail,
		(*zeronull.Int8)(&e.Plan), (*zeronull.Int8)(&e.Snapshot), &e.Groups, &e.GroupCount,
		&e.Rows, (*zeronull.Timestamptz)(&e.Since), &e.ClusterID, &e.Basis, &e.Origin, &e.Address)
}

// EntryKind names a kind of audit entry.
type EntryKind string

// The kinds.
const (
	Events  EntryKind = "events"  // what Tidemark did not cause
	Changes EntryKind = "changes" // those, and the plans that wrote something

	PlanFailures EntryKind = "plan-failures" // plans that did not do all that they were to, or were overwritten
)

// AuditFilter narrows the audit log. An empty field lets everything through.
type AuditFilter struct {
	Group        string
	Search       string // in the names of its groups, in any letter case
	Actor        string
	Since, Until time.Time
	Plan         int64
	Only         EntryKind
	ID           int64
	After        int64 // an id
	OldestFirst  bool  // by id. Only the entries up to the AuditHorizon are sure to have none added between them.
	Cursor
	Visibility
}

// Visibility is which entries somebody may see. The zero value sees all that concern the cluster's offsets and topics.
type Visibility struct {
	Within      access.Scope // if set, only entries that have rows within it
	RecordReads bool         // who read which records, and who shared what
	Accounts    bool         // what concerns no cluster
	Own         string       // the account whose entries are seen whatever the rest says
}

// Entries lists the audit log of a cluster, newest first unless the filter says otherwise.
func (s *Store) Entries(ctx context.Context, cluster string, f AuditFilter) ([]*audit.Entry, error) {
	named, err := s.fewAuditedGroups(ctx, f.Search)
	if err != nil {
		return nil, err
	}
	order := "DESC"
	if f.OldestFirst {
		order = "ASC"
	}
	// Planned anew each time, since which index serves depends on which fields are set.
	const own = `($16 <> '' AND lower(split_part(actor, ' (', 1)) = lower($16))`
	rows, _ := s.pool.Query(ctx, selectEntries+`
		WHERE (cluster = $1 OR cluster = '' AND ($12 OR `+own+
		`)) AND ($2::bigint = 0 OR id < $2) AND id > $13 AND ($14::bigint = 0 OR id = $14)
		AND ($10 = '' OR `+own+` OR EXISTS (SELECT FROM audit_moves
			WHERE owner = id AND $3 IN ('', group_name) AND strpos(lower(group_name), lower($15)) > 0 AND `+within("$10")+`))
		AND ($11 OR `+own+` OR split_part(action, '.', 1) NOT IN ('records', 'share'))
		AND ($15 = '' OR EXISTS (SELECT FROM unnest(groups) name WHERE strpos(lower(name), lower($15)) > 0))
		AND ($17::text[] IS NULL OR groups && $17)
		AND ($3 = '' OR groups @> ARRAY[$3])
		AND ($4 = '' OR lower(split_part(actor, ' (', 1)) = lower(split_part($4, ' (', 1))
			AND (strpos($4, ' (') = 0 OR starts_with(lower(actor), lower($4))))
		AND ($5::timestamptz IS NULL OR time >= $5) AND ($6::timestamptz IS NULL OR time <= $6)
		AND ($7::bigint = 0 OR plan_id = $7)
		AND ($9 = '' OR $9 <> 'plan-failures' AND starts_with(action, 'outside.')
			OR $9 = 'plan-failures' AND action IN ('plan.failed', 'plan.partial', 'plan.unconfirmed', 'plan.stale', 'plan.expired',
				'follow-up.overwritten', 'outside.overwritten')
			OR $9 = 'changes' AND action IN ('plan.applied', 'plan.partial', 'plan.unconfirmed'))
		ORDER BY id `+order+` LIMIT $8`, pgx.QueryExecModeCacheDescribe,
		cluster, f.Before, f.Group, f.Actor, zeronull.Timestamptz(f.Since), zeronull.Timestamptz(f.Until), f.Plan, f.Limit, f.Only,
		f.Within, f.RecordReads, f.Accounts, f.After, f.ID, f.Search, f.Own, named)
	entries, err := pgx.CollectRows(rows, scanEntry)
	return entries, wrap("reading the audit log", err)
}

// fewAuditedGroups lists the groups in the audit log whose names hold a text, so that an index can find their entries.
// It returns nil if there are many: their entries are then found sooner by reading the log from its end.
func (s *Store) fewAuditedGroups(ctx context.Context, text string) (names []string, err error) {
	if text == "" {
		return nil, nil
	}
	err = s.pool.QueryRow(ctx, `SELECT CASE WHEN count(*) <= 200 THEN coalesce(array_agg(name), '{}') END
		FROM audit_group_names WHERE strpos(lower(name), lower($1)) > 0`, text).Scan(&names)
	return names, wrap("searching the audit log", err)
}

// ScopedEntryRows sums up what rows some entries have within a scope.
func (s *Store) ScopedEntryRows(ctx context.Context, ids []int64, scope access.Scope) (map[int64]ScopedRows, error) {
	return movesIn("audit_moves").parts(ctx, s, ids, scope)
}

// EntryMoves returns some of an entry's rows, and how many match.
func (s *Store) EntryMoves(ctx context.Context, id int64, filter RowFilter) ([]reset.Move, int, error) {
	return movesIn("audit_moves").load(ctx, s, id, filter)
}

// TopicsChanged lists the topics that were created or deleted through Tidemark since a time, or are about to be.
func (s *Store) TopicsChanged(ctx context.Context, cluster string, since time.Time) ([]string, error) {
	rows, _ := s.pool.Query(ctx,
		`SELECT subject FROM audit WHERE cluster = $1 AND time >= $2 AND starts_with(action, 'topic.') GROUP BY subject
		HAVING bool_or(action IN ('topic.created', 'topic.deleted'))
		OR count(*) FILTER (WHERE action = 'topic.requested') > count(*) FILTER (WHERE action = 'topic.failed')`, cluster, since,
	)
	topics, err := pgx.CollectRows(rows, pgx.RowTo[string])
	return topics, wrap("reading the audit log", err)
}
