package store

import (
	"context"
	"maps"
	"slices"

	"github.com/jackc/pgx/v5"

	"tidemark/offsets/access"
	"tidemark/offsets/alert"
	"tidemark/offsets/audit"
	"tidemark/offsets/owner"
)

// Declare makes the declared destinations, and each cluster's declared rules and owners, those of the settings file.
// Each change is audited. A rule keeps its id, alerts and silences for as long as it keeps its name.
func (s *Store) Declare(ctx context.Context, endpoints map[string]alert.Endpoint, clusters map[string]alert.Declared) error {
	horizon, err := s.AuditHorizon(ctx)
	if err != nil {
		return err
	}
	return s.write(ctx, "storing the settings file's alerts", func(tx pgx.Tx) error {
		if err := lockAlerting(ctx, tx); err != nil {
			return err
		}
		d := &declaration{tx: tx, ids: map[string]int64{}, lastEntry: horizon.Settled}
		if err := d.addDestinations(ctx, endpoints); err != nil {
			return err
		}
		for cluster, declared := range clusters {
			if err := d.setRules(ctx, cluster, declared.Rules); err != nil {
				return err
			}
			if err := d.setOwners(ctx, cluster, declared.Owners); err != nil {
				return err
			}
		}
		return d.dropDestinations(ctx, endpoints)
	})
}

// declaration is one transaction of Declare.
type declaration struct {
	tx        pgx.Tx
	stored    alert.Destinations // before it
	ids       map[string]int64   // of the declared destinations, by name
	lastEntry int64
}

func (d *declaration) audit(ctx context.Context, cluster, action, subject, detail string) error {
	return appendEntry(ctx, d.tx, &audit.Entry{
		Cluster: cluster, Actor: access.System + " (settings file)", Action: action, Subject: subject, Detail: detail,
	}, nil)
}

// addDestinations also takes over a destination of the same name that was added on the page. Its stored endpoint is kept.
func (d *declaration) addDestinations(ctx context.Context, endpoints map[string]alert.Endpoint) (err error) {
	if d.stored, err = allDestinations(ctx, d.tx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(endpoints)) {
		kind := endpoints[name].Kind
		i := slices.IndexFunc(d.stored, func(to alert.Destination) bool { return to.Name == name && to.Declared && to.Kind == kind })
		if i >= 0 {
			d.ids[name] = d.stored[i].ID
			continue
		}
		var id int64
		err := d.tx.QueryRow(ctx, `INSERT INTO destinations (name, kind, declared) VALUES ($1, $2, true)
			ON CONFLICT (name) DO UPDATE SET kind = $2, declared = true, problem = '' RETURNING id`, name, kind).Scan(&id)
		if err != nil {
			return err
		}
		d.ids[name] = id
		if err := d.audit(ctx, "", "destination.declared", name, "Of the kind "+string(kind)+"."); err != nil {
			return err
		}
	}
	return nil
}

// ProblemUndeclared is the problem of a destination that is still in use, but no longer in the settings file.
const ProblemUndeclared = "It is not in the settings file, so nothing can be sent to it."

// dropDestinations deletes those that are no longer declared. One that is in use, or has an endpoint of its own, stays.
func (d *declaration) dropDestinations(ctx context.Context, endpoints map[string]alert.Endpoint) error {
	for _, to := range d.stored {
		if _, declared := endpoints[to.Name]; declared || !to.Declared {
			continue
		}
		var batch pgx.Batch
		batch.Queue(`DELETE FROM destinations WHERE id = $1 AND endpoint IS NULL
			AND NOT EXISTS (SELECT FROM alert_rules WHERE destination_id = $1)
			AND NOT EXISTS (SELECT FROM owners WHERE destination_id = $1)`, to.ID)
		batch.Queue(`UPDATE destinations SET declared = false, kind = coalesce(endpoint ->> 'kind', kind),
			problem = CASE WHEN endpoint IS NULL THEN $2 ELSE '' END WHERE id = $1`, to.ID, ProblemUndeclared)
		if err := d.tx.SendBatch(ctx, &batch).Close(); err != nil {
			return err
		}
		if err := d.audit(ctx, "", "destination.undeclared", to.Name, ""); err != nil {
			return err
		}
	}
	return nil
}

func (d *declaration) setRules(ctx context.Context, cluster string, declared []alert.Routed[alert.Rule]) error {
	stored, err := rulesOf(ctx, d.tx, cluster)
	if err != nil {
		return err
	}
	stored = slices.DeleteFunc(stored, func(r *alert.Rule) bool { return !r.Declared })
	for _, routed := range declared {
		rule, action := routed.Value, "alert.created"
		rule.Destination, rule.Declared = d.ids[routed.Destination], true
		if i := slices.IndexFunc(stored, func(r *alert.Rule) bool { return r.Name == rule.Name }); i >= 0 {
			was := stored[i]
			stored, rule.ID, action = slices.Delete(stored, i, i+1), was.ID, "alert.changed"
			if was.Same(&rule) {
				continue
			}
		}
		if err := saveRule(ctx, d.tx, cluster, &rule, d.lastEntry); err != nil {
			return err
		}
		if err := d.audit(ctx, cluster, action, rule.Name, rule.Describe(routed.Destination)); err != nil {
			return err
		}
	}
	for _, rule := range stored {
		if _, err := d.tx.Exec(ctx, `DELETE FROM alert_rules WHERE id = $1`, rule.ID); err != nil {
			return err
		}
		if err := d.audit(ctx, cluster, "alert.deleted", rule.Name, ""); err != nil {
			return err
		}
	}
	return nil
}

// setOwners replaces all of a cluster's declared owners if any has changed, since their order counts.
func (d *declaration) setOwners(ctx context.Context, cluster string, declared []alert.Routed[owner.Assignment]) error {
	stored, err := ownersOf(ctx, d.tx, cluster)
	if err != nil {
		return err
	}
	stored = slices.DeleteFunc(stored, func(a owner.Assignment) bool { return !a.Declared })
	wanted := make(owner.Directory, len(declared))
	for i, routed := range declared {
		wanted[i] = routed.Value
		wanted[i].Destination, wanted[i].Declared = d.ids[routed.Destination], true
	}
	if wanted.Equal(stored) {
		return nil
	}
	if _, err := d.tx.Exec(ctx, `DELETE FROM owners WHERE cluster = $1 AND declared`, cluster); err != nil {
		return err
	}
	for i, a := range wanted {
		if err := saveOwner(ctx, d.tx, cluster, &a); err != nil {
			return err
		}
		if slices.ContainsFunc(stored, a.Same) {
			continue
		}
		if err := d.audit(ctx, cluster, "owner.set", a.Groups.String(), a.Describe(declared[i].Destination)); err != nil {
			return err
		}
	}
	for _, was := range stored {
		if slices.ContainsFunc(wanted, func(a owner.Assignment) bool { return slices.Equal(a.Groups, was.Groups) }) {
			continue
		}
		if err := d.audit(ctx, cluster, "owner.deleted", was.Groups.String(), ""); err != nil {
			return err
		}
	}
	return nil
}
