package store

import (
	"context"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/audit"
	"tidemark/offsets/change"
)

// appendEvents puts events into the audit log. The routine ones of short-lived groups are only counted, once there are many.
func appendEvents(ctx context.Context, tx pgx.Tx, cluster, clusterID string, events []change.Event) error {
	shortLived, err := shortLivedGroups(ctx, tx, cluster, events)
	if err != nil {
		return err
	}
	locked, err := lockTalliesOf(ctx, tx, cluster, shortLived)
	if err != nil {
		return err
	}
	var removed []string
	for i := range events {
		event, warning := &events[i], ""
		if event.Routine() && shortLived[event.Group()] {
			var admitted bool
			if warning, admitted = locked.admit(event); !admitted {
				continue
			}
		}
		entry := event.Entry(cluster, clusterID)
		entry.Detail += warning
		if err := appendEntry(ctx, tx, entry, event.Moves); err != nil {
			return err
		}
		if event.Removal() {
			removed = append(removed, event.Group())
		}
	}
	if err := addNotable(ctx, tx, cluster, removed); err != nil {
		return err
	}
	return locked.save(ctx, tx)
}

// shortLivedGroups finds, among the groups with routine events, those that are not notable and that no plan is about.
func shortLivedGroups(ctx context.Context, tx pgx.Tx, cluster string, events []change.Event) (map[string]bool, error) {
	var names []string
	for i := range events {
		if events[i].Routine() {
			names = append(names, events[i].Group())
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	rows, _ := tx.Query(ctx, `SELECT name FROM unnest($2::text[]) name
		WHERE NOT EXISTS (SELECT FROM notable_groups WHERE cluster = $1 AND group_name = name)
		AND NOT EXISTS (SELECT FROM plan_moves JOIN plans ON id = owner
			WHERE group_name = name AND cluster = $1 AND state NOT IN ('expired', 'cancelled'))`,
		pgx.QueryExecModeCacheDescribe, cluster, names)
	shortLived := map[string]bool{}
	var name string
	_, err := pgx.ForEachRow(rows, []any{&name}, func() error {
		shortLived[name] = true
		return nil
	})
	return shortLived, err
}

func lockTalliesOf(ctx context.Context, tx pgx.Tx, cluster string, groups map[string]bool) (tallies, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	var subjects []string
	for name := range groups {
		subjects = append(subjects, subjectsOf(name)...)
	}
	return lockTallies(ctx, tx, cluster, subjects...)
}

// subjectsOf names the tallies that must each admit a group's event. One that is held back by the first does not count in the second,
// so a flood of generated names uses up no other group's allowance.
func subjectsOf(group string) []string {
	if pattern, generated := change.NamePattern(group); generated {
		return []string{pattern, audit.AnyGroup}
	}
	return []string{audit.AnyGroup}
}

func (all tallies) admit(event *change.Event) (warning string, admitted bool) {
	for _, subject := range subjectsOf(event.Group()) {
		if !all[subject].Admit(audit.EventPrefix + string(event.Kind)) {
			return "", false
		}
		warning += all[subject].Warning()
	}
	return warning, true
}
